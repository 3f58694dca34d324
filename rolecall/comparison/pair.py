"""What two templates made of one probe, and which tokens differ."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rolecall.checks.probing import Outcome
from rolecall.comparison.hunks import Hunk, hunks_of
from rolecall.io.alignment import Gap, gaps, trimmed
from rolecall.tokens.encoding import Token
from rolecall.tokens.excerpt import Excerpt, covering, excerpt

# How far beyond the changed text its tokens may merge in another way.
_RIPPLE = 3


class Change(NamedTuple):
    """One place where the text differs, whatever becomes of its tokens."""

    pair: Pair
    hunk: Hunk


class Spot(NamedTuple):
    """One place where these `tokens` differ. Without a `hunk`, their text is the same."""

    pair: Pair
    tokens: Gap
    hunk: Hunk | None

    @property
    def span(self) -> tuple[int, int]:
        """Its characters in the second prompt."""
        if self.hunk:
            return self.hunk.new.start, self.hunk.new.stop
        return _characters(self.pair.after, self.tokens.new)


@dataclass(frozen=True, eq=False)
class Pair:
    before: Outcome
    after: Outcome

    @property
    def name(self) -> str:
        return self.after.probe.name

    @property
    def both_work(self) -> bool:
        return not (self.before.error or self.after.error)

    @property
    def differs(self) -> bool:
        return self.before.ids != self.after.ids or bool(self.before.error) != bool(self.after.error)

    @property
    def failure(self) -> Hashable:
        """Where only one side fails: which, in what way and on which line."""
        failed = self.after if self.after.error else self.before
        assert failed.error
        place = (failed.source, failed.error.line) if failed.error.line else None
        return failed is self.after, type(failed.error).__name__, place

    @property
    def changes(self) -> list[Change]:
        return [Change(self, hunk) for hunk in self.hunks]

    @cached_property
    def hunks(self) -> list[Hunk]:
        return hunks_of(self.before.rendered, self.after.rendered)

    @cached_property
    def spots(self) -> list[Spot]:
        """Text that changes no token, such as whitespace that a control token swallows, is no spot."""
        spots, explained = [], set[int]()
        spans = [_characters(self.after, gap.new) for gap in self._stretches]
        starts, ends = [span[0] for span in spans], [span[1] for span in spans]
        for hunk in self.hunks:
            near = range(bisect_left(ends, hunk.new.start), bisect_right(starts, hunk.new.stop))
            if found := [self._stretches[index] for index in near if index in self._differing]:
                spots.append(Spot(self, self._around(hunk, found[0].through(found[-1])), hunk))
                explained.update(near)
        others = (self._core(self._stretches[index]) for index in sorted(self._differing - explained))
        return spots + [Spot(self, gap, None) for gap in others]

    def excerpts(self, shown: Gap) -> tuple[Excerpt, Excerpt]:
        """These tokens with some context, in which those that differ are marked."""
        old, new = excerpt(self.before.tokens, shown.old), excerpt(self.after.tokens, shown.new)
        marked = [
            gap.moved(stretch.old.start, stretch.new.start)
            for stretch in self._stretches
            if _meets(old, stretch.old) or _meets(new, stretch.new)
            for gap in gaps(*self._keys(stretch))
        ]
        return _marking(old, [gap.old for gap in marked]), _marking(new, [gap.new for gap in marked])

    @cached_property
    def _stretches(self) -> list[Gap]:
        """What lies between the tokens that both prompts have for the same characters."""
        stretches, last = [], (-1, -1)
        for match in (*self._matches(), (len(self.before.tokens), len(self.after.tokens))):
            if match != (last[0] + 1, last[1] + 1):
                stretches.append(Gap(range(last[0] + 1, match[0]), range(last[1] + 1, match[1])))
            last = match
        return stretches

    @cached_property
    def _differing(self) -> set[int]:
        return {index for index, stretch in enumerate(self._stretches) if any(self._core(stretch))}

    def _matches(self) -> Iterator[tuple[int, int]]:
        new, index = self.after.tokens, 0
        ends = [hunk.old.stop for hunk in self.hunks]
        for number, token in enumerate(self.before.tokens):
            passed = bisect_right(ends, token.start)
            if passed < len(ends) and self.hunks[passed].old.start < token.end:
                continue
            start = token.start + (self.hunks[passed - 1].new.stop - ends[passed - 1] if passed else 0)
            while index < len(new) and new[index].start < start:
                index += 1
            if index < len(new) and new[index].start == start and _key(new[index]) == _key(token):
                yield number, index
                index += 1

    def _keys(self, gap: Gap) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
        old, new = self.before.tokens, self.after.tokens
        return [_key(old[index]) for index in gap.old], [_key(new[index]) for index in gap.new]

    def _core(self, gap: Gap) -> Gap:
        return trimmed(*self._keys(gap)).moved(gap.old.start, gap.new.start)

    def _around(self, hunk: Hunk, stretch: Gap) -> Gap:
        """With another tokenizer a stretch is the whole prompt, and only this part of it is the hunk's."""
        old = _near(self.before.tokens, hunk.old, stretch.old)
        near = Gap(old, _near(self.after.tokens, hunk.new, stretch.new))
        return core if any(core := self._core(near)) else near


def _key(token: Token) -> tuple[int, str]:
    return token.id, token.text


def _characters(outcome: Outcome, run: range) -> tuple[int, int]:
    """From the end of the token before these to the start of the one after, as offsets may skip spaces."""
    tokens = outcome.tokens
    start = tokens[run.start - 1].end if run.start else 0
    end = tokens[run.stop].start if run.stop < len(tokens) else len(outcome.text)
    return min(start, end), max(start, end)


def _near(tokens: Sequence[Token], characters: range, within: range) -> range:
    own = covering(tokens, characters.start, characters.stop)
    start = min(max(within.start, own.start - _RIPPLE), within.stop)
    return range(start, max(min(within.stop, own.stop + _RIPPLE), start))


def _meets(shown: Excerpt, run: range) -> bool:
    return run.start < shown.start + len(shown.tokens) and shown.start < run.stop


def _marking(shown: Excerpt, marked: list[range]) -> Excerpt:
    tokens = tuple(
        token.model_copy(update={"marked": any(index in run for run in marked)})
        for index, token in enumerate(shown.tokens, shown.start)
    )
    return shown.model_copy(update={"tokens": tokens})
