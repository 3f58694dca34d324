"""All that is asked of transformers about a tokenizer, in a way that does not import torch."""

import importlib.util
import json
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tokenizers import Tokenizer

from rolecall.errors import LimitError, LoadError, RolecallError
from rolecall.formats.model_files import CONFIGS, VOCABULARIES, ModelFiles
from rolecall.formats.model_settings import UNSAFE_KEY
from rolecall.io.text import read_text
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.snapshot import Loader

_Result = TypeVar("_Result")
_importing = threading.Lock()
_ADVICE = "TRANSFORMERS_NO_ADVISORY_WARNINGS"
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as calls; calls.answer()"


def call(function: Callable[..., _Result], *args: Any) -> _Result:
    """Runs a function that uses transformers, in a child if that would bring torch into this process.

    Hiding torch here would leave the program with a transformers that runs no models. The child is not
    multiprocessing's, which would run the program's main script again.
    """
    if "torch" in sys.modules or importlib.util.find_spec("torch") is None:
        return function(*args)
    command = [sys.executable, "-c", _CHILD, *map(str, sys.path)]
    done = subprocess.run(command, input=pickle.dumps((function, args)), capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LimitError(f"The process that ran transformers ended with status {done.returncode}. {said}")
    result: _Result | RolecallError = pickle.loads(done.stdout)
    if isinstance(result, RolecallError):
        raise result
    return result


def answer() -> None:
    """The child's side of `call`."""
    with os.fdopen(os.dup(1), "wb") as parent:
        os.dup2(2, 1)  # `tokenizers` prints its warnings.
        hide_torch()
        function, args = pickle.load(sys.stdin.buffer)
        try:
            pickle.dump(function(*args), parent)
        except RolecallError as error:
            pickle.dump(error, parent)
    os._exit(0)  # Freeing a vocabulary takes a while.


def hide_torch() -> None:
    """Only for a process of our own that runs no model."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]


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
