"""The web server of `rolecall play`."""

import socket
import threading
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.server import create_server

from playground.local import access
from playground.local.desk import Desk
from rolecall import Template
from rolecall.site import prepare_web_threads


def start(listener: socket.socket, name: str, model: Template, file: Path | None) -> tuple[str, str]:
    """Gives its token, and another that works once."""
    desk, site = Desk(name, model, file), WSGIHandler()
    prepare_web_threads()

    def application(environ: Any, start_response: Any) -> Any:
        return site(environ | {"desk": desk}, start_response)

    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    server = create_server(
        application,
        sockets=[listener],
        threads=8,
        max_request_body_size=2 * most,
        inbuf_overflow=2 * most,  # Or each keystroke would write a long conversation to a file.
        recv_bytes=256 * 1024,
    )
    threading.Thread(target=server.run, daemon=True).start()
    return access.TOKEN, access.single_use_token()
