"""The two ways in which transformers builds a tokenizer from a model's files. Results are cached."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib.metadata import distributions
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from rolecall.errors import LoadError
from rolecall.formats import tokenizer_file, transformers_calls
from rolecall.formats.model_files import CONFIGS, VOCABULARIES, ModelFiles
from rolecall.io import cache, torchless
from rolecall.io.text import read_text
from rolecall.tokens import pipelines, sentencepiece_model
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.snapshot import Loader, Snapshot, hash_of
from rolecall.tokens.vocabulary import Vocabulary, remember

_PIECES = sentencepiece_model.NAMES
_KIND = "built"  # Not "tokenizers", whose copies must never be evicted: servers start from them in an outage.
_LIBRARIES = ("rolecall", "transformers", "tokenizers", "sentencepiece", "protobuf", "tiktoken")
_REMEDY = (
    "On a machine where you trust that code, convert the tokenizer to a tokenizer.json, "
    "remove auto_map from tokenizer_config.json, and import those files."
)
_SHORTCUT = " If you know its own tokenizer.json to be faithful, choose the loader `file` instead."


class Built(NamedTuple):
    snapshot: Snapshot
    special_tokens: Mapping[str, str]


def default(files: ModelFiles) -> Loader:
    """`file` wherever the model publishes its tokenizer as one file."""
    return "transformers" if files.files.keys().isdisjoint(("tokenizer.json", *_PIECES)) else "file"


def build(files: ModelFiles, loader: Loader) -> Built:
    # transformers picks the class for some models by their name, and a SentencePiece model needs its class.
    is_plain = loader == "file" and "tokenizer.json" in files.files
    question = [loader, "" if is_plain else files.provenance.source]
    special_tokens, _, data = _kept(files, question, partial(_build, files, loader)).partition(b"\n")
    return Built(Snapshot.of(data), json.loads(special_tokens))


def _build(files: ModelFiles, loader: Loader) -> bytes:
    if loader == "transformers":
        refuse_remote_code(files)
    else:
        files = files if "tokenizer.json" in files.files else _converted(files)
        with suppress(LoadError), tokenizer_errors("This is left to transformers"):
            text = read_text(files.files["tokenizer.json"], "tokenizer.json")
            return _frozen(*tokenizer_file.read(text, transformers_calls.safe_configs(files)))
    return torchless.call(_by_transformers, files, loader)


def _by_transformers(files: ModelFiles, loader: Loader) -> bytes:
    tokenizer = transformers_calls.tokenizer_of(files, loader)
    with transformers_calls.blaming_the_file(files):
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None:
            raise LoadError(
                f"{type(tokenizer).__name__} is written in Python, and has no tokenizer.json. {_REMEDY}"
            )
        backend.encode_special_tokens = False
        return _frozen(backend, tokenizer.special_tokens_map)


def _frozen(tokenizer: Tokenizer, special_tokens: Mapping[str, str]) -> bytes:
    """A line with the special tokens, and then the snapshot."""
    data = tokenizer.to_str().encode()
    remember(Snapshot.of(data), Vocabulary(tokenizer))
    return json.dumps(special_tokens).encode() + b"\n" + data


def _converted(files: ModelFiles) -> ModelFiles:
    """These files, with the SentencePiece model as a tokenizer.json."""
    name = next((name for name in _PIECES if name in files.files), None)
    if name is None:
        raise LoadError("The loader `file` needs a tokenizer.json, and this model has none.")
    model = sentencepiece_model.Model(files.files[name], name)
    pipeline, config = model.pipeline(), files.json("tokenizer_config.json")
    pipeline["added_tokens"] += _added_by_class(files, len(model.texts))
    ids = {text: index for index, text in enumerate(model.texts)}
    pipeline["post_processor"] = pipelines.surrounding(
        *(
            {text: ids[text]} if config.get(f"add_{key}") and (text := model.special_tokens.get(key)) else {}
            for key in ("bos_token", "eos_token")
        )
    )
    written = {"tokenizer.json": pipeline, "tokenizer_config.json": model.special_tokens | config}
    kept = {file: data for file, data in files.files.items() if file not in VOCABULARIES}
    return ModelFiles(kept | {file: json.dumps(value).encode() for file, value in written.items()})


def _added_by_class(files: ModelFiles, pieces: int) -> list[dict[str, Any]]:
    """Tokens past the last piece, some of which only the tokenizer's class knows, as T5's `<extra_id_0>`."""
    if not (files.json("tokenizer_config.json").get("tokenizer_class") or files.json("config.json")):
        return []
    try:
        added = json.loads(build(files, "transformers").snapshot.read())["added_tokens"]
    except LoadError:
        return []
    return [token for token in added if token["id"] >= pieces]


def refuse_remote_code(files: ModelFiles) -> None:
    config = files.json("tokenizer_config.json")
    auto_map = config.get("auto_map")
    if not (auto_map.get("AutoTokenizer") if isinstance(auto_map, dict) else auto_map):
        return
    name = str(config.get("tokenizer_class") or "")
    ask = partial(torchless.call, transformers_calls.has_class, name)
    if not (name and _kept(ModelFiles({}), ["class", name], lambda: b"known" if ask() else b"")):
        raise LoadError(
            f"This model's tokenizer needs remote code ({name or 'auto_map'}), which Rolecall never runs. "
            + _REMEDY
            + (_SHORTCUT if "tokenizer.json" in files.files else "")
        )


def class_settings(files: ModelFiles, names: tuple[str, ...]) -> dict[str, Any]:
    """These attributes of what AutoTokenizer makes of configs without a vocabulary: its class's defaults."""
    ask = partial(torchless.call, _class_settings, files, names)
    found: dict[str, Any] = json.loads(_kept(files, ["settings", *names], ask))
    return found


def _class_settings(files: ModelFiles, names: tuple[str, ...]) -> bytes:
    try:
        tokenizer = transformers_calls.tokenizer_of(files, "transformers")
    except LoadError:
        return b"{}"  # The plain class needs a vocabulary, and so does one that is written in Python.
    return json.dumps({name: getattr(tokenizer, name) for name in names}).encode()


def _kept(files: ModelFiles, question: list[str], answer: Callable[[], bytes]) -> bytes:
    """The answer to a question about the files that a tokenizer is built from."""
    read = [(name, hash_of(files.files[name])) for name in (*CONFIGS, *VOCABULARIES) if name in files.files]
    return cache.kept(_KIND, [*_builders(), *question, *chain(*read)], answer)


@lru_cache(maxsize=1)
def _builders() -> list[str]:
    """The libraries' versions, and our own code, which changes between releases too."""
    modules = (sys.modules[__name__], tokenizer_file, transformers_calls, sentencepiece_model, pipelines)
    # A library's version is in its metadata, which is quicker to read than to parse.
    found = (each for name in _LIBRARIES for each in distributions(name=name))
    versions = (hash_of((each.read_text("METADATA") or each.version).encode()) for each in found)
    return [*versions, *(hash_of(Path(str(module.__file__)).read_bytes()) for module in modules)]
