"""Where a command may write: never over one of its inputs, nor over a file of another kind."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

lazy from huggingface_hub import constants

from rolecall.errors import RolecallError
from rolecall.formats.model_files import NAMED_TEMPLATES, SETTINGS, canonical_name
from rolecall.io.files import explaining, replacing

Inputs = Sequence[str | os.PathLike[str] | None]
"""What a command reads: files, and folders that it loads as a source. A hub name or None is neither."""

_STDOUT = 1


class Kind(NamedTuple):
    """`name` completes "it is not …", and `holds` says whether a file is one. Only some can go to a pipe."""

    name: str
    holds: Callable[[Path], bool]
    streams: bool = False


@dataclass(frozen=True)
class Output:
    """A file that the user named. Making one checks it, so make it before any long work.

    A link stays, and the file that it leads to is replaced. `mode` is that of a new file, less the umask.
    """

    path: Path
    kind: Kind
    inputs: Inputs = ()
    error: type[RolecallError] = RolecallError
    mode: int = 0o666

    def __post_init__(self) -> None:
        self._check()

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The file takes its name only if the block ends well. A pipe or a terminal is written to at once."""
        self._check()
        with explaining(self.path, self.error):
            if is_stdout(self.path):
                # Opening it by name would empty a file that the shell appends to.
                with os.fdopen(os.dup(_STDOUT), "wb") as stream:
                    yield stream
            elif _is_stream(self.path):
                with self.path.open("wb") as stream:
                    yield stream
            else:
                with replacing(_real(self.path), self.mode) as file:
                    yield file
                    self._check()  # Another program may have taken the name during a long run.

    def write(self, text: str) -> None:
        with self.open() as file:
            file.write(text.encode())

    def _check(self) -> None:
        path = self.path
        with explaining(path, self.error):
            require_apart(path, self.inputs, self.error)
            if self.kind.streams and _is_stream(path):
                return
            if str(path) == "-" or _is_stream(path) or (path.exists() and not path.is_file()):
                raise self.error(f"{path} is not a file. Name the file to write.")
            require_writable(_real(path).parent, path, self.error)
            if path.exists() and path.stat().st_size and not self._is_of_its_kind():
                raise self.error(
                    f"{path} exists and is not {self.kind.name}, so it is left alone. Choose another name."
                )

    def _is_of_its_kind(self) -> bool:
        try:
            return self.kind.holds(self.path)
        except RolecallError, ValueError:
            return False


def require_apart(path: Path, inputs: Inputs, error: type[RolecallError]) -> None:
    """A new file counts too, if a source's folder would load it: it would change that source."""
    for given in filter(None, inputs):
        source = Path(os.path.expanduser(given))  # noqa: PTH111
        if os.path.isdir(source):  # noqa: PTH112
            if _is_loaded_from(source, path):
                raise error(f"{path} would change {given}, which this command reads. Choose another name.")
        elif os.path.exists(source) and is_same(source, path):  # noqa: PTH110
            raise error(f"{path} is {given}, which this command reads. Choose another name.")


def require_writable(folder: Path, named: Path, error: type[RolecallError]) -> None:
    """`folder` need not exist yet. `named` is the output as the user wrote it."""
    folder = _real(folder)
    if _is_in_hub_cache(folder) or _is_in_hub_cache(_real(named.parent)):
        raise error(f"{named} is in the hub's cache, which models are read from. Choose another name.")
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not nearest.is_dir():
        raise error(f"{named} cannot be written: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise error(f"{named} cannot be written: there is no permission to write in {nearest}.")


def is_same(one: Path, other: Path) -> bool:
    """Through any link or spelling, and whether or not it exists yet."""
    try:
        return one.samefile(other)
    except OSError:
        return _real(one) == _real(other)


def is_stdout(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(_STDOUT))
    except OSError:
        return False


def _is_in_hub_cache(folder: Path) -> bool:
    """Only a repository's folder counts, such as `models--org--name`: the cache may share a disk's root."""
    cache = _real(Path(constants.HF_HUB_CACHE))
    return any(each.parent == cache and "--" in each.name for each in (folder, *folder.parents))


def _is_stream(path: Path) -> bool:
    mode = path.stat().st_mode if path.exists() else 0
    return stat.S_ISFIFO(mode) or stat.S_ISCHR(mode) or is_stdout(path)


def _is_loaded_from(source: Path, path: Path) -> bool:
    # An export for vLLM or SGLang loads as a source too, and keeps its tokenizer in a folder of that name.
    tops = [source, source / "tokenizer"] if (source / "rolecall-export.json").exists() else [source]
    names = {path.name, _real(path).name}
    for folder in (*tops, *(top / NAMED_TEMPLATES for top in tops)):
        for file in (*folder.glob("*"), *(folder / name for name in names)):
            counts = canonical_name(f"{folder.name}/{file.name}") or file.name.lower() == SETTINGS
            if counts and is_same(file, path):
                return True
    return False


def _real(path: Path) -> Path:
    """Unlike `resolve`, this does not raise for links that form a loop."""
    return Path(os.path.realpath(path))
