"""`rolecall export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from rolecall import exporting
from rolecall.cli import exported
from rolecall.cli.inputs import is_gguf, open_template
from rolecall.cli.options import AsJson, LoaderName, Lossy, Source, TemplateFile, Weights
from rolecall.cli.remedies import NONE, Remedies, with_remedies
from rolecall.errors import ExportError
from rolecall.formats import export_folder, outputs
from rolecall.formats.export import Target
from rolecall.template import Template
from rolecall.template.fields import PARSER_KINDS
lazy from rolecall.formats.gguf import writing
lazy from rolecall.formats.llama_cpp import mend

_PARSER = "The server's {} parser, in place of the recorded one."


@with_remedies
def export(
    source: Source,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder, or a file for a bundle or a GGUF.")],
    kind: Annotated[
        str, typer.Option("--format", metavar="F", help=f"One of: {', '.join(exporting.FORMATS)}.")
    ] = "bundle",
    lossy: Lossy = False,
    weights: Weights = "",
    name: Annotated[str, typer.Option(metavar="N", help="What the server will call the model.")] = "model",
    tool_parser: Annotated[str | None, typer.Option(metavar="NAME", help=_PARSER.format("tool"))] = None,
    reasoning_parser: Annotated[
        str | None, typer.Option(metavar="NAME", help=_PARSER.format("reasoning"))
    ] = None,
    generation_config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep this generation_config.json's sampling defaults."),
    ] = None,
    gguf: Annotated[
        Path | None,
        typer.Option(metavar="MODEL.gguf", help="For llama-cpp, write a mended copy of this too."),
    ] = None,
    template: TemplateFile = None,
    loader: LoaderName = None,
    remedies: Remedies = NONE,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print the files and every note too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a bundle that loads offline, or a server's own files with the command that starts it."""
    kind = kind.lower()
    exporting.check_format(kind)
    if gguf and kind != "llama-cpp":
        raise ExportError("--gguf goes with --format llama-cpp.")
    inputs = [source, template, generation_config, gguf, *exported.read_of(weights)]

    def load() -> Template:
        return _with_parsers(
            open_template(source, template, loader, remedies), kind, tool_parser, reasoning_parser
        )

    if gguf:
        # No file records what was mended, so nothing is left out.
        exported.show(_mend(load, gguf, out, inputs, name, lossy), as_json, verbose=True)
        return
    to = exported.Destination(kind, out, inputs)
    if not weights and kind in ("llama-cpp", "ollama") and is_gguf(source):
        weights = source
    config = generation_config or (None if weights else exported.own_config(source))
    report = exported.write(load(), to, exported.target_of(name, weights, config), lossy)
    exported.show(report, as_json, verbose)


def _with_parsers(template: Template, kind: str, tool: str | None, reasoning: str | None) -> Template:
    chosen = {key: name for key, name in (("tool", tool), ("reasoning", reasoning)) if name is not None}
    if not chosen:
        return template
    if kind not in PARSER_KINDS:
        raise ExportError(f"A parser belongs to a server. Give --format one of: {', '.join(PARSER_KINDS)}.")
    return template.replace(parsers={**template.parsers, kind: {**template.parsers.get(kind, {}), **chosen}})


def _mend(
    load: Callable[[], Template], gguf: Path, out: Path, inputs: outputs.Inputs, name: str, lossy: bool
) -> exported.Report:
    """`out` is the copy itself if it ends in .gguf. Otherwise the copy joins the export in that folder."""
    is_alone = out.suffix.lower() == ".gguf"
    copy = out if is_alone else out / f"{gguf.stem}.mended.gguf"
    outputs.require_apart(copy, inputs, ExportError)
    writing.output(copy, gguf)
    template = load()
    export = None if is_alone else exporting.build(template, "llama-cpp", Target(name, copy.name))
    if export:
        export_folder.check(export, out, inputs)  # The copy takes minutes.
    with exported.offering_lossy():
        exporting.refuse_losses(export.losses if export else (), lossy)
        mended = mend(template, gguf, copy, lossy)
    if export:
        exporting.write(export, out, lossy, inputs)
    return {
        "format": "llama-cpp",
        "path": str(out),
        "folder": str(copy.parent),
        "digest": template.digest,
        "files": [copy.name, *(export.files if export else ())],
        "command": (export or mended).command,
        "changes": mended.changes,
        "losses": list(dict.fromkeys((*mended.losses, *(export.losses if export else ())))),
        "notes": mended.notes,
        "proved": mended.proved,
    }
