"""The key of each distinct difference, which is the same in every shard.

Finding the edit behind a hunk is slow, so it is done once in a shard for each kind of hunk.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rolecall.comparison.causes import Cause, by_cause
from rolecall.comparison.edits import edits_between
from rolecall.render.batches import map_renders
from rolecall.runs.datasets.differences import RowDifference
from rolecall.runs.datasets.evidence import Evidence
from rolecall.runs.datasets.hunk_kinds import HunkKind, kind_of, kinds_in

_LINE = re.compile(r"Template line (\d+):")
# A report keeps the groups whose keys sort first, so those that there can be many of come last.
_ONE_EDIT, _UNEXPLAINED = "edit", "other"


class Keys:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._templates = evidence, evidence.templates
        self._recipes = [{name: each.recipe(name) for name in each.sources} for each in self._templates]
        self._known: dict[HunkKind, set[str]] = {}
        self.is_one_edit = len(edits_between(*self._templates)) == 1

    def of(self, found: Sequence[RowDifference], pulse: Callable[[], None]) -> Iterator[set[str]]:
        """For all the differences of a shard. Nothing is kept from the shards before."""
        self._known = {}
        hunked = [] if self.is_one_edit else [each for each in found if each.kind == "text"]
        conversations = list(map(self._evidence.conversation, hunked))
        # A row that was near a limit may pass it this time, and then stays unexplained.
        kinds = iter(map_renders(partial(kinds_in, self._recipes), conversations, lambda *_: set(), pulse))
        for each in found:
            if each.kind != "text":
                line = _LINE.match(each.error)
                yield {f"{each.kind}-{line[1]}" if line else each.kind}
            elif self.is_one_edit:
                yield {_ONE_EDIT}
            else:
                yield self._of_text(each, next(kinds), pulse) or {_UNEXPLAINED}

    def hunk_kinds(self, key: str) -> set[HunkKind]:
        return {kind for kind, keys in self._known.items() if key in keys}

    def _of_text(
        self, difference: RowDifference, kinds: set[HunkKind], pulse: Callable[[], None]
    ) -> set[str]:
        if new := kinds - self._known.keys():
            pulse()
            self._known |= {kind: set() for kind in new}
            pair = self._evidence.pair(difference)
            spots = [spot for spot in pair.spots if spot.hunk] if pair.both_work else []
            for cause, caused in by_cause(*self._templates, spots).items():
                hunks = [spot.hunk for spot in caused if spot.hunk]
                for kind in new & {
                    kind_of(pair.before.rendered, pair.after.rendered, each) for each in hunks
                }:
                    self._known[kind].add(_key_of(cause))
        return {key for kind in kinds for key in self._known[kind]}


def _key_of(cause: Cause) -> str:
    """Without a known edit, the shorter a difference is to describe, the more rows are likely to share it."""
    described = ascii([edit.changes for edit in cause.edits] or cause.likeness)
    digest = hashlib.sha256(described.encode()).hexdigest()[:10]
    return f"edit-{digest}" if cause.edits else f"text-{min(len(described), 999):03}{digest}"
