"""A conversation kept as the very IDs that were sampled, turn after turn."""

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, SupportsIndex

from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, TemplateError
from rolecall.origin import Rendered
from rolecall.render import isolation
from rolecall.replies import windows
from rolecall.replies.bridges import Bridge, bridge
from rolecall.replies.reply import Reply
from rolecall.replies.rerendering import through_stop
from rolecall.replies.samples import with_string_arguments
from rolecall.tokens.encoding import Encoding
lazy from rolecall.template import Template

Message = Mapping[str, Any]


class _Last(NamedTuple):
    """The newest reply: its message's index, where its IDs lie, and what was read of them."""

    message: int
    start: int
    end: int
    reply: Reply
    unclosed: str
    has_stop: bool

    @property
    def is_cut_off(self) -> bool:
        return self.reply.finish == "length"


class Rollout:
    """Get one from `Template.rollout`. Sample after `ids`, and then call `add_reply` and `add` in turn."""

    def __init__(
        self, template: Template, conversation: Conversation, encode: Callable[[Rendered], Encoding]
    ) -> None:
        self._template, self._encode = template, encode
        self._base = conversation.changed(
            now=conversation.now or datetime.now(), continue_final_message=False
        )
        self._messages: list[Message] = list(conversation.messages)
        self._ids = template.encode_conversation(conversation.changed(now=self._base.now)).ids
        self._mask = [0] * len(self._ids)
        self._last: _Last | None = None
        self._asked = -1
        self._is_continued = bool(conversation.continue_final_message)
        self._recipe = template.recipe(template.source_name(conversation))
        numbers = [*template.variables.values(), *conversation.variables.values()]
        is_counted = any(map(windows.is_far, numbers)) or isolation.run(
            windows.counts_far, self._recipe.source
        )
        self._windows = windows.Windows(self._base, is_counted)
        self._written: list[Message] = list(self._messages)  # The messages as the template can write them.
        self._refused: set[int] = set()  # Where those lack part of a reply.
        self.rewritten: str | None = None
        """Why the template would write the history otherwise by now. See `restart`."""

    @property
    def ids(self) -> list[int]:
        """All so far. They end with the generation prompt when the model is next."""
        return self._ids.copy()

    @property
    def assistant_mask(self) -> list[int]:
        """1 for each ID that was sampled."""
        return self._mask.copy()

    @property
    def messages(self) -> list[Message]:
        return self._messages.copy()

    def add_reply(self, sampled: Iterable[SupportsIndex], stopped: bool = False) -> Reply:
        """Keeps these IDs exactly, but for padding. After a reply that was cut off, they continue it.

        `stopped` says that the model did stop, and that the server left the stop out.
        """
        ids, last = self._unpadded(_as_ids(sampled)), self._last
        goes_on = last is not None and last.message == len(self._messages) - 1
        if last and self._messages[-1].get("role") == "assistant" and not (goes_on and last.is_cut_off):
            raise ConversationError("The model has just replied. Add tool results or a user's turn first.")
        start = last.start if goes_on and last else len(self._ids)
        parser = self._template.parser(self._ids[:start] if goes_on else self._ids, self._base.tools)
        reply = parser.whole([*self._ids[start:], *ids], stopped)
        index = len(self._messages) - (goes_on or self._is_continued)
        self._messages[index:] = self._written[index:] = [copy.deepcopy(reply.message)]
        earlier = range(index - 1, last.message if last else -1, -1)
        self._asked = next((at for at in earlier if self._messages[at].get("role") == "user"), self._asked)
        self._ids += ids
        self._mask += [1] * len(ids)
        self._last = _Last(index, start, len(self._ids), reply, parser.unclosed, parser.done)
        self._is_continued = False
        return reply

    def add(self, messages: Sequence[Message] | Message) -> None:
        """Appends what the template writes for these, with input protected. None of it is trained."""
        new = Conversation([messages] if isinstance(messages, Mapping) else messages).messages
        if not new:
            raise ConversationError("There are no messages to add.")
        if self._last is None:
            self._start_again([*self._messages, *new])
            return
        size = len(self._written)
        self._written += new
        try:
            found = self._bridge(self._last)
            ids = self._ids_of(found, self._last)
        except BaseException:
            del self._written[size:]
            raise
        self._messages += new
        self._ids[self._last.end :] = ids
        self._mask[self._last.end :] = [0] * len(ids)
        self.rewritten = self.rewritten or found.rewritten

    def restart(self) -> Rollout:
        """A new sequence with the same messages, as the template writes them now. This one stays as it is."""
        whole = [
            (self._messages if at in self._refused else self._written)[at]
            for at in range(len(self._messages))
        ]
        restarted = Rollout(self._template, self._asking(whole), self._encode)
        restarted._messages = self.messages
        return restarted

    def _unpadded(self, ids: list[int]) -> list[int]:
        """A batch fills a row after its stop with the pad token, or with EOS."""
        template = self._template
        pad = template.special_tokens.get("pad_token")
        end = len(through_stop(template, ids))
        fillers = {template.eos_id, template.vocabulary.id_of(pad) if pad else None}
        return ids[:end] if fillers.issuperset(ids[end:]) else ids

    def _start_again(self, messages: Sequence[Message]) -> None:
        self._ids = self._template.encode_conversation(self._asking(messages)).ids
        self._mask = [0] * len(self._ids)
        self._messages, self._written, self._is_continued = list(messages), list(messages), False

    def _asking(self, messages: Sequence[Message]) -> Conversation:
        is_asked = messages[-1].get("role") != "assistant"
        return self._base.changed(messages=list(messages), add_generation_prompt=is_asked)

    def _bridge(self, last: _Last) -> Bridge:
        """The reply's own text is never used, so one that the template refuses may be stood in for."""
        reasoning, opening = last.reply.message.get("reasoning_content", ""), ""
        if block := self._template.reply_format.reasoning:
            opening = block.open.strip() * last.reply.text.lstrip().startswith(block.open.strip())
        render = partial(self._render, tuple(filter(None, (reasoning.strip(), opening))))
        refusal = None
        for stand_in, is_whole in _stand_ins(last.reply.message):
            self._written[last.message] = stand_in
            try:
                found = self._windows.bridge(self._written, last.message, self._asked, render)
            except TemplateError as error:
                refusal = refusal or error
                continue
            if not is_whole:
                self._refused.add(last.message)
                self.rewritten = (
                    self.rewritten or f"The template refuses message {last.message + 1}. {refusal}"
                )
            return found
        self._written[last.message] = last.reply.message
        raise refusal or ConversationError("The template cannot write this reply.")

    def _render(self, signs: tuple[str, ...], conversation: Conversation, index: int) -> Bridge:
        return isolation.run_renders(bridge, self._recipe, conversation, index, signs)

    def _ids_of(self, found: Bridge, last: _Last) -> list[int]:
        encoding, text = self._encode(found.rendered), last.reply.text
        closing = self._count_of(found.close, encoding)
        if not last.has_stop:
            closers = (last.unclosed.strip(), self._template.reply_format.ending.strip())
            missing = "".join(each for each in closers if each != found.close and not text.endswith(each))
            return [*self._template.encode_text(missing).ids, *encoding.ids] if missing else encoding.ids
        if found.is_header and not text.rstrip().endswith(found.close):
            return encoding.ids
        ids = encoding.ids[closing:]
        # Whitespace that was sampled after the stop is not written twice.
        is_doubled = text[-1:].isspace() and ids[:1] == self._ids[last.end - 1 : last.end]
        return ids[is_doubled:]

    def _count_of(self, close: str, encoding: Encoding) -> int:
        """How many of its first tokens spell the close."""
        if close and self._template.vocabulary.text(encoding.ids[0]) == close:
            return 1
        return sum(start < len(close) and end <= len(close) for start, end in encoding.offsets)


def _stand_ins(message: dict[str, Any]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each with whether it holds all of the message."""
    yield message, True
    if calls := message.get("tool_calls"):
        yield with_string_arguments(message), True
        yield message | {"content": ""}, False
        yield {"role": "assistant", "content": "", "tool_calls": calls[:1]}, False
    else:
        yield {"role": "assistant", "content": "."}, False


def _as_ids(sampled: Iterable[SupportsIndex]) -> list[int]:
    try:
        return list(map(operator.index, sampled))
    except TypeError:
        raise ConversationError(
            "A rollout takes a reply as the list of token IDs that were sampled."
        ) from None
