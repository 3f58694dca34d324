"""An export on disk. Its record says which files are its own, so that no other file is ever lost."""

import contextlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from rolecall.errors import ExportError
from rolecall.formats import outputs
from rolecall.formats.export import Export
from rolecall.io.files import explaining, write_file
from rolecall.io.text import parse_json
from rolecall.tokens.snapshot import hash_of

RECORD = "rolecall-export.json"

_Owned = Mapping[str, Collection[str]]


def record(export: Export, kind: str | None = None, digest: str | None = None) -> bytes:
    hashes = {name: hash_of(data) for name, data in export.files.items()}
    told = {"command": export.command, "losses": export.losses, "notes": export.notes}
    return as_json({"format": kind, "digest": digest, **told, "files": hashes})


def as_json(value: object) -> bytes:
    """A lone surrogate in a model's config becomes the escape that it was read from."""
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def check_folder(out: Path) -> _Owned:
    """What can be refused before the export is built. Gives the hashes that the folder's record owns."""
    with explaining(out, ExportError):
        if out.exists() and not out.is_dir():
            raise ExportError(f"{out} is a file. This export needs a folder.")
        outputs.require_writable(out, out, ExportError)
        return _owned(out)


def check(export: Export, out: Path, inputs: outputs.Inputs = ()) -> tuple[dict[str, str], dict[str, str]]:
    """Refuse to lose a file or to change an input. Gives the hashes that are there, and those to write."""
    owned = check_folder(out)
    wanted = {name: hash_of(data) for name, data in export.files.items() if name != RECORD}
    with explaining(out, ExportError):
        found = _found(out, {*wanted, *owned})
        for name in sorted(found | wanted):
            if found.get(name) != wanted.get(name):
                outputs.require_apart(out / name, inputs, ExportError)
    for name, held in sorted(found.items()):
        if held != wanted.get(name) and held not in owned.get(name, ()):
            why = "was edited since it was exported" if name in owned else "is not from an export"
            raise ExportError(f"{out / name} {why}, and would be lost. Move it, or choose another folder.")
    return found, wanted


def write(export: Export, out: Path, inputs: outputs.Inputs = ()) -> None:
    """The record has no digest while files are changing, and owns both the old ones and the new."""
    found, wanted = check(export, out, inputs)
    if found != wanted:
        both = {name: sorted({found.get(name, ""), wanted.get(name, "")} - {""}) for name in found | wanted}
        write_file(out / RECORD, as_json({"digest": None, "files": both}))
    for name in found.keys() - wanted.keys():
        with explaining(out / name, ExportError):
            _remove(out, name)
    for name, data in export.files.items():
        if found.get(name) != wanted.get(name) and name != RECORD:
            write_file(out / name, data, 0o777 if data.startswith(b"#!") else 0o666)
    write_file(out / RECORD, export.files.get(RECORD) or record(export))


def _owned(out: Path) -> _Owned:
    path = out / RECORD
    if not path.exists():
        return {}
    earlier = parse_json(path.read_bytes(), str(path))
    files = earlier.get("files") if isinstance(earlier, dict) else None
    if not isinstance(files, dict):
        raise ExportError(f"{path} is not the record of an export. Choose another folder.")
    return {name: hashes if isinstance(hashes, list) else [hashes] for name, hashes in files.items()}


def _found(out: Path, names: Collection[str]) -> dict[str, str]:
    for name in names:
        parts = PurePosixPath(name).parts
        is_plain = parts and ".." not in parts and name.isprintable()
        is_plain = is_plain and ((out / name).is_file() or not (out / name).exists())
        if not (is_plain and (out / name).parent.resolve().is_relative_to(out.resolve())):
            raise ExportError(f"{name!r:.80} is not a file inside {out}. Choose another folder.")
    return {name: hash_of((out / name).read_bytes()) for name in names if (out / name).exists()}


def _remove(out: Path, name: str) -> None:
    (out / name).unlink()
    for folder in PurePosixPath(name).parents[:-1]:
        with contextlib.suppress(OSError):
            (out / folder).rmdir()
