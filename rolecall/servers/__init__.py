"""Ask a running server what it makes of a conversation, and compare that with a template."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import httpx

from rolecall.bundle import Vector
from rolecall.conversation import Conversation
from rolecall.servers import causes, explaining, replayed
from rolecall.servers.connection import Connection
from rolecall.servers.detection import identify
from rolecall.servers.model import Difference, Stops, Verification
from rolecall.servers.replay import Replay, parses_user_text
from rolecall.servers.server import Server
from rolecall.template import Template

__all__ = ["Difference", "Stops", "Verification", "verify"]

SECONDS = 120
_PARSES_USER_TEXT = (
    "A control token that a user types reaches the model as that token, as on nearly all servers. "
    "To prevent that, encode with Rolecall and send the IDs."
)
_USER_TEXT = "Whether user text becomes control tokens."
_UNREADABLE = "Its template and stops: this tokenizer cannot read its IDs."


def verify(
    template: Template,
    url: str,
    *,
    model: str | None = None,
    api_key: str | None = None,
    request: Conversation | Sequence[Conversation] | None = None,
    vectors: Sequence[Vector] | None = None,
    http: httpx.Client | None = None,
    seconds: float = SECONDS,
) -> Verification:
    """Replay the logged `request`, or else the `vectors`, or else the probes, on the server at `url`.

    Raises `ServerError` if it does not answer within `seconds` in all, or if nothing could be compared.
    """
    conversations = replayed.conversations(template, request, vectors)
    with nullcontext(http) if http else httpx.Client() as client:
        connection = Connection(url, api_key, client, seconds)
        kind, name, warnings = identify(connection, model)
        return _verify(kind(connection, template, name), conversations, warnings)


def _verify(
    server: Server, conversations: Mapping[str, Conversation], warnings: tuple[str, ...]
) -> Verification:
    replay = Replay(server, conversations)
    differences = [*replay.differences(), *filter(None, [server.tokenizer_difference()])]
    differences.sort(key=lambda each: not each.fails)
    if any(each.fails for each in differences) and causes.has_other_vocabulary(server):
        # Read with this tokenizer, its tokens and stops would be nonsense.
        differences = [explaining.difference(server, "other-model", ())]
        parses, stops, unknown = None, None, [_UNREADABLE]
    else:
        parses, stops = parses_user_text(server), server.stops()
        unknown = [server.no_stops] * (stops is None) + [_USER_TEXT] * (parses is None)
    return Verification(
        matches=not any(each.fails for each in differences) and not (stops and stops.missing),
        summary=explaining.summary(server, replay.compared, differences, stops),
        server=server.kind,
        server_version=server.connection.quote(server.version),
        model=server.connection.quote(server.model),
        compared=replay.compared,
        differences=tuple(differences),
        stops=stops,
        parses_user_text=parses,
        warnings=warnings + (_PARSES_USER_TEXT,) * bool(parses),
        unchecked=(*server.unchecked, *unknown, *replay.unchecked()),
    )
