"""Every error that input can cause.

RolecallError
├── LoadError           a model, folder, file or bundle cannot be read
│   └── HubUnreachableError the hub did not answer
├── FieldError          a field of a template has a value that it cannot take
├── ConversationError   the messages, tools, variables or token IDs are malformed
├── ExportError         a format cannot carry a template
│   └── LossyExportError    it can carry only a part, and that was not asked for
├── ServerError         an inference server did not answer, or answered nonsense
├── BackendError        a tokenizing back end cannot run here, or cannot run this tokenizer
├── LimitError          a stated limit was passed
└── TemplateError       the Jinja source failed
    ├── RefusalError        the template called raise_exception
    └── UnknownOriginError  a control token was built from text that nobody vouches for
"""

from rolecall.origin import with_place


class RolecallError(Exception):
    """Base of every error that input can cause. `line` is the template line at fault, if any."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return f"Template line {self.line}: {self.message}" if self.line else self.message


class LoadError(RolecallError):
    """A model, folder, file or bundle cannot be read."""


class HubUnreachableError(LoadError):
    """The hub did not answer, and the model is not in the local cache."""


class FieldError(RolecallError):
    """A field of a template has a value that it cannot take."""


class ConversationError(RolecallError):
    """The messages, tools, variables or token IDs are malformed."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(with_place(message), line)


class ExportError(RolecallError):
    """A format cannot carry this template at all."""


class LossyExportError(ExportError):
    """A format would lose a part of this template, and that was not asked for."""


class ServerError(RolecallError):
    """An inference server did not answer, refused, or answered nonsense."""


class BackendError(RolecallError):
    """A tokenizing back end cannot run here, or cannot run this tokenizer."""


class LimitError(RolecallError):
    """A stated limit was passed. The message names its setting."""


class TemplateError(RolecallError):
    """The Jinja source failed to compile or to render."""


class RefusalError(TemplateError):
    """The template turned the conversation down with `raise_exception`."""


class UnknownOriginError(TemplateError):
    """A control token was built from text that is neither the template's nor the input's."""


class UnreadWarning(UserWarning):
    """A request has a field that was not read, so its prompt may lack something."""
