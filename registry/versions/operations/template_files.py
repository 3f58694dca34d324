"""A template file that an import puts on a tokenizer: Jinja, or FastChat's, MLC's or SGLang's JSON.

It is kept with a version's original files, so that a check of upstream can put it on a new revision too.
"""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import IO, NamedTuple

import rolecall
from registry.base import validation
from registry.base.errors import OperationError
from registry.versions.operations import files
from rolecall import limits
from rolecall.formats import template_files
from rolecall.io.text import read_text

_FOLDER = "template_file/"


class TemplateFile(NamedTuple):
    name: str
    data: bytes

    @staticmethod
    def most_bytes() -> int:
        return int(limits.SOURCE.value) * template_files.SLACK

    @classmethod
    def received(cls, name: str, stream: IO[bytes]) -> TemplateFile:
        name = (
            validation.line(PureWindowsPath(name).name, "The template file's name", 255)
            or "The template file"
        )
        data = stream.read(cls.most_bytes() + 1)
        if data.startswith(b"GGUF"):
            raise OperationError(f"{name} is a GGUF, not a template file. Import it as a model's file.")
        limits.SOURCE.check(len(data) / template_files.SLACK)
        if not read_text(data, name).strip():
            raise OperationError(f"{name} is empty.")
        return cls(name, data)

    @classmethod
    def among(cls, hashes: Mapping[str, str]) -> TemplateFile | None:
        kept = {path: digest for path, digest in hashes.items() if path.startswith(_FOLDER)}
        found = (cls(path.removeprefix(_FOLDER), data) for path, data in files.read_originals(kept).items())
        return next(found, None)

    def on(self, base: rolecall.Template) -> rolecall.Template:
        return template_files.apply(base, self.data, self.name)


def store(file: TemplateFile | None) -> dict[str, str]:
    return files.store_originals({_FOLDER + file.name: file.data}) if file else {}


def without(hashes: Mapping[str, str]) -> dict[str, str]:
    """The model's own files."""
    return {path: digest for path, digest in hashes.items() if not path.startswith(_FOLDER)}
