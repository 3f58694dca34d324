"""Choosing conversations, sending them to a server, and gathering what differs by its cause."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from rolecall.bundle import Vector
from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, LoadError, ServerError, TemplateError
from rolecall.probes import ORDINARY, PROBES
from rolecall.requests.rewriting import is_text
from rolecall.servers import explaining
from rolecall.servers.causes import Fault, faults
from rolecall.servers.connection import RefusedError
from rolecall.servers.model import Cause, ServerDifference
from rolecall.servers.server import Server, UnaskableError
from rolecall.template import Template
from rolecall.template.probing import text_of


def conversations_for(
    template: Template,
    request: Conversation | Sequence[Conversation] | None,
    vectors: Sequence[Vector] | None,
) -> dict[str, Conversation]:
    if request is not None:
        return _of_requests(template, [request] if isinstance(request, Conversation) else request)
    return {each.name: _of_vector(template, each) for each in vectors} if vectors else _of_probes(template)


def _of_requests(template: Template, requests: Sequence[Conversation]) -> dict[str, Conversation]:
    if not requests or not all(each.messages for each in requests):
        raise ConversationError("The request has no messages.")
    parsed = [each.with_parsed_arguments() for each in requests]
    for each in parsed:
        try:
            template.render_conversation(each)
        except TemplateError:
            template.render_conversation(each.with_joined_parts())
    return {f"request {number}": each for number, each in enumerate(parsed, 1)}


def _of_vector(template: Template, vector: Vector) -> Conversation:
    """The template stands in for the vector when a server rewrites it, so the two must agree."""
    conversation = Conversation.as_written(vector.conversation | {"now": vector.now})
    if template.reference_ids(conversation) != vector.ids:
        raise LoadError(
            f"The bundle's vector “{vector.name}” is not what its template gives. Export it again."
        )
    return conversation


def _of_probes(template: Template) -> dict[str, Conversation]:
    accepted = {name: probe for name, probe in PROBES.items() if text_of(template, probe) is not None}
    if not accepted:
        template.render_conversation(PROBES["single turn"])  # To raise the template's own error.
    return accepted


class Replay:
    def __init__(self, server: Server, conversations: Mapping[str, Conversation]) -> None:
        self._server, self.compared = server, 0
        self._faults: dict[Cause, dict[str, Fault]] = defaultdict(dict)
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self._send(conversations, unusual=PROBES.keys() - set(ORDINARY))
        if not self.compared:
            refusals = (fault.remarks[0] for fault in self._faults["refused"].values())
            reason = next(refusals, None) or f"The reason: {next(iter(self._skipped))}."
            raise ServerError(f"Nothing could be compared. {reason}")

    def add(self, conversations: Mapping[str, Conversation]) -> None:
        """Conversations that a sound server may turn down, as too long for its model."""
        self._send(conversations, unusual=conversations.keys())

    def differences(self) -> list[ServerDifference]:
        differences = []
        for cause, found in self._faults.items():
            remarks = list(dict.fromkeys(remark for fault in found.values() for remark in fault.remarks))
            more = " ".join(remarks[:1] if cause == "refused" else remarks)
            first = next(iter(found.values()))
            differences.append(explaining.difference(self._server, cause, list(found), first.shown, more))
        return differences

    def unchecked(self) -> list[str]:
        return [f"{', '.join(f'“{n}”' for n in names)}: {reason}." for reason, names in self._skipped.items()]

    def _send(self, conversations: Mapping[str, Conversation], unusual: Collection[str]) -> None:
        for name, conversation in conversations.items():
            try:
                self._compare(name, conversation, name in unusual)
            except UnaskableError as skipped:
                self._skipped[str(skipped)].append(name)
        if "engine" in self._faults:  # It would explain a continued reply's difference as well.
            self._faults["engine"] |= self._faults.pop("continuation", {})

    def _compare(self, name: str, conversation: Conversation, is_unusual: bool) -> None:
        if not is_text(conversation):  # The server would fetch media, and its processor decides their tokens.
            raise UnaskableError("only text is sent, and no image, audio or video")
        if conversation.chat_template:
            raise UnaskableError("a request's own `chat_template` is not sent")
        try:
            found = self._server.prompt_ids(conversation)
        except RefusedError as refusal:
            # Servers may turn down the unusual probes, whatever their template.
            if is_unusual:
                raise UnaskableError(f"the server refused ({refusal.reason})") from None
            self._faults["refused"][name] = Fault("refused", None, (f"The server says: {refusal.reason}.",))
            return
        for fault in faults(self._server, conversation, found):
            self._faults[fault.cause][name] = fault
        self.compared += 1


def parses_user_text(server: Server) -> bool | None:
    """Whether a control token that a user spells reaches the model as one."""
    controls = server.template.control_ids
    token = next((each for each in (*server.template.stop_ids, *sorted(controls)) if each in controls), None)
    if token is None:
        return None
    try:
        plain, spelled = (
            server.prompt_ids(Conversation([{"role": "user", "content": text}], add_generation_prompt=True))
            for text in ("ab", f"a{server.name_of(token)}b")
        )
    except RefusedError:
        return None
    return None if plain == spelled else spelled.count(token) > plain.count(token)
