"""The settings in a model's configs that no version decides, such as its padding side. Exports keep them."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.formats.model_files import GGUF, ModelFiles
from rolecall.io.text import read_file

TOKENIZER, GENERATION, CONFIG = "tokenizer_config.json", "generation_config.json", "config.json"
_TOKEN_MAP = "special_tokens_map.json"
FILES = (TOKENIZER, GENERATION, CONFIG, _TOKEN_MAP)
"""The only files that are read."""

Settings = Mapping[str, str]
"""Each config's name, and its settings as JSON text, which every format can hold exactly."""

UNSAFE_KEY = re.compile(
    r".*(_files?|_path|_dir)|auto_map|init_inputs|merges|vocab|trust_remote_code|chat_template"
)
"""Keys by which a config could make transformers read another path or run code."""

# They travel in every bundle. Real ones take a few kB.
_MOST_CHARACTERS = 500_000


def read(files: Mapping[str, bytes]) -> Settings | None:
    """None if they are not at hand, as in a GGUF, whose conversion has dropped them."""
    if not files or GGUF in files:
        return None
    model = ModelFiles(files)
    try:
        found = {TOKENIZER: _tokenizer(model), CONFIG: _naming_the_class(model.json(CONFIG))}
        found |= {GENERATION: model.json(GENERATION)} if GENERATION in files else {}
    except RolecallError:
        return None
    texts = {name: json.dumps(values) for name, values in found.items()}
    return texts if sum(map(len, texts.values())) <= _MOST_CHARACTERS else None


def of_folder(folder: Path) -> Settings | None:
    """A model's folder, of which nothing else is read."""
    paths = [path for name in FILES if os.path.isfile(path := folder / name)]  # noqa: PTH113
    files = {path.name: read_file(path, limits.TOKENIZER) for path in paths}
    return read(files) if TOKENIZER in files else None


def values(settings: Settings | None, name: str) -> dict[str, Any]:
    """A bundle or a pulled folder can hold any text here, so paths and code are left out again."""
    found = ModelFiles(
        {file: text.encode(errors="backslashreplace") for file, text in (settings or {}).items()}
    ).json(name)
    return _kept(found) if name == TOKENIZER else _naming_the_class(found) if name == CONFIG else found


def model_type(settings: Settings | None) -> str:
    """Empty if it is unknown."""
    kind = values(settings, CONFIG).get("model_type")
    return kind if isinstance(kind, str) else ""


def _tokenizer(model: ModelFiles) -> dict[str, Any]:
    """As in transformers, special_tokens_map.json counts only for a config that lists no added tokens."""
    config = model.json(TOKENIZER)
    named = {} if "added_tokens_decoder" in config else model.json(_TOKEN_MAP)
    listed = {
        key: named[key] for key in ("additional_special_tokens", "extra_special_tokens") if key in named
    }
    return _kept(listed | config)


def _kept(config: Mapping[str, Any]) -> dict[str, Any]:
    """The version holds the template and the added tokens itself."""
    return {
        key: value
        for key, value in config.items()
        if key != "added_tokens_decoder" and not UNSAFE_KEY.fullmatch(key)
    }


def _naming_the_class(config: Mapping[str, Any]) -> dict[str, Any]:
    """A tokenizer's class has defaults of its own, and these keys choose the class."""
    return {key: config[key] for key in ("model_type", "tokenizer_class") if key in config}
