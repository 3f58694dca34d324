"""The web server: waitress, in one process, so that every request shares the tokenizer cache.

Waitress reads requests and sends files in one thread, so a slow client holds none of the others. With eight
threads, eight stalled uploads or downloads left cheroot, gunicorn's gthread, granian and uvicorn (through
a2wsgi) unable to answer anybody. The price is bodies.py, which does what would otherwise be middleware.
"""

import socket
import sys
import tempfile
import threading
import time
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from waitress.server import BaseWSGIServer, create_server

from registry.web import bodies
from rolecall.site import environment, prepare_web_threads

_SECONDS_TO_DRAIN = 8  # Docker kills after ten.


def start(listener: socket.socket) -> BaseWSGIServer:
    prepare_web_threads()
    tempfile.tempdir = settings.FILE_UPLOAD_TEMP_DIR  # Waitress keeps a whole request in a temporary file.
    server = create_server(
        WSGIHandler(),
        sockets=[listener],
        threads=environment.WEB_THREADS.number,
        url_scheme="https" if settings.SESSION_COOKIE_SECURE else "http",
        max_request_body_size=sys.maxsize,  # bodies.py has a limit for each address.
        recv_bytes=256 * 1024,
        outbuf_overflow=2**40,  # An answer never waits in a file, so a full disk stops no download.
        ident="rolecall",
        **_proxy_trust(),
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = bodies.Channel
    threading.Thread(target=server.run, daemon=True).start()
    return server


def drain(server: Any) -> None:
    """Refuse new connections, so that a proxy turns to another process, and finish the requests in hand."""
    closed = threading.Event()

    def close() -> None:  # In waitress's own thread, which is polling the socket.
        server.del_channel()
        server.socket.close()
        closed.set()

    def is_busy() -> bool:
        channels = list(server.active_channels.values())
        return any(each.request or each.requests or each.total_outbufs_len for each in channels)

    deadline = time.monotonic() + _SECONDS_TO_DRAIN
    server.trigger.pull_trigger(close)
    while time.monotonic() < deadline and (not closed.is_set() or is_busy()):
        time.sleep(0.05)


def _proxy_trust() -> dict[str, Any]:
    """Without it every visitor has the proxy's address, and one of them could use up everybody's attempts."""
    if count := environment.proxy_count():
        return {
            "trusted_proxy": "*",
            "trusted_proxy_count": count,
            "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto",
        }
    return {}
