"""`namespace()`, whose values are its own attributes, so that compiled code can reach them directly."""

from typing import Any

from jinja2.exceptions import SecurityError
from jinja2.utils import Namespace


class TemplateNamespace(Namespace):
    """It holds no underscored names, which could stand in for Python's own hooks."""

    __getattribute__ = object.__getattribute__

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        self.__dict__.update(*args, **kwargs)
        for name in self.__dict__:
            _check(name)

    def __setitem__(self, name: str, value: Any) -> None:
        _check(name)
        self.__dict__[name] = value

    def __repr__(self) -> str:
        return f"<Namespace {self.__dict__!r}>"


def _check(name: object) -> None:
    if isinstance(name, str) and name[:1] == "_":
        raise SecurityError(f"a namespace cannot hold {name!r}, which starts with an underscore")
