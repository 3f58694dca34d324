"""The files of a local run, and how an earlier run's are recognized."""

import json
import os
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from rolecall.errors import FieldError, LoadError
from rolecall.formats.outputs import Inputs, Kind, Output, is_same
from rolecall.runs.datasets.listing import Listed
from rolecall.runs.datasets.settings import Format
from rolecall.runs.methods import COLUMNS

_FORMATS: dict[str, Format] = {".parquet": "parquet", ".jsonl": "jsonl"}
_LONGEST_LINE = 2**28


def format_of(out: Path) -> Format:
    if out.suffix.lower() not in _FORMATS:
        raise FieldError(f"The output's name must end in .parquet or .jsonl, and {out} does not.")
    return _FORMATS[out.suffix.lower()]


def outputs(out: Path | None, flagged: Path | None, inputs: Inputs) -> tuple[Output | None, Output | None]:
    """Where the examples and the flagged rows go."""
    if flagged and flagged.suffix.lower() != ".jsonl":
        raise FieldError(f"Flagged rows are written as JSONL, so give {flagged} a name that ends in .jsonl.")
    if out and flagged and is_same(out, flagged):
        raise FieldError(f"{flagged} is the output. Give another name for the flagged rows.")
    holds = _holds_columns if out and format_of(out) == "parquet" else partial(_holds_keys, COLUMNS.values())
    examples = Kind("a file of examples from Rolecall", holds)
    listing = Kind("a list of flagged rows", partial(_holds_keys, [Listed._fields]))
    return (
        Output(out, examples, inputs) if out else None,
        Output(flagged, listing, inputs) if flagged else None,
    )


def opened(path: Path) -> BinaryIO:
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        raise LoadError(f"{path} is a folder or a pipe. Give one file.")
    try:
        return path.open("rb")
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}.") from None


def _holds_keys(kinds: Collection[tuple[str, ...]], path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(_LONGEST_LINE)
    starts = tuple(f'{{"{keys[0]}":'.encode() for keys in kinds)
    return line.startswith(starts) and tuple(json.loads(line)) in kinds


def _holds_columns(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            return tuple(pq.read_schema(file).names) in COLUMNS.values()
        except pa.ArrowException, OSError:
            return False
