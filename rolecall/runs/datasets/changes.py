"""Which rows differ between two versions, in groups."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rolecall.runs.datasets.differences import Encoded, RowDifference, differences, prompt_of
from rolecall.runs.datasets.evidence import Evidence
from rolecall.runs.datasets.keys import Keys
from rolecall.runs.datasets.listing import CHANGED, Listed, listed
from rolecall.runs.datasets.report import FIRST_ROWS, Changes, RowGroup, Way, kept_keys
from rolecall.runs.datasets.settings import Settings
from rolecall.runs.drafting.jobs import Drafted
from rolecall.runs.rows.row import Row
from rolecall.runs.training import Examples, RowEncoder
from rolecall.template import Template
from rolecall.tokens import backends

_Pulse = Callable[[], None]

_DETAILS: dict[Way, str] = {
    "fails": "It now fails. {}",
    "works": "It no longer fails. Before: {}",
    "ids": "It gets other IDs.",
    "prompt": "Its IDs stay, but a server would prompt for its last reply with others.",
    "mask": "Its IDs stay, but other tokens are trained.",
}


class Changed(NamedTuple):
    """A row's differences: in its training IDs, and in the prompt for its last reply."""

    way: Way
    differences: list[RowDifference]


class Comparer:
    def __init__(self, against: Template, after: RowEncoder, settings: Settings) -> None:
        now, variables, template = settings.now, settings.variables, after.template
        is_alike = (against.snapshot, against.control_ids) == (template.snapshot, template.control_ids)
        backend = after.backend if is_alike else backends.choose(against, settings.backend)
        self._after = after
        self._before = RowEncoder(against, now, settings.replies, variables, backend=backend)
        self._prompting = (
            RowEncoder(against, now, "last", variables, backend=backend),
            RowEncoder(template, now, "last", variables, backend=after.backend),
        )
        self._evidence = Evidence(against, template, settings)
        self._keys = Keys(self._evidence)

    def changed(
        self, rows: Sequence[Row], drafted: Sequence[Drafted], examples: Examples, pulse: _Pulse
    ) -> list[Changed]:
        """In a batch, given what the new version made of it."""
        after = Encoded(self._after, drafted, examples)
        own = {
            each.row.number: each for each in differences(rows, _encoded(self._before, rows, pulse), after)
        }
        asked = [row for row in rows if after.examples[row.number] and self._may_add(own.get(row.number))]
        prompts = self._of_prompts(asked, pulse)
        return [_changed(own.get(number), prompts.get(number)) for number in sorted({*own, *prompts})]

    def grouped(self, changed: Sequence[Changed], pulse: _Pulse) -> tuple[Changes, list[Listed]]:
        """For a whole shard."""
        found = [difference for each in changed for difference in each.differences]
        members: dict[str, dict[int, RowDifference]] = defaultdict(dict)
        for difference, keys in zip(found, self._keys.of(found, pulse), strict=True):
            for key in keys:
                members[key].setdefault(difference.row.number, difference)
        groups = [self._group(key, members[key], pulse) for key in kept_keys(members)]
        details = {first.row.number: _DETAILS[way].format(first.error) for way, (first, *_) in changed}
        rows = [listed(number, CHANGED, detail) for number, detail in details.items()]
        rows += [listed(number, each.key, details[number]) for each in groups for number in members[each.key]]
        ways, has_more = Counter(each.way for each in changed), len(groups) < len(members)
        changes = Changes(rows=len(changed), ways=ways, groups=tuple(groups), has_more_groups=has_more)
        return Changes() + changes, rows

    def _may_add(self, own: RowDifference | None) -> bool:
        """Whether a row's prompt could show a difference that is not known yet."""
        if own is None or own.kind in ("ids", "mask"):
            return True
        return own.kind == "text" and not self._keys.is_one_edit

    def _of_prompts(self, rows: Sequence[Row], pulse: _Pulse) -> dict[int, RowDifference]:
        prompts = list(filter(None, map(prompt_of, rows)))
        before, after = (_encoded(encoder, prompts, pulse) for encoder in self._prompting)
        return {each.row.number: each for each in differences(prompts, before, after) if each.kind != "mask"}

    def _group(self, key: str, members: dict[int, RowDifference], pulse: _Pulse) -> RowGroup:
        pulse()
        shortest = min(members.values(), key=lambda each: (each.size, each.row.number))
        return RowGroup(
            key=key,
            rows=len(members),
            first=tuple(members)[:FIRST_ROWS],
            example=self._evidence.example(shortest, self._keys.hunk_kinds(key)),
            example_row=shortest.row.number,
            example_size=shortest.size,
        )


def _encoded(encoder: RowEncoder, rows: Sequence[Row], pulse: _Pulse) -> Encoded:
    drafted = encoder.draft(rows, pulse)
    return Encoded(encoder, drafted, encoder.tokenize(rows, drafted))


def _changed(own: RowDifference | None, prompt: RowDifference | None) -> Changed:
    """A derived mask starts where the prompt ends, so another prompt explains another mask."""
    if own is None or (own.kind == "mask" and prompt):
        return Changed("prompt", [prompt] if prompt else [])
    return Changed("ids" if own.kind == "text" else own.kind, [own, prompt] if prompt else [own])
