"""`rolecall decode`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from rolecall import limits
from rolecall.cli import terminal
from rolecall.cli.inputs import open_template, read_input
from rolecall.cli.options import AsJson, LoaderName, Source
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.template.padding import Inspected, inspect_rows
from rolecall.tokens.decoding import ControlMode
from rolecall.tokens.logged_ids import read_rows

DOUBLED = "These IDs start with BOS twice. Encode a rendered prompt with add_special_tokens=False."


@with_remedies
def decode(
    source: Source,
    ids: Annotated[
        list[str],
        typer.Argument(
            help="Token IDs, in any form that a log has, or a file of them. - reads standard input."
        ),
    ],
    control: Annotated[ControlMode, typer.Option(help="What to do with control tokens.")] = "show",
    loader: LoaderName = None,
    remedies: Remedies = NONE,
    as_json: AsJson = False,
) -> None:
    """Turn token IDs back into text. Each row of a batch comes under a heading, or in JSON under "rows"."""
    logged = read_rows(_text_of(ids))
    template = open_template(source, loader=loader, remedies=remedies)
    rows = inspect_rows(template, logged)
    texts = [template.decode(row.encoding.ids, control) for row in rows]
    if as_json:
        described = list(map(_as_json, rows, texts, strict=True))
        terminal.print_json({"rows": described} if len(rows) > 1 else described[0])
        return
    if len(rows) > 1:
        texts = [f"{row.title}\n{text}\n" for row, text in zip(rows, texts, strict=True)]
    terminal.print_text("\n".join(texts))
    for row in rows:
        for remark in [DOUBLED] * row.doubled_bos + row.remarks:
            typer.echo(f"{row.title}: {remark}" if len(rows) > 1 else remark, err=True)


def _as_json(row: Inspected, text: str) -> dict[str, Any]:
    tokens = [{"id": token.id, "text": token.text, "control": token.control} for token in row.encoding.tokens]
    found = {"doubled_bos": row.doubled_bos, "remarks": row.remarks}
    return {"text": text, "ids": row.encoding.ids, "tokens": tokens, **found}


def _text_of(arguments: list[str]) -> str:
    first = arguments[0]
    names_a_file = first == "-" or (not first.isdecimal() and os.path.isfile(first))  # noqa: PTH113
    if names_a_file and len(arguments) == 1:
        return read_input(Path(first), limits.CONVERSATION)
    return " ".join(arguments)
