"""Writing an export and reporting it, for `rolecall export` and `rolecall pull`."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rolecall import bundle, exporting, limits
from rolecall.cli.findings import section
from rolecall.cli.inputs import exists, expanded, is_gguf
from rolecall.cli.terminal import print_result
from rolecall.errors import ExportError, LossyExportError
from rolecall.formats import export_folder, model_settings
from rolecall.formats.export import Step, Target, steps_among
from rolecall.formats.outputs import Inputs, Output, is_stdout
from rolecall.io.text import read_file
from rolecall.io.wording import counted
from rolecall.template import Template

Report = dict[str, Any]


class Destination:
    """A bundle's `file`, or else the folder `path`. Making one checks it, so make it before any long work."""

    def __init__(self, kind: str, path: Path, inputs: Inputs) -> None:
        self.kind, self.path, self.inputs = kind, path, inputs
        self.file = Output(path, bundle.KIND, inputs, ExportError) if kind == "bundle" else None
        if self.file is None:
            export_folder.check_folder(path)


def target_of(name: str, weights: str, generation_config: Path | None = None) -> Target:
    """Local weights get their full path, since the command runs from the export's folder."""
    if weights and exists(weights):
        weights = str(expanded(weights).absolute())
        generation_config = generation_config or own_config(weights)
    return Target(name, weights, read_file(generation_config, limits.SOURCE) if generation_config else None)


def read_of(weights: str) -> Inputs:
    """What an export reads of the weights. It may add files to their folder."""
    if is_gguf(weights):
        return [weights]
    return [expanded(weights) / name for name in model_settings.FILES] if weights else []


def own_config(folder: str) -> Path | None:
    path = expanded(folder) / "generation_config.json"
    return path if exists(path) else None


def write(
    template: Template, to: Destination, target: Target, lossy: bool = False, version: int | None = None
) -> Report:
    """Returns the report for `show`. With a registry's `version`, a bundle records it and the name."""
    kind, out = to.kind, to.path
    report = {"format": kind, "path": str(out), "digest": template.digest}
    if to.file:
        template.compile()
        built = bundle.build(template, target.name if version else "", version)
        to.file.write(built.to_json())
        return report | {"vectors": len(built.vectors)}
    if template.model_settings is None and target.weights:
        settings = model_settings.of_folder(Path(target.weights))
        template = dataclasses.replace(template, model_settings=settings)
    gguf = Path(target.weights) if is_gguf(target.weights) else None
    export = exporting.build(template, kind, target, gguf)
    with offering_lossy():
        exporting.write(export, out, lossy, to.inputs)
    found = {name: getattr(export, name) for name in ("command", "losses", "notes", "proved")}
    if target.names_relative_path:
        absent = Step(
            f"There is no `{target.weights}` here. The command runs in `{out}`, so give the full path."
        )
        found["notes"] = (absent, *export.notes)
    return report | {"files": list(export.files)} | found


@contextmanager
def offering_lossy() -> Iterator[None]:
    try:
        yield
    except LossyExportError as error:
        raise LossyExportError(f"{error}\nAdd --lossy to accept that.") from None


def show(report: Mapping[str, Any], as_json: bool = False, verbose: bool = False) -> None:
    """Where standard output got the bundle itself, this goes to standard error."""
    shown = {key: value for key, value in report.items() if key != "vectors"}
    shown |= {"steps": steps_among(report["notes"])} if "notes" in report else {}
    print_result(as_json, shown, _lines(report, verbose), err=is_stdout(Path(report["path"])))


def _lines(report: Mapping[str, Any], verbose: bool) -> Iterator[str]:
    if "version" in report:
        yield f"Pulled v{report['version']} of {report['name']}."
    if "vectors" in report:
        yield f"Wrote {report['path']}: {report['vectors']} test vectors, digest {report['digest']}"
        return
    title, steps = exporting.FORMATS[report["format"]], steps_among(report["notes"])
    remarks = [note for note in report["notes"] if note not in steps]
    yield f"Wrote {report['path']} for {title}: {report['proved']} probes match, digest {report['digest']}"
    yield from section("\nLosses:", report["losses"], "- ")
    yield from section("\nTo do:", steps, "- ")
    if report["command"]:
        folder = report.get("folder", report["path"])
        yield f"\nRun this {'here' if folder == '.' else f'in the folder {folder}'}:\n  {report['command']}"
    if verbose:
        yield from section("\nFiles:", report["files"])
        yield from section("\nMended:", report.get("changes", ()), "- ")
        yield from section("\nNotes:", remarks, "- ")
    elif remarks:
        yield f"\nSee {Path(report['path'], export_folder.RECORD)} for {counted(len(remarks), 'more note')}."
