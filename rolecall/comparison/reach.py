"""The changed lines that no probe ran, about which the same IDs prove nothing."""

from collections.abc import Collection, Iterator, Sequence

from rolecall.checks.probing import Outcome
from rolecall.comparison.model import Side, Unreached
from rolecall.comparison.pair import Pair
from rolecall.errors import LimitError
from rolecall.io.alignment import gaps
from rolecall.render import coverage, isolation
from rolecall.template import Template

_LONGEST_LINE = 160


def unreached_lines(
    a: Template, b: Template, pairs: Sequence[Pair], proved: Collection[str]
) -> tuple[Unreached, ...]:
    """In the sources not `proved` the same. A line that was edited is listed once, as it is in `b`."""
    names = (name for name in {**a.sources, **b.sources} if name not in proved)
    return tuple(line for name in names for line in _of_source(name, a, b, pairs))


def _of_source(name: str, a: Template, b: Template, pairs: Sequence[Pair]) -> Iterator[Unreached]:
    before, after = [pair.before for pair in pairs], [pair.after for pair in pairs]
    # A source that only one template has takes the place of the other's default.
    names = [name if name in template.sources else "default" for template in (a, b)]
    sources = a.sources.get(names[0], ""), b.sources.get(names[1], "")
    if sources[0] == sources[1]:
        return
    old, new = (isolation.run(coverage.points_of, source) for source in sources)
    changes = gaps([point.meaning for point in old], [point.meaning for point in new])
    added = _missed(b, name, after, {index for gap in changes for index in gap.new})
    unlisted = (gap for gap in changes if len(gap.old) != len(gap.new) or added.isdisjoint(gap.new))
    removed = _missed(a, name, before, {index for gap in unlisted for index in gap.old})
    yield from _lines("before", name, sources[0], {old[index].line for index in removed})
    yield from _lines("after", name, sources[1], {new[index].line for index in added})


def _missed(template: Template, name: str, outcomes: Sequence[Outcome], wanted: set[int]) -> set[int]:
    if not wanted or name not in template.sources:
        return set()
    conversations = [
        outcome.probe.conversation
        for outcome in outcomes
        if outcome.source == name and not isinstance(outcome.error, LimitError)
    ]
    given = (template.sources[name], wanted, conversations, template.own_variables, template.roles)
    try:
        return isolation.run(coverage.unreached, *given)
    except LimitError, RecursionError, SyntaxError:
        # The marks deepen the nesting, which may pass what Python can compile.
        return wanted


def _lines(side: Side, name: str, source: str, lines: set[int]) -> Iterator[Unreached]:
    texts = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for line in sorted(lines):
        text = texts[min(line, len(texts)) - 1].strip()
        short = text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"
        yield Unreached(side=side, source=name, line=line, text=short)
