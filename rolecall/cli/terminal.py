"""A command's terminal: safe text, JSON, progress, Ctrl-C, and tokens coloured by origin.

rich is imported where it draws, which a pipe need not wait for.
"""

import json
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TextColumn
lazy from rich.text import Text

from rolecall.io.text import printable
from rolecall.tokens.encoding import Token
from rolecall.tokens.shades import SHADES, spelled_out
lazy from rolecall.tokens.excerpt import kind_of


def echo(text: str, err: bool = False) -> None:
    typer.echo(printable(text), err=err)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def print_result(as_json: bool, value: Any, lines: Iterable[str], err: bool = False) -> None:
    """`value` for a program, or `lines` for a person."""
    echo(json.dumps(value) if as_json else "\n".join(lines), err)


def progress_bar(*more: ProgressColumn) -> Progress:
    """On standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), *more)
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    """`kill` and a job's time limit act as Ctrl-C does, so that no half-written file stays behind."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def has_colour() -> bool:
    if not (sys.stdout.isatty() or os.environ.keys() & {"FORCE_COLOR", "TTY_COMPATIBLE"}):
        return False
    console = Console()
    return console.is_terminal and not console.no_color


def print_text(text: str) -> None:
    """Exactly this text in a pipe or a file, and a safe form of it on a terminal."""
    if sys.stdout.isatty():
        print(printable(text))
    else:
        sys.stdout.buffer.write(text.encode())


def print_tokens(tokens: Iterable[Token]) -> None:
    line, seen = Text(), set()
    for index, token in enumerate(tokens):
        seen.add(kind := kind_of(token))
        line.append(printable(spelled_out(token.text)), shade_of(kind, index))
        line.append("\n" * token.text.count("\n"))
    legend = Text(" ").join(Text(f" {kind} ", shade_of(kind, 0)) for kind in SHADES if kind in seen)
    Console(soft_wrap=True).print(line, legend, sep="\n" if line.plain.endswith("\n") else "\n\n")


def shade_of(kind: str, index: int) -> str:
    fills, ink, emphasis = SHADES[kind]
    return f"{emphasis} {ink} on {fills[index % 2]}".lstrip()
