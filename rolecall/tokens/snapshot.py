"""A tokenizer's pipeline, frozen as bytes so that no library upgrade changes its IDs."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from rolecall.errors import LoadError

Loader = Literal["file", "transformers"]
LOADERS: tuple[Loader, ...] = ("file", "transformers")


def hash_of(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Snapshot:
    """A `tokenizer.json`, addressed by its hash. `read` is only called when it is not yet loaded."""

    hash: str
    read: Callable[[], bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, data: bytes) -> Snapshot:
        return cls(hash_of(data), _Stored(data))


@dataclass(frozen=True)
class _Stored:
    """Unlike a lambda, this lets a template be pickled for a worker process."""

    data: bytes

    def __call__(self) -> bytes:
        return self.data


class LazySnapshots(Mapping[Loader, Snapshot]):
    """One snapshot per loader, each built when it is first asked for, as that takes seconds."""

    def __init__(self, build: Callable[[Loader], Snapshot], built: Mapping[Loader, Snapshot]) -> None:
        self._build = build
        self._built = dict(built)

    def __getitem__(self, loader: Loader) -> Snapshot:
        if loader not in LOADERS:
            raise KeyError(loader)
        if loader not in self._built:
            self._built[loader] = self._build(loader)
        return self._built[loader]

    def __iter__(self) -> Iterator[Loader]:
        return (loader for loader in LOADERS if loader in self)

    def __contains__(self, loader: object) -> bool:
        try:
            return super().__contains__(loader)
        except LoadError:
            return False

    def __len__(self) -> int:
        return sum(1 for _ in self)
