"""`rolecall decode`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rolecall import limits
from rolecall.cli import terminal
from rolecall.cli.options import AsJson, LoaderName, Source, open_template, print_json, read_input
from rolecall.text import parse_ids
from rolecall.tokens.decoding import ControlMode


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
    as_json: AsJson = False,
) -> None:
    """Turn token IDs back into text."""
    numbers = parse_ids(_text_of(ids))
    template = open_template(source, loader=loader)
    text, encoding = template.decode(numbers, control), template.inspect_ids(numbers)
    if as_json:
        tokens = [{"id": token.id, "text": token.text, "control": token.control} for token in encoding.tokens]
        print_json({"text": text, "ids": numbers, "tokens": tokens, "doubled_bos": encoding.doubled_bos})
        return
    terminal.print_text(text)
    if encoding.doubled_bos:
        typer.echo(
            "These IDs start with BOS twice. Encode a rendered prompt with add_special_tokens=False.",
            err=True,
        )


def _text_of(arguments: list[str]) -> str:
    first = arguments[0]
    names_a_file = first == "-" or (not first.isdecimal() and os.path.isfile(first))  # noqa: PTH113
    return (
        read_input(Path(first), limits.CONVERSATION)
        if names_a_file and len(arguments) == 1
        else " ".join(arguments)
    )
