"""All that is asked of transformers about a tokenizer. `rolecall.io.torchless` runs it."""

import json
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from rolecall.errors import LoadError
from rolecall.formats.model_files import CONFIGS, VOCABULARIES, ModelFiles
from rolecall.formats.model_settings import UNSAFE_KEY
from rolecall.io.text import read_text
from rolecall.io.torchless import NO_ADVICE, hide_torch, import_transformers
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.snapshot import Loader


def import_now() -> None:
    """For a process of our own that limits its memory afterwards, and so must do the work itself."""
    hide_torch()
    with _quiet():
        from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast  # noqa: F401


def has_class(name: str) -> bool:
    with _quiet():
        from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

        return tokenizer_class_from_name(name) is not None


def safe_configs(files: ModelFiles) -> dict[str, dict[str, Any]]:
    return {
        file: {
            key: value
            for key, value in files.json(file).items()
            if file == "added_tokens.json" or not UNSAFE_KEY.fullmatch(key)
        }
        for file in CONFIGS
        if file in files.files
    }


def tokenizer_of(files: ModelFiles, loader: Loader) -> Any:
    with _folder_of(files) as folder, blaming_the_file(files), _quiet():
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
        for file, config in safe_configs(files).items():
            Path(name, file).write_text(json.dumps(config))
        for file, data in files.files.items():
            if file in VOCABULARIES:
                Path(name, file).write_bytes(
                    data if file.endswith(".model") else read_text(data, file).encode()
                )
        yield Path(name)


@contextmanager
def blaming_the_file(files: ModelFiles) -> Iterator[None]:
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
    previous = os.environ.get(NO_ADVICE)
    os.environ[NO_ADVICE] = "1"
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        import_transformers("models.auto.tokenization_auto")
        yield
    finally:
        logger.setLevel(level or logging.WARNING)
        if previous is None:
            os.environ.pop(NO_ADVICE, None)
