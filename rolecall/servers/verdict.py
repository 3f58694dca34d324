"""`verify`: everything that a server is asked, and the verdict on its answers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext

import httpx

from rolecall.bundle import Vector
from rolecall.conversation import Conversation
from rolecall.formats import handling
from rolecall.formats.proof import shown
from rolecall.io.wording import listed
from rolecall.servers import causes, explaining, unproved, variables
from rolecall.servers.connection import Connection
from rolecall.servers.detection import identify
from rolecall.servers.model import ServerDifference, Verdict, Verification
from rolecall.servers.replay import Replay, conversations_for, parses_user_text
from rolecall.servers.server import Server
from rolecall.template import Template

SECONDS = 120
_PARSES_USER_TEXT = (
    "A control token that a user types reaches the model as that token, as on nearly all servers. "
    "To prevent that, encode with Rolecall and send the IDs."
)
_NO_TOOLS = "The server refuses every request that has tools. This template writes none, so that is no fault."
_NO_STOPS = "The stops: this server does not tell them."
_USER_TEXT = "Whether user text becomes control tokens."
_UNREADABLE = "Its template and stops: this tokenizer cannot read its IDs."
_PARSER = "Whether its tool parser reads this template's calls."
_OF_THE_SOURCE = {"template", "doubled-bos", "missing-bos", "variables", "own-encoder", "refused"}
"""Causes that already send the user to the source."""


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
    conversations = conversations_for(template, request, vectors)
    with nullcontext(http) if http else httpx.Client() as client:
        connection = Connection(url, api_key, client, seconds)
        kind, name, warnings = identify(connection, model)
        return _verification(kind(connection, template, name), conversations, warnings, request is not None)


def _verification(
    server: Server, conversations: Mapping[str, Conversation], warnings: tuple[str, ...], are_logged: bool
) -> Verification:
    replay = Replay(server, conversations)
    source, has_failed = server.source_state(), any(each.fails for each in replay.differences())
    if source == "untold" and not (are_logged or has_failed):
        replay.add(unproved.further_conversations(server.template))
    differences = [*replay.differences(), *filter(None, [server.tokenizer_difference()])]
    if any(each.fails for each in differences) and causes.has_other_vocabulary(server):
        # Read with this tokenizer, its tokens and stops would be nonsense.
        differences = [explaining.difference(server, "other-model", ())]
        parses, stops, untold, unknown = None, None, {}, [_UNREADABLE]
    else:
        differences += _of_added_tokens(server, differences)
        differences += filter(None, [server.parser_difference()])
        differences += [*_of_source(server, differences), *_of_tools(server, conversations, are_logged)]
        parses, stops = parses_user_text(server), server.stops()
        untold = dict(_untold(server, conversations)) | ({} if stops else {"stops": _NO_STOPS})
        unknown = [*untold.values(), *[_USER_TEXT] * (parses is None)]
    differences.sort(key=lambda each: not each.fails)
    verdict: Verdict = "no-difference-found" if untold else "matches"
    if explaining.faults(differences, stops):
        verdict = "differs"
    elif server.source_diff:
        verdict = "no-difference-found"
        unknown += unproved.left_open(server.source_diff)
    is_toolless = bool(server.tools_refusal) and all(each.cause != "tool-calls" for each in differences)
    return Verification(
        verdict=verdict,
        summary=explaining.summary(server, replay.compared, differences, stops, list(untold)),
        server=server.kind,
        server_version=server.connection.quote(server.version),
        model=server.connection.quote(server.model),
        compared=replay.compared,
        differences=tuple(differences),
        has_same_source=source == "same",
        stops=stops,
        parses_user_text=parses,
        warnings=(*warnings, *[_NO_TOOLS] * is_toolless, *[_PARSES_USER_TEXT] * bool(parses)),
        unchecked=(*server.unchecked, *unknown, *replay.unchecked()),
    )


def _untold(server: Server, conversations: Mapping[str, Conversation]) -> Iterator[tuple[str, str]]:
    """What keeps a server without a difference from being said to match, each with its explanation."""
    if server.source_state() == "untold":
        yield "source", server.no_source
    elif server.sources and (names := variables.unshown(server.template, conversations.values())):
        named = listed([f"`{name}`" for name in names])
        yield "variables", f"Whether its flags set {named}, which no compared conversation depends on."


def _of_added_tokens(server: Server, found: list[ServerDifference]) -> list[ServerDifference]:
    is_told = server.own_encoder or any(each.cause == "tokenizer" for each in found)
    if is_told or not (lacked := causes.lacked_tokens(server)):
        return []
    more = f"It does not read these as one token each: {listed([shown(text) for text in lacked])}."
    return [explaining.difference(server, "tokenizer", (), more=more)]


def _of_source(server: Server, found: list[ServerDifference]) -> Iterator[ServerDifference]:
    if server.source_state() != "other" or any(each.cause in _OF_THE_SOURCE for each in found):
        return
    if server.own_encoder:
        yield explaining.difference(server, "own-encoder", ())
    elif difference := unproved.source_difference(server):
        yield difference


def _of_tools(
    server: Server, conversations: Mapping[str, Conversation], are_logged: bool
) -> Iterator[ServerDifference]:
    """A template without tools needs no parser, unless real requests have them and are refused."""
    names = [name for name, each in conversations.items() if each.tools]
    if server.tools_refusal:
        if are_logged or handling.shows_tools(server.template):
            more = f"It refuses requests that have tools, and says: {server.tools_refusal}."
            yield explaining.difference(server, "tool-calls", names, more=more)
    elif names and handling.writes_calls(server.template):
        reads = server.reads_calls()
        if reads is None:
            server.unchecked.append(_PARSER)
        elif not reads:
            yield explaining.difference(server, "tool-calls", names, more="It returns each call as text.")
