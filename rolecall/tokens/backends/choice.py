"""Which back end a template gets."""

import threading
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from rolecall.errors import BackendError, LoadError
from rolecall.tokens.backends import fast
from rolecall.tokens.backends.gpu import BySize, Cuda
from rolecall.tokens.backends.interface import Backend
from rolecall.tokens.backends.proven import Proven
from rolecall.tokens.backends.reference import Reference
from rolecall.tokens.cuda import device
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.snapshot import Snapshot, hash_of
from rolecall.tokens.vocabulary import Vocabulary

if TYPE_CHECKING:
    from rolecall.template import Template

Choice = Literal["auto", "cpu", "cuda"]


class _Kept:
    """One lock per tokenizer, so that a slow proof is done once and holds up no other."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.cpu: Backend | None = None
        self.gpu: Backend | None = None


_lock = threading.Lock()
# A snapshot has one vocabulary, so the bound on those is the bound on these.
_kept: WeakKeyDictionary[Vocabulary, _Kept] = WeakKeyDictionary()


def choose(template: Template, choice: Choice = "auto") -> Backend:
    """The fastest back end that is known to give this template's IDs, for one run."""
    if choice == "cuda":
        return _on_gpu(template.vocabulary, device.gpu())
    cpu = on_cpu(template.vocabulary, template.snapshot)
    return cpu if choice == "cpu" else BySize(cpu, partial(_on_any_gpu, template.vocabulary))


def on_cpu(vocabulary: Vocabulary, snapshot: Snapshot) -> Backend:
    with (kept := _kept_for(vocabulary)).lock:
        kept.cpu = kept.cpu or _load(vocabulary, snapshot)
        return kept.cpu


def _kept_for(vocabulary: Vocabulary) -> _Kept:
    with _lock:
        return _kept.setdefault(vocabulary, _Kept())


def _on_any_gpu(vocabulary: Vocabulary) -> Backend | None:
    try:
        found = device.gpu()
    except BackendError:
        return None
    return _on_gpu(vocabulary, found)


def _on_gpu(vocabulary: Vocabulary, gpu: device.Device) -> Backend:
    """One that failed in an earlier run is tried afresh, since a device can run out of memory for a while."""
    with (kept := _kept_for(vocabulary)).lock:
        if kept.gpu is None or kept.gpu.name != Cuda.name:
            try:
                with tokenizer_errors("The GPU failed to load this tokenizer"):
                    kept.gpu = Proven(Cuda(vocabulary.tokenizer, gpu), vocabulary)
            except LoadError as error:
                raise BackendError(f"{error.message.rstrip('.')}.") from None
        if kept.gpu.name != Cuda.name:
            raise BackendError(f"The GPU cannot be trusted with this tokenizer: {kept.gpu.notes[-1]}")
        return kept.gpu


def _load(vocabulary: Vocabulary, snapshot: Snapshot) -> Backend:
    reference = Reference(vocabulary.tokenizer)
    if find_spec("fastokens") is None:
        return reference.noting("fastokens is not installed. It speeds up most tokenizers.")
    data = snapshot.read()
    try:
        identity = (snapshot.hash, version("fastokens"), hash_of(Path(fast.__file__).read_bytes()))
        return Proven(fast.Fast(data, vocabulary, reference), vocabulary, identity)
    except (LoadError, ImportError) as error:
        return reference.noting(f"{str(error).rstrip('.')}.")
