"""Who may ask a gateway."""

import hmac
import ipaddress
from collections.abc import Sequence

from aiohttp import web

from rolecall.gateway.errors import ApiError

KEYS_SETTING = "ROLECALL_GATEWAY_KEYS"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check(request: web.Request, keys: Sequence[bytes]) -> None:
    if keys:
        given = request.headers.get("Authorization", "").partition(" ")[2].strip().encode(errors="replace")
        if not any(hmac.compare_digest(given, key) for key in keys):
            raise ApiError(
                401, "invalid_api_key", "Send one of the gateway's API keys as `Authorization: Bearer KEY`."
            )
    # Any web page can make its visitor's browser post to loopback, or point its own name there.
    elif "Origin" in request.headers or not is_loopback(request.url.host):
        said = f"A request from a browser or through a proxy needs an API key. Set {KEYS_SETTING}."
        raise ApiError(403, "api_key_needed", said)
