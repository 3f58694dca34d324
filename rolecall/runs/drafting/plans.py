"""Drafting a row without running Jinja, if an earlier row of its form took the same way through the template.

A plan is only kept if it gives the draft that the sandbox gave, and a row that answers any step in a new
way is rendered in the sandbox. So no result depends on which rows came before.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from rolecall.conversation import Conversation
from rolecall.masks import Chat, Mask, Recipe
from rolecall.masks.places import MOST_RENDERED
from rolecall.origin import TRUSTED, UNKNOWN, Origin, Rendered, field_of
from rolecall.placement import Written
from rolecall.runs.drafting.drafts import Controls, Draft, cut
from rolecall.runs.drafting.parts import parts_of
from rolecall.runs.drafting.skeletons import SkeletonChat
from rolecall.runs.drafting.symbols import Slot, Step, Symbol, Trace, Unplannable
from rolecall.runs.methods import Replies

# Planning costs about as much as rendering, so after the first few it has to be earned by rows that used one.
_FREE_PLANS, _USES_PER_PLAN = 64, 4
_MOST_FORKS = 200_000
_MOST_MESSAGES = 100


class Part(NamedTuple):
    """One example of a row, which has its first `messages`."""

    messages: int
    draft: Draft
    written: Written


class _Plan:
    """A skeleton in pieces, such that each position that a draft needs lies between two."""

    def __init__(self, chat: Chat, mask: Mask, symbols: Mapping[str, Symbol], controls: Controls) -> None:
        self._messages, text = len(chat.roles), chat.whole.text
        found = cut(chat.whole, mask, controls)
        holes = [end for end, by in zip(chat.whole.ends, chat.whole.origins, strict=True) if by.path]
        spans = [*found.texts, *mask.spans, *((end - 1, end) for end in holes)]
        points = sorted({*(edge for span in spans for edge in span), *(head[1] for head in found.heads)})
        at = {point: index for index, point in enumerate(points)}
        self._pieces = [text[start:end] for start, end in pairwise(points)]
        self._sizes = [len(piece.encode()) for piece in self._pieces]
        self._holes = [(at[end - 1], symbols[text[end - 1]].slot.number) for end in holes]
        self._fields: dict[str, list[int]] = {}
        self._origins = [TRUSTED] * len(self._pieces)
        for end in holes:
            symbol = symbols[text[end - 1]]
            if symbol.spells_a_number:  # The sandbox knows no origin for one.
                self._origins[at[end - 1]] = UNKNOWN
                continue
            self._origins[at[end - 1]] = Origin("input", path=symbol.path)
            self._fields.setdefault(field_of(symbol.path), []).append(symbol.slot.number)
        self._texts = [(at[start], at[end]) for start, end in found.texts]
        self._filled = [
            index for index, (a, b) in enumerate(self._texts) if any(a <= hole < b for hole, _ in self._holes)
        ]
        self._spans = [(at[start], at[end]) for start, end in mask.spans]
        self._heads = [(i, self._texts[i][0], at[end], message) for i, end, message in found.heads]
        self._cut, self._spelled = found, controls.pattern.search

    def _rendered(self, values: list[Any]) -> Rendered:
        pieces = self._pieces.copy()
        for index, slot in self._holes:
            pieces[index] = values[slot]
        return Rendered("".join(pieces), list(accumulate(map(len, pieces))), self._origins)

    def fill(self, values: list[Any]) -> Part | None:
        pieces, sizes = self._pieces.copy(), self._sizes.copy()
        for index, slot in self._holes:
            text = pieces[index] = values[slot]
            sizes[index] = len(text) if text.isascii() else len(text.encode())
        texts = ["".join(pieces[a:b]) for a, b in self._texts]
        for index in self._filled:
            if self._spelled(texts[index]):
                return None
        at = [0, *accumulate(sizes)]
        draft = Draft(
            texts,
            [at[b] - at[a] for a, b in self._texts],
            self._cut.controls,
            [(at[a], at[b]) for a, b in self._spans],
            [(i, "".join(pieces[a:b]), message) for i, a, b, message in self._heads],
            self._cut.differs,
            False,
        )
        fields = {field: "".join([values[slot] for slot in slots]) for field, slots in self._fields.items()}
        return Part(self._messages, draft, Written(fields, lambda: self._rendered(values)))


class _Fork:
    """A step, and what comes after each answer: another step, or a plan for each part of the row."""

    __slots__ = ("branches", "exact", "function", "rest", "slot", "step")

    def __init__(self, step: Step) -> None:
        self.step, self.function, self.exact = step, step.function, step.exact
        first, *rest = step.operands
        # Most steps ask one value about constants.
        is_simple = type(first) is Slot and Slot not in map(type, rest)
        self.slot, self.rest = first.number if is_simple else None, tuple(rest)
        self.branches: dict[object, _Fork | list[_Plan]] = {}


class Plans:
    def __init__(self, recipe: Recipe, controls: Controls, replies: Replies) -> None:
        self._recipe, self._controls, self._replies = recipe, controls, replies
        self._forms: dict[object, _Fork | list[_Plan]] = {}
        self._forks = self._tried = self.used = 0

    def follow(self, conversation: Conversation, trained: Sequence[int]) -> list[Part] | None:
        values: list[Any] = [conversation]
        try:
            node = self._forms.get(_form_of(conversation, trained))
            while type(node) is _Fork:
                if node.slot is None:
                    operands = node.step.operands
                    result = node.function(*[values[v.number] if type(v) is Slot else v for v in operands])
                else:
                    result = node.function(values[node.slot], *node.rest)
                values.append(result)
                kind = type(result)
                node = node.branches.get(result if kind is bool or node.exact else kind)
        except Exception:  # The sandbox will say what is wrong with this row.
            return None
        parts = _filled(node, values) if isinstance(node, list) else None
        self.used += bool(parts)
        return parts

    def learn(self, conversation: Conversation, trained: Sequence[int], parts: list[Part]) -> None:
        """From a row that the sandbox gave these parts for."""
        is_earned = self._tried < _FREE_PLANS + self.used // _USES_PER_PLAN and self._forks < _MOST_FORKS
        if (
            not is_earned
            or len(conversation.messages) > _MOST_MESSAGES
            or len(trained) > MOST_RENDERED  # Which replies get renders then depends on their text.
            or conversation.continue_final_message
        ):
            return
        self._tried += 1
        trace = Trace(conversation)
        try:
            chat = SkeletonChat(self._recipe, conversation, trace)
            found = parts_of(chat, trained, self._replies)
            plans = [_Plan(part, mask, chat.holes, self._controls) for part, mask in found][::-1]
            if [part[:2] for part in _filled(plans, trace.values) or ()] == [part[:2] for part in parts]:
                self._keep(_form_of(conversation, trained), trace, plans)
        except Unplannable, Exception:
            return

    def _keep(self, key: object, trace: Trace, plans: list[_Plan]) -> None:
        branches = self._forms
        for step, answer in trace.steps:
            if key not in branches:
                branches[key] = _Fork(step)
                self._forks += 1
            fork = branches[key]
            if not isinstance(fork, _Fork) or fork.step != step:
                return
            branches, key = fork.branches, answer
        branches.setdefault(key, plans)


def _filled(plans: list[_Plan], values: list[Any]) -> list[Part] | None:
    parts = [part for plan in plans if (part := plan.fill(values))]
    return parts if len(parts) == len(plans) else None


def _form_of(conversation: Conversation, trained: Sequence[int]) -> object:
    """All that a skeleton takes as given."""
    return (
        tuple([(repr(message["role"]), *message) for message in conversation.messages]),
        tuple(trained),
        conversation.add_generation_prompt,
        conversation.continue_final_message,
        conversation.now,
        repr((conversation.variables, conversation.documents)),
    )
