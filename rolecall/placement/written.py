"""A prompt, sorted by the input that wrote it.

Paths count only down to a field, a content part, a call, a tool or a document. A dataset's plans know
that much too, so a row has the same account whether it was rendered or filled into a plan.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate

from rolecall.conversation import REASONING_FIELDS
from rolecall.origin import Rendered, field_of
from rolecall.placement.escapes import Unescaped

Span = tuple[int, int]
_Key = tuple[str, bool]
"""A path, and whether what lies under it is included."""

_LEVELS = re.compile(
    r"(?:tools|documents)\b(\[\d+\])?"
    r"""|messages\b(?:(\[\d+\])(?:(\.(?:content|tool_calls)\b)(\[\d+\])?|(\.\w+|\["(?:[^"\\]|\\.)*"\]))?)?"""
)
_SCALAR = re.compile(
    r"(?<!\w)-?(?:\d+(?:\.\d+)?(?:e[+-]?\d+)?|(?:true|false|null|none|nan|inf(?:inity)?)\b)", re.I | re.A
)
_MOST_DIGITS = 600  # Python may refuse to read more as a whole number.
_UNTRACED = ("?",)


@lru_cache(maxsize=16384)
def _levels(path: str) -> tuple[str, ...]:
    """`messages`, `messages[2]` and so on down. The fields for reasoning are aliases of each other."""
    found = _LEVELS.match(path)
    if not found:
        return ()
    steps = [".reasoning" if step[1:] in REASONING_FIELDS else step for step in found.groups() if step]
    return tuple(accumulate([found[0].partition("[")[0], *steps]))


class Excerpt:
    """Spans of a prompt as one text, so that one search covers them all."""

    def __init__(self, prompt: str, spans: list[Span]) -> None:
        self.spans = spans
        self.text = "\0".join([prompt[start:end] for start, end in spans])
        self.cursor = 0

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(end - start + 1 for start, end in self.spans)]

    def in_prompt(self, start: int, end: int) -> Span:
        number = bisect_right(self._starts, start) - 1
        shift = self.spans[number][0] - self._starts[number]
        return start + shift, end + shift

    @cached_property
    def unescaped(self) -> Unescaped:
        return Unescaped(self.text)

    @cached_property
    def scalars(self) -> Counter[object]:
        return Counter(map(scalar_of, _SCALAR.findall(self.text)))


def scalar_of(text: str) -> object:
    """The same for each spelling of a number or a boolean."""
    if not text[-1].isdigit():
        return text.lstrip("-").lower()[:3]
    return int(text) if text.lstrip("-").isdigit() and len(text) < _MOST_DIGITS else float(text)


class Share:
    """The spans that one part of the input wrote, and the same with the template's text `around` them."""

    def __init__(self, prompt: str) -> None:
        self._prompt = prompt
        self.spans: list[Span] = []
        self.stretches: list[Span] = []

    @cached_property
    def own(self) -> Excerpt:
        return Excerpt(self._prompt, self.spans)

    @cached_property
    def around(self) -> Excerpt:
        return Excerpt(self._prompt, self.stretches)

    def touches(self, span: Span) -> bool:
        last = bisect_right(self.spans, (span[1], 0)) - 1
        return last >= 0 and self.spans[last][1] > span[0]


class Written:
    """`fields` has the text from each field, which settles most chats. Only the others need `render`."""

    def __init__(self, fields: Mapping[str, str], render: Callable[[], Rendered]) -> None:
        self.fields, self._render = fields, render
        self._shares: dict[_Key, Share] = {}
        self._shares_for: dict[str, list[Share]] = {}

    @cached_property
    def rendered(self) -> Rendered:
        return self._render()

    @cached_property
    def everything(self) -> Excerpt:
        return Excerpt(self.rendered.text, [(0, len(self.rendered.text))])

    def share_of(self, path: str) -> Share | None:
        return self._share((_levels(path)[-1], True))

    def shares_for(self, path: str) -> list[Share]:
        """Its own, those of its holders, which have text made from several inputs, and untraced text."""
        if path not in self._shares_for:
            *holders, own = _levels(path)
            keys = [(own, True), *[(holder, False) for holder in (*holders[::-1], *_UNTRACED)]]
            self._shares_for[path] = [share for key in keys if (share := self._share(key))]
        return self._shares_for[path]

    def _share(self, key: _Key) -> Share | None:
        spans, numbers = self._inputs
        if key not in self._shares and key in numbers:
            self._shares[key] = share = Share(self.rendered.text)
            for number in numbers[key]:
                before, after = spans[number - 1][1], spans[number + 1][0]
                share.spans.append(spans[number])
                goes_on = share.stretches and share.stretches[-1][1] >= before
                share.stretches.append((share.stretches.pop()[0] if goes_on else before, after))
        return self._shares.get(key)

    @cached_property
    def _inputs(self) -> tuple[list[Span], dict[_Key, list[int]]]:
        """The spans of input, between an empty one at each end, and which of them each share has."""
        text, ends, origins = self.rendered
        spans, numbers = [(0, 0)], defaultdict[_Key, list[int]](list)
        for start, end, by in zip([0, *ends], ends, origins, strict=False):
            if by.path:
                keys = _keys(by.path)
            # Numbers and booleans have no origin, and are no sign of untraced text.
            elif by.kind == "unknown" and _SCALAR.sub("", text[start:end]).strip("[]{},- \n"):
                keys = [(*_UNTRACED, False)]
            else:
                continue
            if keys:
                for key in keys:
                    numbers[key].append(len(spans))
                spans.append((start, end))
        return [*spans, (len(text), len(text))], numbers


@lru_cache(maxsize=16384)
def _keys(path: str) -> list[_Key]:
    if not (levels := _levels(path)):
        return []
    lowest = levels[2:] if levels[0] == "messages" else levels[1:]
    return [(levels[-1], False), *((level, True) for level in lowest)]


def written_in(rendered: Rendered) -> Written:
    parts: dict[str, list[str]] = {}
    for start, end, by in zip([0, *rendered.ends], rendered.ends, rendered.origins, strict=False):
        if by.path:
            parts.setdefault(field_of(by.path), []).append(rendered.text[start:end])
    return Written({field: "".join(texts) for field, texts in parts.items()}, lambda: rendered)
