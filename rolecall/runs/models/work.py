"""The drafts and references of a run. What two prompts or two templates have in common is done once."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, RolecallError
from rolecall.runs.models.generator import OpenReply, Reference
from rolecall.runs.models.model import Likelihood, Outcome
from rolecall.runs.models.parsing import parsed
from rolecall.runs.models.prompts import Message, Prompt
from rolecall.runs.models.references import reference_of
from rolecall.runs.models.replies import failed, reply_of
from rolecall.runs.models.schemas import Schemas
from rolecall.runs.models.turns import Turns
from rolecall.template import Template


class Asked(NamedTuple):
    """One prompt under one template. A string in either field is the error that prevented it."""

    draft: OpenReply | str
    reference: Reference | str

    def outcome(self, turns: Turns, tools: Sequence[Any] | None, schemas: Schemas) -> Outcome:
        draft, reference = self
        reply = failed(draft) if isinstance(draft, str) else reply_of(draft, turns)
        read = (
            None if isinstance(draft, str) or draft.error else parsed(draft, turns.template, tools, schemas)
        )
        if isinstance(reference, str):
            return Outcome(reply=reply, parsed=read, unscored=reference)
        if reference.log_probability is None:
            return Outcome(reply=reply, parsed=read, unscored=reference.error)
        found = Likelihood(log_probability=reference.log_probability, tokens=sum(reference.mask))
        return Outcome(reply=reply, parsed=read, likelihood=found)


class Work:
    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self.drafts: dict[Hashable, OpenReply] = {}
        self.references: dict[Hashable, Reference] = {}

    def ask(self, template: Template, prompt: Prompt) -> Asked:
        try:
            draft = prompt.error or self.draft(template, prompt.conversation)
        except RolecallError as error:
            return Asked(str(error), "")
        try:
            reply = prompt.reference
            return Asked(draft, self._reference(template, prompt.conversation, reply) if reply else "")
        except RolecallError as error:
            return Asked(draft, str(error))

    def draft(self, template: Template, conversation: Conversation) -> OpenReply:
        if not conversation.messages:
            raise ConversationError("There is no message to reply to.")
        ids = template.reference_ids(conversation.with_parsed_arguments())
        if not ids:
            raise ConversationError("The template gives no tokens for this conversation.")
        continues = bool(conversation.continue_final_message)
        key = (tuple(ids), template.snapshot.hash, template.stop_ids, template.stop_strings, continues)
        decoder = template.decoder(keep_leading_space=continues)
        return self.drafts.setdefault(key, OpenReply(ids, decoder, self._max_tokens))

    def _reference(self, template: Template, conversation: Conversation, reply: Message) -> Reference:
        found = reference_of(template, conversation, reply)
        return self.references.setdefault((tuple(found.whole), tuple(found.mask)), found)


def comparable(asked: tuple[Asked, ...]) -> tuple[Asked, ...]:
    """A template that drops a part of the reference would make it likelier, by having less to predict."""
    parts = [each.reference.parts for each in asked if isinstance(each.reference, Reference)]
    every = frozenset[str]().union(*parts)
    return tuple(
        each._replace(reference=f"This template leaves out the reference's {min(missing)}.")
        if isinstance(each.reference, Reference) and (missing := every - each.reference.parts)
        else each
        for each in asked
    )
