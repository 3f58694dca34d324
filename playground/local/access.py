"""Only who has the link's token may use it, since every user and every web page can reach loopback."""

import secrets
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

TOKEN = secrets.token_hex(24)
_single_use: set[str] = set()


def single_use_token() -> str:
    """For the browser's command line, which other users can see."""
    _single_use.add(token := secrets.token_hex(24))
    return token


def middleware(answer: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def guarded(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return HttpResponse("ok", content_type="text/plain")
        # Browsers share cookies between the ports of a host.
        cookie, given = f"rolecall_play_{request.get_port()}", request.GET.get("token", "")
        if _is_token(given) or given in _single_use:
            _single_use.discard(given)
            response = redirect("/")
            response.set_cookie(cookie, TOKEN, httponly=True, samesite="Lax")
            return response
        if not _is_token(request.COOKIES.get(cookie, "")):
            return HttpResponse(
                "Open the link that `rolecall play` printed.", content_type="text/plain", status=403
            )
        return answer(request)

    return guarded


def _is_token(given: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), TOKEN.encode())
