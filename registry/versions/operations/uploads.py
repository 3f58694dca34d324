"""The files of a request to import, from the page or the API."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, cast

from django.core.files.uploadedfile import UploadedFile

from registry.base.errors import OperationError
from registry.versions.operations import import_names
from registry.versions.operations.template_files import TemplateFile
from rolecall import limits
from rolecall.formats import model_files
from rolecall.formats.gguf import header
from rolecall.formats.model_files import GGUF


def read(uploads: Sequence[UploadedFile[Any]], paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """The files that matter, and of a GGUF only its header. Nothing is read until it is asked for.

    Django drops the folders from a file's name, so each path is sent beside it, as a mere name.
    """
    named = list(zip(_names(uploads, paths), uploads, strict=True))
    ggufs = [file for name, file in named if name.lower().endswith(".gguf")]
    if len(ggufs) > 1:
        raise OperationError("Send one GGUF. Of a split one, send the first part.")
    wanted = [(name, file) for name, file in named if model_files.canonical_name(name) and file not in ggufs]
    limits.TOKENIZER.check(sum(file.size or 0 for _, file in wanted))
    yield from ((name, file.read()) for name, file in wanted)
    yield from ((GGUF, _header_of(file)) for file in ggufs)


def source(uploads: Sequence[UploadedFile[Any]], paths: Sequence[str]) -> str:
    return import_names.source_of(_names(uploads, paths))


def _names(uploads: Sequence[UploadedFile[Any]], paths: Sequence[str]) -> Sequence[str]:
    return paths if len(paths) == len(uploads) else [upload.name or "" for upload in uploads]


def template_file(upload: UploadedFile[Any] | None) -> TemplateFile | None:
    return None if upload is None else TemplateFile.received(upload.name or "", upload)


def _header_of(upload: UploadedFile[Any]) -> bytes:
    end = header.parse(cast(BinaryIO, upload.file), upload.name or GGUF).end
    upload.seek(0)
    return bytes(upload.read(end))
