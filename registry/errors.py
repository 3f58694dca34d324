"""What an operation can refuse, beside the library's own errors."""

from rolecall.errors import RolecallError


class OperationError(RolecallError):
    """The registry cannot do what was asked. The message says why."""


class UnchangedError(OperationError):
    """A save would repeat its parent."""


class NameTakenError(OperationError):
    """Another template has this name."""
