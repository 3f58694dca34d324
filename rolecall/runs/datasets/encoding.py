"""Rows through a template in batches, with what the other loader and the version before make of them."""

from collections.abc import Callable, Iterator, Sequence

from rolecall.runs.datasets import other_loader
from rolecall.runs.datasets.changes import Changed, Comparer
from rolecall.runs.datasets.settings import Settings
from rolecall.runs.drafting.jobs import Drafted
from rolecall.runs.rows import Row
from rolecall.runs.training import Examples, RowEncoder
from rolecall.template import Template
from rolecall.tokens.backends import Backend

Pulse = Callable[[], None]

_BATCH_ROWS = 256


class BatchEncoder:
    def __init__(
        self, template: Template, settings: Settings, backend: Backend, against: Template | None
    ) -> None:
        given = (settings.now, settings.replies, settings.variables, settings.limit)
        self._encoder = RowEncoder(template, *given, backend)
        self.comparer = Comparer(against, self._encoder, settings) if against else None
        other = other_loader.differing(template)
        self._other = other_loader.OtherLoader(other, settings) if other else None

    def checked(self, rows: Sequence[Row], pulse: Pulse) -> Iterator[tuple[Examples, list[Changed]]]:
        """Each batch's examples with all their flags, and its rows that change."""
        for batch, drafted, examples in self.encoded(rows, pulse):
            others = self._other.flagged(batch, drafted, examples) if self._other else ()
            changed = self.comparer.changed(batch, drafted, examples, pulse) if self.comparer else []
            yield examples._replace(flagged=[*examples.flagged, *others]), changed

    def encoded(
        self, rows: Sequence[Row], pulse: Pulse
    ) -> Iterator[tuple[Sequence[Row], list[Drafted], Examples]]:
        """All on the caller's thread, since fastokens keeps its cache of words for each thread."""
        for start in range(0, len(rows), _BATCH_ROWS):
            batch = rows[start : start + _BATCH_ROWS]
            drafted = self._encoder.draft(batch, pulse)
            yield batch, drafted, self._encoder.tokenize(batch, drafted)
