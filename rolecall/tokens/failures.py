"""Failures of the `tokenizers` library, as our own errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from rolecall.errors import LimitError, LoadError, RolecallError


class NoMemoryError(LimitError):
    """Not a LoadError, which would pass for a loader that this model cannot have."""


def is_failure(error: BaseException) -> bool:
    """A panic in Rust is not an Exception."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


@contextmanager
def tokenizer_errors(subject: str) -> Iterator[None]:
    """`tokenizers` reports a bad file as a bare Exception, or as a Rust panic."""
    try:
        yield
    except RolecallError:
        raise
    except MemoryError as error:
        raise NoMemoryError(f"{subject}: {str(error) or 'there is too little memory.'}") from None
    except BaseException as error:
        if not is_failure(error):
            raise
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error).strip().split("\n")[0]
        raise LoadError(f"{subject}: {detail[:300]}") from error
