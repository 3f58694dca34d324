"""One row's difference, as a comparison would show it."""

from collections.abc import Collection

from rolecall.checks.probing import Outcome, Probe, Prober
from rolecall.comparison import Group
from rolecall.comparison.grouping import groups_of
from rolecall.comparison.pair import Pair
from rolecall.conversation import Conversation
from rolecall.runs.datasets.differences import RowDifference
from rolecall.runs.datasets.hunk_kinds import HunkKind, kind_of
from rolecall.runs.datasets.settings import Settings
from rolecall.template import Template
from rolecall.tokens.excerpt import Excerpt, excerpt


class Evidence:
    def __init__(self, before: Template, after: Template, settings: Settings) -> None:
        self.templates, self._settings = (before, after), settings

    def conversation(self, difference: RowDifference) -> Conversation:
        whole = difference.row.conversation(self._settings.now, self._settings.variables)
        return whole.first(difference.messages)

    def pair(self, difference: RowDifference) -> Pair:
        return self._run(difference)[2]

    def example(self, difference: RowDifference, kinds: Collection[HunkKind]) -> Group:
        """Of the row's distinct differences, the one that has a hunk of these kinds."""
        before, after, pair = self._run(difference)
        if difference.kind == "mask" and pair.both_work:
            return _of_masks(pair, *difference.masks)
        groups = groups_of(before, after, [pair] if pair.differs else [])
        hunks = pair.hunks if kinds and pair.both_work else []
        starts = {
            h.new.start for h in hunks if kind_of(pair.before.rendered, pair.after.rendered, h) in kinds
        }
        alike = [group for group in groups if group.kind == difference.kind]
        placed = [group for group in alike if group.span and group.span[0] in starts]
        return next(iter(placed or alike), None) or _unshown(pair, difference)

    def _run(self, difference: RowDifference) -> tuple[Prober, Prober, Pair]:
        before, after = Prober(self.templates[0]), Prober(self.templates[1])
        probe = Probe(f"row {difference.row.number}", self.conversation(difference), ordinary=True)
        return before, after, Pair(before.run(probe), after.run(probe))


def _of_masks(pair: Pair, old: bytes, new: bytes) -> Group:
    """Around the first tokens that only one version trains. Each side marks those that it trains."""
    differs = bytes(one != other for one, other in zip(old, new, strict=True)) + b"\0"
    shown = range(start := differs.index(1), differs.index(0, start))
    return _group(pair, kind="ids", where="with another loss mask, whose tokens are marked").model_copy(
        update={
            "before": _trained(pair.before, old, shown),
            "after": _trained(pair.after, new, shown),
            "position": start,
        }
    )


def _trained(outcome: Outcome, mask: bytes, shown: range) -> Excerpt:
    found = excerpt(outcome.tokens, shown)
    marks = zip(found.tokens, mask[found.start :], strict=False)
    tokens = tuple(token.model_copy(update={"marked": bool(mark)}) for token, mark in marks)
    return found.model_copy(update={"tokens": tokens})


def _unshown(pair: Pair, difference: RowDifference) -> Group:
    """For a difference that one render does not repeat, such as a failure in deriving the mask."""
    if difference.kind == "fails":
        return _group(pair, kind="fails", where="now failing", after_error=difference.error)
    if difference.kind == "works":
        return _group(pair, kind="works", where="no longer failing", before_error=difference.error)
    return _group(pair, kind="ids", where="with other IDs")


def _group(pair: Pair, **fields: str) -> Group:
    conversation = pair.after.probe.conversation.to_json()
    return Group.model_validate(
        {"probes": [pair.name], "example": pair.name, "conversation": conversation} | fields
    )
