"""The web server of `rolecall play`."""

import gc
import socket
import threading
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.server import create_server

from playground.local import access
from playground.local.desk import Desk
from rolecall import Template


def start(listener: socket.socket, name: str, model: Template, file: Path | None) -> tuple[str, str]:
    """Gives its token, and another that works once."""
    desk, site = Desk(name, model, file), WSGIHandler()
    gc.set_threshold(100_000)  # A long prompt is tens of thousands of tuples.
    import_module(settings.ROOT_URLCONF)  # Threads that import the same packages at once can fail.

    def application(environ: Any, start_response: Any) -> Any:
        return site(environ | {"desk": desk}, start_response)

    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    server = create_server(
        application, sockets=[listener], threads=8, max_request_body_size=2 * most, recv_bytes=256 * 1024
    )
    threading.Thread(target=server.run, daemon=True).start()
    return access.TOKEN, access.single_use_token()
