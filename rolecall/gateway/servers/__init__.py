"""The inference servers behind a gateway, each spoken to in token IDs."""

from rolecall.errors import ServerError
from rolecall.gateway.servers.llama_cpp import LlamaCpp
from rolecall.gateway.servers.server import Server
from rolecall.gateway.servers.sglang import Sglang
from rolecall.gateway.servers.vllm import Vllm
from rolecall.servers.connection import Connection
from rolecall.servers.detection import identify

__all__ = ["Server", "UnfitError", "detect"]

_KINDS: dict[str, type[Server]] = {each.kind: each for each in (LlamaCpp, Vllm, Sglang)}


class UnfitError(ServerError):
    """The server answers, and waiting will not make it serve this version."""


def detect(connection: Connection, model: str | None, api_key: str | None) -> Server:
    found, name, _ = identify(connection, model)
    if found.kind not in _KINDS:
        raise UnfitError(
            f"{connection.root} is {found.kind}, which takes no token IDs, so it cannot have a gateway. "
            f"Give it the template with `rolecall export --format {found.export_format}`."
        )
    kind = _KINDS[found.kind]
    return kind(connection.root, name, kind.context_of(connection, name), api_key)
