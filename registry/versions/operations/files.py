"""Storing a model's original files, each once."""

from collections.abc import Mapping

from registry.models import OriginalFile
from rolecall.tokens.snapshot import hash_of


def store_originals(files: Mapping[str, bytes]) -> dict[str, str]:
    """Store a model's files, and give each name's hash."""
    hashes = {name: hash_of(data) for name, data in files.items()}
    # In one order, so that two uploads never wait for each other.
    for name in sorted(files, key=hashes.__getitem__):
        OriginalFile.store(hashes[name], files[name].__bytes__)
    return hashes


def read_originals(hashes: Mapping[str, str]) -> dict[str, bytes]:
    return {name: OriginalFile.read(digest) for name, digest in hashes.items()}
