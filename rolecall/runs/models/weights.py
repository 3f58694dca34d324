"""Finding a model's weights, and keeping the last that were loaded."""

import os
import threading
from collections.abc import Callable, Hashable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from rolecall.errors import LoadError
from rolecall.runs.models.generator import Generator

_FILES = ["config.json", "model*.safetensors", "model.safetensors.index.json"]

_lock = threading.Lock()
_loaded: dict[Hashable, Generator] = {}


def device() -> str:
    """`cuda` with the card's name, or `cpu`. It is empty without torch."""
    if find_spec("torch") is None:
        return ""
    if version("torch").endswith("+cpu"):
        return "cpu"  # Importing torch takes seconds.
    import torch

    return f"cuda ({torch.cuda.get_device_name()})" if torch.cuda.is_available() else "cpu"


def load_weights(name_or_folder: str | os.PathLike[str], revision: str | None = None) -> Generator:
    """A folder, or a hub name with a revision. They stay in memory until other weights are asked for."""
    folder = _folder(os.fspath(name_or_folder), revision, is_path=not isinstance(name_or_folder, str))
    if folder is None:
        return load_hub_weights(os.fspath(name_or_folder), revision)
    return _load((folder, *_stamps(folder)), lambda: (folder, folder.name))


def load_hub_weights(name: str, revision: str | None = None) -> Generator:
    """For a name from the web, which must never be taken for a folder."""
    from rolecall.formats import hub

    repo, named = hub.parse_name(name)
    if revision and named and named != revision:
        raise LoadError(f"{name} already names a revision, and it is not {revision!r}.")
    wanted = hub.parse_name(f"{repo}@{revision}")[1] if revision else named

    def download() -> tuple[Path, str]:
        folder = hub.download_matching(repo, wanted, _FILES)
        return folder, f"{repo}@{folder.name[:12]}"

    return _load((repo, wanted), download)


def _load(key: Hashable, find: Callable[[], tuple[Path, str]]) -> Generator:
    if not (found := device()):
        raise LoadError(
            "Running weights needs torch, from Rolecall's gpu extra: `pip install '.[gpu]'` in its checkout. "
            "A server needs no extra."
        )
    with _lock:
        if key not in _loaded:
            folder, name = find()
            from rolecall.runs.models import checkpoint, network

            if _loaded:
                _loaded.clear()
                network.release_memory()
            _loaded[key] = checkpoint.load(folder, name, found)
        return _loaded[key]


def _folder(name: str, revision: str | None, is_path: bool) -> Path | None:
    path = os.path.expanduser(name)  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        if revision:
            raise LoadError(f"{name} is a folder, and only a hub name has revisions.")
        return Path(path).resolve()
    if os.path.isfile(path):  # noqa: PTH113
        raise LoadError(f"{name} is a file. Weights are a hub name or a folder, and a GGUF needs a server.")
    if is_path or name.startswith((".", "/", "~")):
        raise LoadError(f"There is no folder {name!r}.")
    return None


def _stamps(folder: Path) -> list[tuple[str, int]]:
    """A fine-tuner saves over the same folder."""
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern) if file.is_file())
    return [(file.name, file.stat().st_mtime_ns) for file in files]
