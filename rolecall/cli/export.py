"""`rolecall export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rolecall import bundle
from rolecall.cli.options import AsJson, LoaderName, Source, TemplateFile, open_template, print_json
from rolecall.text import write_file


def export(
    source: Source,
    out: Annotated[Path, typer.Option(metavar="PATH", help="Where to write.")],
    kind: Annotated[Literal["bundle"], typer.Option("--format", help="What to write.")] = "bundle",
    template: TemplateFile = None,
    loader: LoaderName = None,
    as_json: AsJson = False,
) -> None:
    """Write a bundle that holds its tokenizer, and so loads offline to the same IDs."""
    loaded = open_template(source, template, loader)
    loaded.compile()
    built = bundle.build(loaded)
    write_file(out, built.to_json())
    if as_json:
        print_json({"format": kind, "path": str(out), "digest": built.digest})
    else:
        typer.echo(f"Wrote {out}: {len(built.vectors)} test vectors, digest {built.digest}")
