"""What the search for witnesses left open."""

from collections.abc import Collection

from rolecall.checks.probing import Prober
from rolecall.checks.witnessing import searches
from rolecall.comparison.model import Side, Unturned


def left_open(
    before: Prober, after: Prober, proved: Collection[str], only_changed: bool
) -> tuple[tuple[Unturned, ...], bool]:
    """The questions that were not turned, and whether a search ran out, in the sources not `proved` the same.

    One that both versions ask is listed as the second asks it, or with `only_changed` not at all.
    """
    (old, old_ran_out), (new, new_ran_out) = _of(before, "before", proved), _of(after, "after", proved)
    shared = set(map(_asked, old)) & set(map(_asked, new))
    listed = [each for each in old if _asked(each) not in shared]
    listed += [each for each in new if not (only_changed and _asked(each) in shared)]
    return tuple(listed), old_ran_out or new_ran_out


def _of(prober: Prober, side: Side, proved: Collection[str]) -> tuple[list[Unturned], bool]:
    if prober.template.sources.keys() <= set(proved):
        return [], False
    found = {name: search for name, search in searches(prober).items() if name not in proved}
    unturned = (
        Unturned(side=side, source=name, line=each.line, question=each.question)
        for name, search in found.items()
        for each in search.unturned
    )
    return list(dict.fromkeys(unturned)), any(search.ran_out for search in found.values())


def _asked(each: Unturned) -> tuple[str, str]:
    return each.source, each.question
