"""`namespace()`, whose values are its own attributes, so that compiled code can reach them directly."""

from typing import Any

from jinja2.exceptions import SecurityError
from jinja2.utils import Namespace


class TemplateNamespace(Namespace):
    """It holds no underscored names, which could stand in for Python's own hooks."""

    __getattribute__ = object.__getattribute__

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(name, str) and name[:1] == "_":
            raise SecurityError(f"a namespace cannot hold {name!r}, which starts with an underscore")
        self.__dict__[name] = value

    def __repr__(self) -> str:
        return f"<Namespace {self.__dict__!r}>"
