"""The files of a model that decide its tokens, from a folder, an upload or the hub."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rolecall import limits
from rolecall.errors import LoadError
from rolecall.formats import gguf
from rolecall.io.text import parse_json
from rolecall.template.provenance import Provenance

CONFIGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
VOCABULARIES = ("tokenizer.json", "vocab.json", "merges.txt", "vocab.txt", "tokenizer.model", "spiece.model")
MLC_CONFIG = "mlc-chat-config.json"
GGUF = "model.gguf"
"""A GGUF's header. `canonical_name` never gives it, since a file of that name holds weights too."""
NAMES = (
    MLC_CONFIG,
    *VOCABULARIES,
    *CONFIGS,
    "generation_config.json",
    "processor_config.json",
    "chat_template.jinja",
    "chat_template.json",
)
NAMED_TEMPLATES = "additional_chat_templates"
SETTINGS = "rolecall.toml"
"""A folder with this file was written by `rolecall pull`, and is not read as a model's."""

_NAMED = re.compile(rf"(?:^|/){NAMED_TEMPLATES}/(\w[^/\0]*)\.jinja$", re.IGNORECASE)
_MISTRALS = re.compile(r"tekken\.json|tokenizer\.model\.v\d\w*", re.IGNORECASE)


def canonical_name(path: str) -> str | None:
    """The name under which this file counts, whatever its folder and letter case. None if it does not."""
    path = path.replace("\\", "/")
    if named := _NAMED.search(path):
        return f"{NAMED_TEMPLATES}/{named[1]}.jinja"
    name = path.rpartition("/")[2].lower()
    return name if name in NAMES else None


def refuse_mistrals_own(paths: Collection[str]) -> None:
    """Its control tokens and its chat format are in mistral-common's code, and in no file."""
    names = [re.split(r"[/\\]", path)[-1] for path in paths]
    is_readable = any(name.lower() in VOCABULARIES or name.lower().endswith(".gguf") for name in names)
    if not is_readable and (own := next(filter(_MISTRALS.fullmatch, names), None)):
        raise LoadError(
            f"{own} is Mistral's own tokenizer format, which Rolecall does not read. "
            "Give a copy of the model that has a tokenizer.json, or its GGUF."
        )


@dataclass(frozen=True)
class ModelFiles:
    """The original bytes of each file, by canonical name. Weights are never among them."""

    files: Mapping[str, bytes] = field(repr=False)
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def collect(cls, named: Iterable[tuple[str, bytes]], provenance: Provenance | None = None) -> ModelFiles:
        """Keep the files that count. A subfolder's copy, such as a checkpoint's, gives way to the top one."""
        files: dict[str, bytes] = {}
        ordered = sorted(named, key=lambda file: len(re.findall(r"[/\\]", file[0])))
        refuse_mistrals_own([path for path, _ in ordered])
        for path, data in ordered:
            if name := GGUF if path == GGUF else canonical_name(path):
                files.setdefault(name, data)
        limits.TOKENIZER.check(sum(map(len, files.values())))
        return cls(files, provenance or Provenance())

    @classmethod
    def from_folder(cls, folder: Path) -> ModelFiles:
        try:
            top = sorted(folder.iterdir())
            inner = [
                path for sub in top if sub.name.lower() == NAMED_TEMPLATES for path in sorted(sub.glob("*"))
            ]
            paths = {path.relative_to(folder).as_posix(): path for path in top + inner if path.is_file()}
            refuse_mistrals_own(paths)
            paths = {name: path for name, path in paths.items() if canonical_name(name)}
            limits.TOKENIZER.check(sum(path.stat().st_size for path in paths.values()))
            named = [(name, path.read_bytes()) for name, path in paths.items()]
        except OSError as error:
            raise LoadError(f"{error.filename} cannot be read: {error.strerror}.") from None
        if not any(canonical_name(name) in VOCABULARIES for name in paths):
            named = _gguf_among(top) or named
        return cls.collect(named, Provenance(folder.resolve().name))

    def json(self, name: str) -> dict[str, Any]:
        """A JSON file's object, which is empty if there is no such file."""
        data = self.files.get(name)
        if data is None:
            return {}
        if data.startswith(b"version https://git-lfs"):
            raise LoadError(f"{name} is a Git LFS pointer. Run `git lfs pull` to get the file itself.")
        value = parse_json(data, name)
        if not isinstance(value, dict):
            raise LoadError(f"{name} must hold a JSON object.")
        return value


def ggufs_among(paths: list[Path]) -> list[Path]:
    """Only the first part of a split GGUF has the tokenizer, and a projector has none."""
    ggufs = [path for path in paths if path.suffix.lower() == ".gguf" and path.is_file()]
    return [path for path in ggufs if not re.search(r"mmproj|-(?!00001)\d{5}-of-\d{5}\.", path.name.lower())]


def _gguf_among(paths: list[Path]) -> list[tuple[str, bytes]]:
    ggufs = ggufs_among(paths)
    if len(ggufs) > 1:
        raise LoadError(
            f"{ggufs[0].parent} holds {len(ggufs)} GGUF files. Give one, such as {ggufs[0].name}."
        )
    return [(GGUF, gguf.header_of_file(path)) for path in ggufs]
