"""Tokenizers by hash: from a local cache, or else from the registry."""

import contextlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rolecall.client.remote import RegistryError, Remote
from rolecall.errors import LoadError
from rolecall.io import cache
from rolecall.tokens.snapshot import Loader, Snapshot, hash_of


def snapshots(hashes: Mapping[Loader, str], remote: Remote | None = None) -> dict[Loader, Snapshot]:
    return {loader: Snapshot(digest, partial(read, digest, remote)) for loader, digest in hashes.items()}


def read(digest: str, remote: Remote | None = None) -> bytes:
    """Without a `remote`, the registry is the one that the environment names."""
    folder = cache.location()
    if (data := kept(digest, folder)) is not None:
        return data
    try:
        with contextlib.nullcontext(remote) if remote else Remote() as registry:
            data = fetch(digest, registry)
    except RegistryError as error:
        raise LoadError(
            f"The tokenizer {digest[:19]} is not in the cache at {folder}, and cannot be fetched. {error}"
        ) from None
    cache.write(path_of(digest, folder), data)
    return data


def path_of(digest: str, folder: Path) -> Path:
    return folder / "tokenizers" / f"{digest.removeprefix('sha256:')}.json"


def kept(digest: str, folder: Path) -> bytes | None:
    """None if the cache lacks this tokenizer, or its copy is damaged."""
    data = cache.read(path_of(digest, folder))
    return data if data is not None and hash_of(data) == digest else None


def fetch(digest: str, remote: Remote) -> bytes:
    data = remote.download(f"/tokenizers/{digest}").body
    if hash_of(data) != digest:
        raise RegistryError(f"The tokenizer that {remote.url} sent does not have that hash.")
    return data
