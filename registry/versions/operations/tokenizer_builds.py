"""Making a new tokenizer in a child process that has limits on memory and time.

A few kB of tokenizer.json can stand for gigabytes, and `tokenizers` aborts its process when memory runs out.
So the site loads and stores only what such a child has built, loaded and tried.
"""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from registry.base import render_throttle
from rolecall import limits, loading, vocabulary
from rolecall.errors import LoadError
from rolecall.formats import transformers_calls
from rolecall.formats.model_files import GGUF, ModelFiles
from rolecall.io import processes
from rolecall.render import isolation
from rolecall.template import Template
from rolecall.tokens import growth
from rolecall.tokens.failures import NoMemoryError, tokenizer_errors
from rolecall.tokens.snapshot import Loader, Snapshot
from rolecall.tokens.vocabulary import vocabulary_of

_SAMPLE = "".join(map(chr, range(1, 256))) + " Hello, world.\n\n  12345 naïve 日本語 🙂"
_CRASH = "The tokenizer crashed the process that built it"
# Two builds at most, since each may use the whole memory limit.
_slots = threading.Semaphore(2)


def read(files: ModelFiles, loader: Loader | None = None) -> Template:
    return _built(partial(loading.read_files, files, loader), needs_transformers=GGUF not in files.files)


def edit(template: Template, changes: Mapping[str, Any]) -> Template:
    """`changes` are the keywords of `vocabulary.edit`."""
    return _built(partial(vocabulary.edit, _whole(template), **changes))


def _built(build: Callable[[], Template], needs_transformers: bool = False) -> Template:
    """Like a render, it stays in this process unless that has enabled isolation, as the site's all do."""
    if not isolation.is_enabled():
        return _tried(build)
    render_throttle.take_slot()
    call, time = processes.call_of(_tried, (build,)), limits.TOKENIZER_TIME
    with (
        _slots,
        processes.limit_errors(time, limits.TOKENIZER_MEMORY, _CRASH),
        processes.single_call(call, partial(_prepare, needs_transformers)) as child,
    ):
        try:
            template: Template = child.result(time.value)
        except NoMemoryError:
            raise MemoryError from None
    return template


def _prepare(needs_transformers: bool) -> None:
    """Neither the libraries nor a thread for each core may count against the limit."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    os.environ["RUST_BACKTRACE"] = "0"  # Printing one takes memory, when there is none left.
    if needs_transformers:
        transformers_calls.import_now()
    processes.limit_memory(limits.TOKENIZER_MEMORY)


def _tried(build: Callable[[], Template]) -> Template:
    template = _whole(build())
    for snapshot in set(template.snapshots.values()):
        tokenizer = vocabulary_of(snapshot).tokenizer
        growth.check(tokenizer)
        # Only the cost matters here. A text that it cannot encode is for the checks to report.
        with contextlib.suppress(LoadError), tokenizer_errors("The tokenizer cannot encode"):
            tokenizer.decode(tokenizer.encode(_SAMPLE).ids)
    return template


def _whole(template: Template) -> Template:
    """With every loader's tokenizer as bytes, so that nothing is left to build or to read later."""
    distinct = {snapshot: Snapshot.of(snapshot.read()) for snapshot in set(template.snapshots.values())}
    snapshots = {loader: distinct[snapshot] for loader, snapshot in template.snapshots.items()}
    return dataclasses.replace(template, snapshots=snapshots)
