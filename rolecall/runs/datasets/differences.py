"""How a row's examples differ between two versions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rolecall.runs.drafting.drafts import Draft
from rolecall.runs.drafting.jobs import Drafted
from rolecall.runs.rows.row import Row
from rolecall.runs.training import Examples, RowEncoder

Kind = Literal["fails", "works", "text", "ids", "mask"]


class RowDifference(NamedTuple):
    """In the example that has the first `messages` of this row and `size` bytes. `text` means other IDs too.

    `masks` has a byte for each token, before and after, if nothing else differs.
    """

    row: Row
    kind: Kind
    messages: int
    size: int
    error: str = ""
    masks: tuple[bytes, bytes] = (b"", b"")


class _Example(NamedTuple):
    ids: bytes
    mask: bytes


class Encoded:
    """A batch of rows, as one version has them."""

    def __init__(self, encoder: RowEncoder, drafted: Sequence[Drafted], examples: Examples) -> None:
        self.drafted, self._vocabulary = drafted, encoder.template.vocabulary
        self.errors = {each.row: each.detail for each in examples.flagged if each.flag == "failed"}
        self.examples: dict[int, list[_Example]] = defaultdict(list)
        for number, ids, mask in examples.each():
            self.examples[number].append(_Example(ids.astype(np.int32, copy=False).tobytes(), mask))

    def by_messages(self, row: Row, index: int) -> dict[int, tuple[Draft, _Example]]:
        """The examples of the row at this index, by how many messages each has."""
        drafts, counts, _ = self.drafted[index]
        return dict(zip(counts, zip(drafts, self.examples[row.number], strict=True), strict=True))

    def text_of(self, draft: Draft) -> str:
        return "".join(draft.stretches(self._vocabulary))


def differences(rows: Sequence[Row], before: Encoded, after: Encoded) -> Iterator[RowDifference]:
    """One at most for each row. A row that fails in both versions has none."""
    for index, row in enumerate(rows):
        old, new = before.errors.get(row.number), after.errors.get(row.number)
        if old is None and new is None:
            if before.examples[row.number] != after.examples[row.number]:
                yield _of_examples(row, index, before, after)
        elif old is None or new is None:
            working = (after if new is None else before).drafted[index]
            size = sum(working.drafts[-1].sizes)
            yield RowDifference(
                row, "works" if new is None else "fails", working.counts[-1], size, new or old or ""
            )


def _of_examples(row: Row, index: int, before: Encoded, after: Encoded) -> RowDifference:
    """Of a row's several examples, the last that differs holds the most. The two may split it differently."""
    old, new = before.by_messages(row, index), after.by_messages(row, index)
    shared = [count for count in new if count in old]
    if differing := [count for count in shared if old[count][1].ids != new[count][1].ids]:
        first, second = old[differing[-1]][0], new[differing[-1]][0]
        kind: Kind = "ids" if before.text_of(first) == after.text_of(second) else "text"
        return RowDifference(row, kind, differing[-1], sum(second.sizes))
    if count := max(old.keys() ^ new.keys(), default=0):
        return RowDifference(row, "text", count, sum((old | new)[count][0].sizes))
    count = [count for count in shared if old[count][1] != new[count][1]][-1]
    masks = (old[count][1].mask, new[count][1].mask)
    return RowDifference(row, "mask", count, sum(new[count][0].sizes), masks=masks)


def prompt_of(row: Row) -> Row | None:
    """The request that a server would have had for the last reply, unless the row is a request itself."""
    messages = row.body.get("messages") if row.body else None
    if not (row.body and isinstance(messages, list) and len(messages) > 1):
        return None
    if not isinstance(messages[-1], dict) or messages[-1].get("role") != "assistant":
        return None
    asking = {"messages": messages[:-1], "add_generation_prompt": True, "continue_final_message": False}
    return Row(row.number, row.body | asking)
