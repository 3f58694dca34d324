"""Rows that a model's other loader would give other IDs, as a server or a trainer that uses it would."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rolecall.runs.datasets.settings import Settings
from rolecall.runs.drafting.jobs import Drafted
from rolecall.runs.rows import Row
from rolecall.runs.training import Examples, Flagged, RowEncoder
from rolecall.template import Template
from rolecall.tokens import backends
from rolecall.tokens.agreement import agree


def differing(template: Template) -> Template | None:
    """The template with its other loader, unless it has none, or one with the same steps to IDs."""
    for loader, snapshot in template.snapshots.items():
        if not agree(snapshot, template.snapshot):
            return template.replace(loader=loader)
    return None


class OtherLoader:
    def __init__(self, other: Template, settings: Settings) -> None:
        self._encoder = RowEncoder(other, settings.now, backend=backends.choose(other, "cpu"))

    def flagged(self, rows: Sequence[Row], drafted: Sequence[Drafted], ours: Examples) -> Iterator[Flagged]:
        """The text is the same for both, so a batch is only tokenized again."""
        theirs = _by_row(self._encoder.tokenize(rows, drafted))
        for number, ids in _by_row(ours).items():
            if not np.array_equal(ids, theirs.get(number, ())):
                loader = self._encoder.template.loader
                yield Flagged(number, "other-loader", f"The loader `{loader}` gives it other IDs.")


def _by_row(examples: Examples) -> dict[int, Any]:
    """A row's examples lie side by side."""
    numbers, firsts = np.unique(examples.rows, return_index=True)
    lists = np.split(examples.tokens.ids, examples.tokens.offsets[firsts[1:]])
    return dict(zip(numbers.tolist(), lists, strict=False))
