"""Batches of similar length, halved whenever memory runs out."""

from collections.abc import Callable, Sequence

from rolecall.runs.models.generator import OpenReply, Pace, Reference

# CUDA's allocator, its libraries, and the CPU's allocator, which raises a plain RuntimeError.
_OUT_OF_MEMORY = ("out of memory", "alloc_failed", "can't allocate memory", "not enough memory", "bad_alloc")


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY)


def in_batches[Item: (OpenReply, Reference)](
    items: Sequence[Item], pace: Pace, run: Callable[[list[Item]], None], release: Callable[[], None]
) -> None:
    """The longest go first, so that a batch too large shows at once. What is written by then is kept."""
    waiting = sorted(items, key=lambda item: -len(item.whole))
    while waiting := [item for item in waiting if not item.done]:
        batch = waiting[: pace.batch_size]
        if _fits(run, batch):
            continue
        release()
        if len(batch) > 1:
            pace.batch_size = len(batch) // 2
        else:
            batch[0].error = f"Memory ran out on this prompt alone, at {len(batch[0].whole):,} tokens."


def _fits[Item: (OpenReply, Reference)](run: Callable[[list[Item]], None], batch: list[Item]) -> bool:
    """The retry is left to the caller, since the error's traceback keeps the batch's tensors alive."""
    try:
        run(batch)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        return False
    return True
