"""Writing an export and telling of it, for `rolecall export` and `rolecall pull`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from rolecall import bundle, exporting, limits
from rolecall.cli.options import print_json
from rolecall.cli.terminal import printable
from rolecall.errors import LossyExportError
from rolecall.files import write_file
from rolecall.formats.export import Target
from rolecall.template import Template
from rolecall.text import read_file

Lossy = Annotated[bool, typer.Option("--lossy", help="Write the export even if it loses something.")]
Weights = Annotated[
    str,
    typer.Option("--weights", metavar="W", help="The hub name, folder or GGUF that the server will load."),
]
Told = dict[str, Any]


def target_of(name: str, weights: str, generation_config: Path | None = None) -> Target:
    """Local weights get their full path, since the command runs from the export's folder."""
    if weights and _exists(path := _expanded(weights)):
        weights = str(path.absolute())
        generation_config = generation_config or own_config(weights)
    return Target(name, weights, read_file(generation_config, limits.SOURCE) if generation_config else None)


def is_gguf(name: str) -> bool:
    """Whether it names a GGUF on this machine."""
    return name.lower().endswith(".gguf") and _exists(_expanded(name))


def own_config(folder: str) -> Path | None:
    path = Path(folder, "generation_config.json")
    return path if _exists(path) else None


def write(template: Template, kind: str, target: Target, out: Path, lossy: bool = False) -> Told:
    """A bundle is the one file `out`, and any other export a folder. Gives what `show` takes."""
    told = {"format": kind, "path": str(out), "digest": template.digest}
    if kind == "bundle":
        template.compile()
        built = bundle.build(template)
        write_file(out, built.to_json())
        return told | {"vectors": len(built.vectors)}
    gguf = Path(target.weights) if is_gguf(target.weights) else None
    export = exporting.build(template, kind, target, gguf)
    with offering_lossy():
        exporting.write(export, out, lossy)
    found = {name: getattr(export, name) for name in ("command", "losses", "notes", "proved")}
    if target.names_relative_path:
        absent = f"There is no `{target.weights}` here. The command runs in `{out}`, so give the full path."
        found["notes"] = (absent, *export.notes)
    return told | {"files": list(export.files)} | found


@contextmanager
def offering_lossy() -> Iterator[None]:
    try:
        yield
    except LossyExportError as error:
        raise LossyExportError(f"{error}\nAdd --lossy to accept that.") from None


def show(told: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print_json({key: value for key, value in told.items() if key != "vectors"})
    else:
        typer.echo(printable("\n".join(_lines(told))))


def _lines(told: Mapping[str, Any]) -> Iterator[str]:
    if "vectors" in told:
        yield f"Wrote {told['path']}: {told['vectors']} test vectors, digest {told['digest']}"
        return
    title = exporting.FORMATS[told["format"]]
    yield f"Wrote {told['path']} for {title}: {told['proved']} probes match, digest {told['digest']}"
    yield from (f"  {name}" for name in told["files"])
    if told["command"]:
        folder = told.get("folder", told["path"])
        yield f"\nRun this {'here' if folder == '.' else f'in the folder {folder}'}:\n  {told['command']}"
    for heading, key in (("Mended", "changes"), ("Losses", "losses"), ("Notes", "notes")):
        yield from _section(heading, told.get(key, ()))


def _section(heading: str, items: Sequence[str]) -> list[str]:
    return [f"\n{heading}:", *(f"- {item}" for item in items)] if items else []


def _expanded(name: str) -> Path:
    """A shell leaves the tilde of `--weights=~/model.gguf` alone."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
