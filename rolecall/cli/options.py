"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from rolecall.tokens.snapshot import Loader

Source = Annotated[
    str, typer.Argument(help="A hub name, a model's folder, a GGUF, a pulled folder, or a bundle file.")
]
TemplateFile = Annotated[
    Path | None,
    typer.Option(
        "--template",
        metavar="FILE",
        help="Use this Jinja file, or FastChat, MLC or SGLang JSON, in place of the model's own.",
    ),
]
LoaderName = Annotated[
    Loader | None,
    typer.Option("--loader", help="Read tokenizer.json as published, or as AutoTokenizer rebuilds it."),
]
CaseFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--case", metavar="FILE", help='Run this conversation too. With "ids" in its JSON, it is pinned.'
    ),
]
Ignored = Annotated[list[str] | None, typer.Option("--ignore", metavar="RULE", help="Leave this rule out.")]
Baseline = Annotated[
    str | None, typer.Option("--baseline", metavar="SOURCE", help="Fail only on errors that this one lacks.")
]
ServerModel = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="Needed if the server has several.")
]
ServerKey = Annotated[
    str | None,
    typer.Option("--api-key", metavar="KEY", envvar="ROLECALL_SERVER_KEY", help="The server's key."),
]
Lossy = Annotated[bool, typer.Option("--lossy", help="Write the export even if it loses something.")]
Weights = Annotated[
    str, typer.Option(metavar="W", help="The hub name, folder or GGUF that the server will load.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
