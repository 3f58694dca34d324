"""The two ways in which transformers builds a tokenizer from a model's files."""

import importlib
import json
import logging
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from rolecall.errors import LoadError
from rolecall.formats.model_files import CONFIGS, VOCABULARIES, ModelFiles
from rolecall.formats.model_settings import UNSAFE_KEY
from rolecall.io.text import read_text
from rolecall.tokens import pipelines, sentencepiece_model
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.snapshot import Loader, Snapshot
from rolecall.tokens.vocabulary import Vocabulary, remember

_PIECES = sentencepiece_model.NAMES
_importing = threading.Lock()
_ADVICE = "TRANSFORMERS_NO_ADVISORY_WARNINGS"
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
    if loader == "file" and "tokenizer.json" not in files.files:
        files = _converted(files)
    if loader == "transformers":
        refuse_remote_code(files)
    with _folder_of(files) as folder, _blaming_the_file(files):
        tokenizer = _from_pretrained(folder, files, loader)
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None:
            raise LoadError(
                f"{type(tokenizer).__name__} is written in Python, and has no tokenizer.json. {_REMEDY}"
            )
        backend.encode_special_tokens = False
        snapshot = Snapshot.of(backend.to_str().encode())
        special_tokens = dict(tokenizer.special_tokens_map)
        remember(snapshot, Vocabulary(backend))
    return Built(snapshot, special_tokens)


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
    with _quiet():
        from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    name = str(config.get("tokenizer_class") or "")
    if not name or tokenizer_class_from_name(name) is None:
        raise LoadError(
            f"This model's tokenizer needs remote code ({name or 'auto_map'}), which Rolecall never runs. "
            + _REMEDY
            + (_SHORTCUT if "tokenizer.json" in files.files else "")
        )


def class_tokenizer(files: ModelFiles) -> Any:
    """What AutoTokenizer makes of configs without a vocabulary, which shows the defaults of their class."""
    with _folder_of(files) as folder, _blaming_the_file(files):
        return _from_pretrained(folder, files, "transformers")


def import_transformers() -> None:
    """For a process that limits its memory afterwards."""
    with _quiet():
        from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast  # noqa: F401


def _from_pretrained(folder: Path, files: ModelFiles, loader: Loader) -> Any:
    with _quiet():
        from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast

        if loader == "file":
            return PreTrainedTokenizerFast.from_pretrained(folder, local_files_only=True)
        try:
            config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        except Exception:
            # The model's own settings need not be ones that this transformers knows.
            config = PreTrainedConfig()
        # transformers picks the class for some models by their name on the hub.
        config._name_or_path = files.provenance.source
        return AutoTokenizer.from_pretrained(
            folder, config=config, local_files_only=True, trust_remote_code=False
        )


@contextmanager
def _folder_of(files: ModelFiles) -> Iterator[Path]:
    """The tokenizer's files as clean UTF-8, which is all that transformers reads."""
    with tempfile.TemporaryDirectory(prefix="rolecall-") as name:
        for file, data in files.files.items():
            if file in CONFIGS:
                config = files.json(file)
                if file != "added_tokens.json":
                    config = {key: value for key, value in config.items() if not UNSAFE_KEY.fullmatch(key)}
                Path(name, file).write_text(json.dumps(config))
            elif file in VOCABULARIES:
                Path(name, file).write_bytes(
                    data if file.endswith(".model") else read_text(data, file).encode()
                )
        yield Path(name)


@contextmanager
def _blaming_the_file(files: ModelFiles) -> Iterator[None]:
    try:
        with tokenizer_errors("The tokenizer's files cannot be loaded"):
            yield
    except LoadError:
        # Parsing these takes time, so they are only looked at once something has failed.
        files.json("vocab.json")
        if "tokenizer.json" in files.files:
            pipeline = json.dumps(files.json("tokenizer.json"))
            with tokenizer_errors("tokenizer.json is not a tokenizer that `tokenizers` can read"):
                Tokenizer.from_str(pipeline)
        raise


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers advises on torch and on model settings, neither of which a tokenizer needs."""
    logger = logging.getLogger("transformers")
    previous = os.environ.get(_ADVICE)
    os.environ[_ADVICE] = "1"
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with _importing:  # It replaces its own module as it loads, and a second thread would get the old one.
            importlib.import_module("transformers.models.auto.tokenization_auto")
        yield
    finally:
        logger.setLevel(level or logging.WARNING)
        if previous is None:
            os.environ.pop(_ADVICE, None)
