"""The models that a source of `rolecall import` names on this machine, and their files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rolecall.errors import LoadError
from rolecall.formats import gguf, model_files
from rolecall.formats.model_files import GGUF, ModelFiles

_DEEPEST = 4  # Enough for the hub's cache.
_OF_A_MODEL = {*model_files.VOCABULARIES, "tokenizer_config.json", "tekken.json"}


class Model(NamedTuple):
    """`within` is the folder of models that it was found in."""

    source: str
    within: str = ""

    def files(self) -> dict[str, bytes] | None:
        """Each by a path that starts at the source's own name. None for a hub name."""
        source, path = self.source, _path(self.source)
        # These two answer False for a name that no file could have, where Path's own raise.
        if source and os.path.isdir(path):  # noqa: PTH112
            files = ModelFiles.from_folder(path).files
            if not files:
                raise LoadError(f"{source} holds no tokenizer and no GGUF.")
            if GGUF in files:
                return {self._shown(model_files.ggufs_among(sorted(path.iterdir()))[0]): files[GGUF]}
            return {f"{self._shown(path)}/{name}": data for name, data in files.items()}
        if os.path.isfile(path):  # noqa: PTH113
            if path.suffix.lower() == ".gguf":
                return {self._shown(path): gguf.header_of_file(path)}
            raise LoadError(
                f"{source} is not a GGUF. Give a model's folder, and a template file with --template."
            )
        if source.startswith((".", "/", "~")) or source.lower().endswith((".gguf", ".json", ".jinja")):
            raise LoadError(f"There is no file or folder {source!r}.")
        return None

    def _shown(self, path: Path) -> str:
        # Links are not followed, since the hub's cache names their targets by hash.
        whole, top = (Path(os.path.abspath(each)) for each in (path, _path(self.within or self.source)))  # noqa: PTH100
        if top.parent.name == "snapshots":
            top = top.parent.parent
        return whole.relative_to(top.parent).as_posix().encode(errors="replace").decode()


def models_of(source: str, is_named: bool = False) -> list[Model]:
    """The models in a folder of them. Any other source is one, as is a named folder with one GGUF."""
    path = _path(source)
    found = list(_below(path, _DEEPEST)) if source and os.path.isdir(path) else []  # noqa: PTH112
    own = [each for each in found if each.parent == path and each.is_file()]
    is_one = found in ([], [path]) or (len(own) == 1 and (is_named or own == found))
    return [Model(source)] if is_one else [Model(str(each), source) for each in found]


def _below(folder: Path, depth: int) -> Iterator[Path]:
    """A model's own tokenizer stands for its checkpoints, and for the GGUFs that were made of it."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        inner = [entry for entry in entries if entry.is_dir()]
    except OSError:
        yield folder  # Reading it says why.
        return
    if any(entry.name.lower() in _OF_A_MODEL for entry in entries):
        yield folder
        return
    yield from model_files.ggufs_among(entries)
    for each in inner if depth else ():
        yield from _below(each, depth - 1)


def _path(source: str) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111
