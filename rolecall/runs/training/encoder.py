"""Batches of rows to examples."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np

from rolecall.conversation import Conversation
from rolecall.render.batches import map_renders
from rolecall.runs.drafting import jobs
from rolecall.runs.drafting.drafts import Controls, Draft
from rolecall.runs.drafting.jobs import Drafted, Job
from rolecall.runs.flags import Flag, Flagged
from rolecall.runs.methods import Replies
from rolecall.runs.rows.row import Row
from rolecall.runs.training.examples import Examples
from rolecall.runs.training.tokenizing import DraftTokenizer
from rolecall.template import Template
from rolecall.tokens import backends
from rolecall.tokens.backends import Backend


class _Example(NamedTuple):
    row: Row
    messages: int
    draft: Draft


class RowEncoder:
    """For one thread at a time. A row's result depends on nothing but the row and these arguments.

    `variables` go to every row that does not set them. An example over `limit` tokens is flagged, and kept.
    """

    def __init__(
        self,
        template: Template,
        now: datetime,
        replies: Replies = "fewest",
        variables: Mapping[str, Any] | None = None,
        limit: int | None = None,
        backend: Backend | None = None,
        plans: bool = True,
    ) -> None:
        self.template, self.backend, self._limit = template, backend or backends.choose(template), limit
        added = template.vocabulary.added_texts
        controls = Controls(
            {added[each][0]: each for each in template.control_ids if each in added},
            {(role, text) for role, texts in template.allow.items() for text in texts},
        )
        recipes = {name: template.recipe(name) for name in template.sources}
        self._job = Job(recipes, controls, replies, now, dict(variables or {}), plans)
        self._tokenizer = DraftTokenizer(template, self.backend)

    def encode(self, rows: Sequence[Row], pulse: Callable[[], None] = lambda: None) -> Examples:
        """A few hundred rows are best. `pulse` is called every few seconds at least, and may raise."""
        return self.tokenize(rows, self.draft(rows, pulse))

    def draft(self, rows: Sequence[Row], pulse: Callable[[], None] = lambda: None) -> list[Drafted]:
        """The first half of `encode`."""
        return map_renders(partial(jobs.draft, self._job), rows, jobs.refused, pulse)

    def tokenize(self, rows: Sequence[Row], drafted: Sequence[Drafted]) -> Examples:
        """The second half of `encode`."""
        flags = {(each.row, each.flag): each for row in drafted for each in row.flagged}
        noted = (Flagged(row.number, cast(Flag, kind), text) for row in rows for kind, text in row.notes)
        for each in noted:
            flags.setdefault((each.row, each.flag), each)
        examples = [
            _Example(row, count, draft)
            for row, found in zip(rows, drafted, strict=True)
            for count, draft in zip(found.counts, found.drafts, strict=True)
        ]

        def flag(index: int, kind: Flag, detail: str) -> None:
            number = examples[index].row.number
            flags.setdefault((number, kind), Flagged(number, kind, detail))

        def conversation(index: int) -> Conversation:
            return self._job.conversation(examples[index].row).first(examples[index].messages)

        for index, example in enumerate(examples):
            if example.draft.differs:
                flag(index, "serving", example.draft.differs)
        masked = self._tokenizer.tokenize([example.draft for example in examples], conversation, flag)
        failed = {number for number, kind in flags if kind == "failed"}
        kept = [index for index, example in enumerate(examples) if example.row.number not in failed]
        tokens, mask = masked.of(kept)
        for index in np.flatnonzero(tokens.lengths > self._limit).tolist() if self._limit else ():
            length = tokens.offsets[index + 1] - tokens.offsets[index]
            flag(kept[index], "too-long", f"It has {length:,} tokens, and the limit is {self._limit:,}.")
        numbers = np.array([examples[index].row.number for index in kept], np.int64)
        return Examples(numbers, tokens, mask, sorted(flags.values(), key=attrgetter("row", "flag")))
