"""Which kind of server answers at an address, and which of its models is meant."""

from pydantic import BaseModel

from rolecall.errors import ServerError
from rolecall.servers.connection import AbsentError, Connection
from rolecall.servers.llama_cpp import LlamaCpp
from rolecall.servers.ollama import Ollama
from rolecall.servers.server import Server, Version
from rolecall.servers.sglang import Sglang
from rolecall.servers.vllm import Vllm

_OWNERS: dict[str, type[Server]] = {"llamacpp": LlamaCpp, "vllm": Vllm, "sglang": Sglang}


class _Model(BaseModel):
    id: str
    owned_by: str = ""


class _Models(BaseModel):
    data: list[_Model] | None


def identify(connection: Connection, model: str | None) -> tuple[type[Server], str, tuple[str, ...]]:
    """The kind of server, its name for the model, and any warnings."""
    try:
        models = connection.ask("/v1/models", _Models).data or []
        kind = next((_OWNERS[each.owned_by] for each in models if each.owned_by in _OWNERS), Ollama)
        if kind is Ollama:
            connection.ask("/api/version", Version)
    except AbsentError:
        raise ServerError(
            f"{connection.root} is not llama.cpp, Ollama, vLLM or SGLang. Give the server's own address."
        ) from None
    names = [each.id for each in models]
    if kind is LlamaCpp and len(names) == 1 and model and not _matching(names, model):
        warning = (
            f"The server has no model `{connection.quote(model)}`. llama-server answers to any name "
            f"with its only model, so `{connection.quote(names[0])}` was used."
        )
        return kind, names[0], (warning,)
    return kind, _chosen(connection, names, model), ()


def _chosen(connection: Connection, names: list[str], model: str | None) -> str:
    if not names:
        raise ServerError("The server has no model.")
    if not model and len(names) == 1:
        return names[0]
    listed = connection.quote(", ".join(names))
    if not model:
        raise ServerError(f"The server has several models. Name one of: {listed}.")
    if not (found := _matching(names, model)):
        raise ServerError(f"The server has no model `{connection.quote(model)}`. It has: {listed}.")
    return found[0]


def _matching(names: list[str], model: str) -> list[str]:
    wanted = (model.casefold(), f"{model}:latest".casefold())
    return [model] if model in names else [name for name in names if name.casefold() in wanted]
