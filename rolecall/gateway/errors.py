"""What a client is told when its request gets no reply."""

from typing import Any

_TYPES = {401: "authentication_error", 403: "permission_error"}


class ApiError(Exception):
    """`param` names the field at fault. The message may quote a conversation, so only `code` is logged."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(status, code, message, param)
        self.status, self.code, self.message, self.param = status, code, message, param

    def to_json(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else _TYPES.get(self.status, "invalid_request_error")
        return {"error": {"message": self.message, "type": kind, "param": self.param, "code": self.code}}


def invalid(param: str, fault: str) -> ApiError:
    return ApiError(400, "invalid_value", f"`{param}` {fault}", param)


def unsupported(param: str, reason: str) -> ApiError:
    return ApiError(400, "unsupported_parameter", f"`{param}` cannot be honoured. {reason}", param)
