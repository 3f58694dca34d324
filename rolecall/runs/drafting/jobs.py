"""One row of a job to its drafts, with what is wrong with it so far."""

import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from cachetools import LRUCache

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.masks import Recipe, RenderedChat, trained_replies
from rolecall.placement import first_losses, written_in
from rolecall.render.parts import fitted
from rolecall.render.sources import source_name
from rolecall.runs.drafting.drafts import Controls, Draft, draft_of
from rolecall.runs.drafting.parts import parts_of
from rolecall.runs.drafting.plans import Part, Plans
from rolecall.runs.flags import Flag, Flagged
from rolecall.runs.methods import Replies
from rolecall.runs.rows.row import Row

_TRAILING = "From message {} on, it follows the last trained reply, and is in no example."
_TOO_MANY = (
    "That counts all the examples that this row is split into. Train on all replies in one, or on the last."
)


@dataclass(frozen=True)
class Job:
    """`key` lets a render process find the plans that it made for this job's earlier rows."""

    recipes: Mapping[str, Recipe]
    controls: Controls
    replies: Replies
    now: datetime
    variables: Mapping[str, Any]
    plans: bool = True
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def conversation(self, row: Row) -> Conversation:
        return row.conversation(self.now, self.variables)


class Drafted(NamedTuple):
    """A row's drafts, how many messages each has, and what is wrong with the row so far."""

    drafts: list[Draft]
    counts: list[int]
    flagged: list[Flagged]


_lock = threading.Lock()
_plans: LRUCache[tuple[str, str], Plans] = LRUCache(8)


def plans_for(job: Job, name: str) -> Plans:
    with _lock:
        if (found := _plans.get(key := (job.key, name))) is None:
            found = _plans[key] = Plans(job.recipes[name], job.controls, job.replies)
    return found


def refused(row: Row, error: RolecallError, flag: Flag = "failed") -> Drafted:
    return Drafted([], [], [Flagged(row.number, flag, str(error))])


def draft(job: Job, row: Row) -> Drafted:
    try:
        conversation = job.conversation(row)
    except RolecallError as error:
        return refused(row, error, "unreadable")
    trained = trained_replies(conversation.messages)[-1 if job.replies == "last" else 0 :]
    try:
        name = source_name(job.recipes, conversation)
        conversation = fitted(conversation, job.recipes[name].source, job.recipes[name].variables)
        plans = plans_for(job, name)
        planned = plans.follow(conversation, trained)
        parts = _bounded(planned or _rendered(job, job.recipes[name], conversation, trained))
        if job.plans and not planned and not any(part.draft.spells for part in parts):
            plans.learn(conversation, trained, parts)
    except RolecallError as error:
        return refused(row, error)
    drafts, count = [part.draft for part in parts], parts[-1].messages
    lost, omitted = first_losses(conversation.first(count), [part.written for part in parts])
    found: list[tuple[Flag, str]] = [
        ("lost", lost),
        ("omitted", _TRAILING.format(count + 1) if count < len(conversation.messages) else omitted),
        ("untrained", _why_untrained([conversation.messages[index] for index in trained], drafts)),
    ]
    flagged = [Flagged(row.number, flag, detail) for flag, detail in found if detail]
    return Drafted(drafts, [part.messages for part in parts], flagged)


def _rendered(job: Job, recipe: Recipe, conversation: Conversation, trained: Sequence[int]) -> Iterator[Part]:
    for chat, mask in parts_of(RenderedChat(recipe, conversation), trained, job.replies):
        yield Part(len(chat.roles), draft_of(chat.whole, mask, job.controls), written_in(chat.whole))


def _bounded(parts: Iterable[Part]) -> list[Part]:
    """The shortest first. Together they grow with the square of a row's length."""
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        if (size := size + sum(part.draft.sizes)) > limits.OUTPUT.value:
            error = limits.OUTPUT.error()
            raise type(error)(f"{error} {_TOO_MANY}") if len(kept) > 1 else error
    return sorted(kept, key=attrgetter("messages"))


def _why_untrained(replies: Sequence[Mapping[str, Any]], drafts: list[Draft]) -> str:
    if not replies:
        return "It has no reply to train on."
    if not any(draft.spans for draft in drafts):
        return "The template writes none of its replies, or marks none for training."
    return "" if any(map(_says_something, replies)) else "Its replies are empty."


def _says_something(message: Mapping[str, Any]) -> bool:
    content = message.get("content")
    return bool(content.strip() if isinstance(content, str) else content) or bool(message.get("tool_calls"))
