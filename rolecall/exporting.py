"""A template in each server's own form, and the writing of it."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from rolecall import bundle
from rolecall.errors import ExportError, LossyExportError
from rolecall.formats import export_folder, hf_export
from rolecall.formats.export import Export, Target
from rolecall.formats.export_folder import RECORD
from rolecall.formats.outputs import Inputs
from rolecall.io.text import lone_surrogate
from rolecall.template import Template, parser_choice

FORMATS: Mapping[str, str] = {
    "bundle": "Bundle",
    "hf": "Hugging Face",
    "vllm": "vLLM",
    "sglang": "SGLang",
    "llama-cpp": "llama.cpp",
    "ollama": "Ollama",
    "mlc": "MLC-LLM",
    "fastchat": "FastChat",
}
_MODULES = {"hf": "hf_export", "llama-cpp": "llama_cpp"}


def build(template: Template, format: str, target: Target | None = None, gguf: Path | None = None) -> Export:  # noqa: A002
    """Only `gguf` is ever read from disk: llama.cpp's and Ollama's exports look at its header."""
    target = target or Target()
    check_format(format)
    _check_target(target)
    if format == "bundle":
        template.compile()
        built = bundle.build(template)
        return Export(files={"bundle.json": built.to_json().encode()}, proved=len(built.vectors))
    if not template.sources:
        raise ExportError("This model has no chat template yet. Write one, or start from a layout preset.")
    template.compile()
    module = import_module(f"rolecall.formats.{_MODULES.get(format, format)}")
    more = {"gguf": gguf} if format in ("llama-cpp", "ollama") else {}
    export: Export = module.export(template, target, **more)
    export = hf_export.with_settings_told(export, template)
    faults = parser_choice.faults(template, format)
    export = dataclasses.replace(export, losses=(*faults, *export.losses))
    record = export_folder.record(export, format, template.digest)
    return dataclasses.replace(export, files={**export.files, RECORD: record})


def write(export: Export, out: Path, lossy: bool = False, inputs: Inputs = ()) -> None:
    """Write the files into the folder `out`, in place of an earlier export's. No input is changed."""
    refuse_losses(export.losses, lossy)
    export_folder.write(export, Path(out), inputs)


def refuse_losses(losses: Sequence[str], lossy: bool) -> None:
    if losses and not lossy:
        listed = "".join(f"\n- {loss}" for loss in losses)
        raise LossyExportError(f"This export is lossy, so nothing was written.{listed}")


def check_format(kind: str) -> None:
    if kind not in FORMATS:
        raise ExportError(f"There is no format {kind!r:.40}. Choose one of: {', '.join(FORMATS)}.")


def _check_target(target: Target) -> None:
    for subject, text in (("model's name", target.name), ("name of the weights", target.weights)):
        if lone_surrogate(text) or not text.isprintable() or text.startswith("-"):
            raise ExportError(f"The {subject} must be one line that starts with no hyphen, not {text!r:.60}.")
    if not target.name.strip():
        raise ExportError("The model's name cannot be empty.")
