"""What a model's own files say of its size: how many tokens it reads, and how many it has embeddings for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy from huggingface_hub import try_to_load_from_cache

from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.formats import gguf
from rolecall.formats.model_files import GGUF, ModelFiles
from rolecall.formats.model_settings import CONFIG, TOKENIZER
from rolecall.io.text import read_file
lazy from rolecall.formats import hub

NAMES = (CONFIG, TOKENIZER, GGUF)
"""The only files that are read."""

_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "max_sequence_length")
# transformers writes 10**30 as the length of a tokenizer that has none.
_LARGEST = 10**9


def context_limit(files: Mapping[str, bytes]) -> int | None:
    """The model's own setting comes first, as a tokenizer's often promises more than the weights give."""
    config, header = _config(files), _gguf(files)
    kind = header.get("general.architecture")
    return _first(
        *(config.get(key) for key in _CONTEXT_KEYS),
        header.get(f"{kind.decode(errors='replace')}.context_length") if isinstance(kind, bytes) else None,
        _json(files, TOKENIZER).get("model_max_length"),
    )


def embedding_rows(files: Mapping[str, bytes]) -> int | None:
    """This can be more than the tokenizer has tokens."""
    tokens = _gguf(files).get("tokenizer.ggml.tokens")
    return _first(_config(files).get("vocab_size"), len(tokens) if isinstance(tokens, list) else None)


def context_limit_of(source: str) -> int | None:
    """For a source that `rolecall.load` has read. A bundle or a pulled folder does not say."""
    return context_limit(_files_of(source))


def embedding_rows_of(source: str) -> int | None:
    return embedding_rows(_files_of(source))


def _files_of(source: str) -> Mapping[str, bytes]:
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    try:
        if os.path.isdir(path):  # noqa: PTH112
            return ModelFiles.from_folder(path).files
        if os.path.isfile(path):  # noqa: PTH113
            return {GGUF: gguf.header_of_file(path)} if path.suffix.lower() == ".gguf" else {}
        return _cached_from_hub(source)
    except RolecallError, ValueError:
        return {}


def _cached_from_hub(name: str) -> dict[str, bytes]:
    """Loading the model has put these files in the hub's cache, so nothing is fetched."""
    repo, revision = hub.parse_name(name)
    found = {file: try_to_load_from_cache(repo, file, revision=revision) for file in (CONFIG, TOKENIZER)}
    return {file: read_file(Path(at), limits.TOKENIZER) for file, at in found.items() if isinstance(at, str)}


def _config(files: Mapping[str, bytes]) -> dict[str, Any]:
    """A model that also takes images keeps its language model's settings inside."""
    config = _json(files, CONFIG)
    inner = config.get("text_config")
    return config | inner if isinstance(inner, dict) else config


def _json(files: Mapping[str, bytes], name: str) -> dict[str, Any]:
    try:
        return ModelFiles(files).json(name)
    except RolecallError:
        return {}


def _gguf(files: Mapping[str, bytes]) -> Mapping[str, Any]:
    try:
        return gguf.header.parse_bytes(files.get(GGUF, b""), GGUF).values
    except RolecallError:
        return {}


def _first(*values: Any) -> int | None:
    return next((value for value in values if type(value) is int and 0 < value < _LARGEST), None)
