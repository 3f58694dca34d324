"""What a dataset run found. Its size is bounded, and the reports of shards merge in any order."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from rolecall.comparison import Group
from rolecall.io.wording import counted
from rolecall.requests.preferences import Kind
from rolecall.runs.datasets.histogram import Histogram
from rolecall.runs.datasets.listing import CHANGED, Listed
from rolecall.runs.flags import OF_PREFERENCES
from rolecall.runs.methods import Method, account_of
from rolecall.runs.training import FLAGS, Examples, Flag

FIRST_ROWS = 5
MOST_GROUPS = 50
_MOST_NOTES = 10

Way = Literal["fails", "works", "ids", "prompt", "mask"]

WAYS: Mapping[Way, str] = {
    "fails": "Now fail",
    "works": "No longer fail",
    "ids": "Get other IDs",
    "prompt": "Keep their IDs, but serving would prompt with others",
    "mask": "Keep their IDs, but get another loss mask",
}

REMEDIES: Mapping[Flag, str] = {
    "unreadable": "Mend these rows, or name the file's shape. They are not in the output.",
    "failed": "Mend these rows or the template. They are not in the output.",
    "unsuited": "DPO takes pairs, KTO takes labelled rows and pairs, and SFT takes all but bad answers.",
    "identical": "Such a pair prefers an answer to itself, so neither answer can be trusted.",
    "prompts-differ": "DPO compares two last replies after one prompt. KTO takes each with its own.",
    "too-long": "Shorten or drop them. A trainer that truncates cuts off the last reply and its stop token.",
    "neutralized": "They are encoded as ordinary text here, but most servers and trainers would parse them.",
    "doubtful": "That field may hold content, or say what to train. Rename or remove it.",
    "lost": "The model would never see that content. Make the template write it, or move it.",
    "other-loader": "A server that loads the model's own files may prompt with other IDs than were trained. "
    "Serve an export of this template, which holds this very tokenizer, or send the server IDs.",
    "omitted": "Nearly every template leaves out some such details. Change the template if these matter.",
    "inexact": "Store the tools and each call's arguments as JSON text, which a table leaves alone.",
    "unread": "If that column belongs in the prompt, move it into a message.",
    "untrained": "Add a reply, or drop them. They teach nothing, or only to stop at once.",
    "serving": "The model would learn from prompts that it never gets. Unless the run split rows as they are "
    "served, try that. Otherwise compare the template's generation prompt with how it opens a reply.",
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class RowGroup(_Frozen):
    """The `rows` that have one distinct difference. A row with several differences is in several groups.

    `example` shows it in the shortest of them, which is row `example_row` and has `example_size` bytes.
    """

    key: str
    rows: int
    first: tuple[int, ...]
    example: Group
    example_row: int
    example_size: int

    def __add__(self, other: RowGroup) -> RowGroup:
        shortest = min(self, other, key=lambda group: (group.example_size, group.example_row))
        first = tuple(sorted(self.first + other.first)[:FIRST_ROWS])
        return shortest.model_copy(update={"rows": self.rows + other.rows, "first": first})


class Changes(_Frozen):
    """The `rows` that differ between two versions. `ways` counts each once, in the first way that fits it.

    With `has_more_groups`, there are more distinct differences than `groups` holds.
    """

    rows: int = 0
    ways: dict[Way, int] = {}
    groups: tuple[RowGroup, ...] = ()
    has_more_groups: bool = False

    def __add__(self, other: Changes) -> Changes:
        groups = {group.key: group for group in self.groups}
        for group in other.groups:
            groups[group.key] = groups[group.key] + group if group.key in groups else group
        kept = [groups[key] for key in kept_keys(groups)]
        ways = Counter(self.ways) + Counter(other.ways)
        return Changes(
            rows=self.rows + other.rows,
            ways={way: ways[way] for way in WAYS if ways[way]},
            groups=tuple(sorted(kept, key=lambda group: (group.example.kind != "fails", -group.rows))),
            has_more_groups=self.has_more_groups or other.has_more_groups or len(kept) < len(groups),
        )


class Growth(_Frozen):
    """The `rows` that were split, and the `examples` and `tokens` that they have besides their longest."""

    rows: int = 0
    examples: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, examples: Examples) -> Growth:
        added = np.flatnonzero(examples.rows[:-1] == examples.rows[1:])
        tokens = int(examples.tokens.lengths[added].sum())
        return cls(rows=len(np.unique(examples.rows[added])), examples=len(added), tokens=tokens)

    def __add__(self, other: Growth) -> Growth:
        return Growth(**{name: count + getattr(other, name) for name, count in self})


class Report(_Frozen):
    """`counts` has the rows with each flag, and `first` the first few of them.
    A stored report lacks the flags that were added after it.

    `examples`, `tokens` and the histogram cover all that was encoded, and `written` is the examples in the
    output. `changes` is None unless two versions were compared. `seconds` is summed over all processes.

    `method` is what the examples are for, and `judged` counts the pairs and the rows with each label.
    A pair's `tokens` have its prompt once, and its length in the histogram is that of its longer side.
    """

    method: Method | None = None
    rows: int = 0
    judged: dict[Kind, int] = {}
    examples: int = 0
    written: int = 0
    growth: Growth = Growth()
    tokens: int = 0
    trained_tokens: int = 0
    histogram: Histogram = Histogram()
    counts: dict[Flag, int] = dict.fromkeys(FLAGS, 0)
    first: dict[Flag, tuple[Listed, ...]] = dict.fromkeys(FLAGS, ())
    changes: Changes | None = None
    backends: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    seconds: float = 0

    @property
    def backend(self) -> str:
        return ", ".join(self.backends)

    @property
    def device(self) -> str:
        return ", ".join(self.devices)

    @property
    def tokens_per_second(self) -> float:
        """In one process."""
        return self.tokens / self.seconds if self.seconds else 0.0

    @property
    def judging(self) -> str:
        """Which rows judge their answers and what becomes of those, unless this is SFT on plain rows."""
        return account_of(self.method or "sft", self.rows, self.judged)

    @property
    def splitting(self) -> str:
        """What splitting rows has cost, if any was split."""
        rows, examples, tokens = self.growth.rows, self.growth.examples, self.growth.tokens
        if not rows:
            return ""
        return (
            f"Splitting {counted(rows, 'row')} added {counted(examples, 'example')} and "
            f"{counted(tokens, 'token')} ({tokens / max(self.tokens - tokens, 1):.0%} more)."
        )

    @property
    def listed(self) -> dict[str, int]:
        """How many rows are listed under each key that has any."""
        counts: dict[str, int] = {str(flag): count for flag, count in self.counts.items()}
        if self.changes:
            counts |= {CHANGED: self.changes.rows} | {group.key: group.rows for group in self.changes.groups}
        return {key: count for key, count in counts.items() if count}

    def could_have(self, flag: Flag) -> bool:
        """Whether its count is worth showing. Plain rows have no answers, and only DPO compares prompts."""
        if flag == "prompts-differ":
            return self.method == "dpo"
        return flag in self.counts and bool(flag not in OF_PREFERENCES or self.judging or self.counts[flag])

    def __add__(self, other: Report) -> Report:
        changes = [report.changes for report in (self, other) if report.changes]
        return Report(
            method=self.method or other.method,
            rows=self.rows + other.rows,
            judged=dict(sorted((Counter(self.judged) + Counter(other.judged)).items())),
            examples=self.examples + other.examples,
            written=self.written + other.written,
            growth=self.growth + other.growth,
            tokens=self.tokens + other.tokens,
            trained_tokens=self.trained_tokens + other.trained_tokens,
            histogram=self.histogram + other.histogram,
            counts={flag: self.counts.get(flag, 0) + other.counts.get(flag, 0) for flag in FLAGS},
            first={
                flag: tuple(sorted(self.first.get(flag, ()) + other.first.get(flag, ()))[:FIRST_ROWS])
                for flag in FLAGS
            },
            changes=sum(changes, Changes()) if changes else None,
            backends=tuple(sorted({*self.backends, *other.backends})),
            devices=tuple(sorted({*self.devices, *other.devices})),
            notes=tuple(sorted({*self.notes, *other.notes})[:_MOST_NOTES]),
            seconds=round(self.seconds + other.seconds, 3),
        )


def merge(reports: Iterable[Report]) -> Report:
    """One report for the rows of all these. Neither their order nor their grouping changes it."""
    return reduce(Report.__add__, reports, Report())


def kept_keys(keys: Iterable[str]) -> list[str]:
    """Chosen by key alone, so a group that is kept at the end was kept by every shard, with all its rows."""
    return sorted(keys)[:MOST_GROUPS]
