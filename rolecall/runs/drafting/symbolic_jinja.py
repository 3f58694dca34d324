"""Jinja on symbols. It only ever runs a row that the sandbox has already rendered within its limits."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial, wraps
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rolecall.errors import RefusalError
from rolecall.render import render_limits
from rolecall.render.json_text import plain_tojson
from rolecall.render.syntax import DIALECT
from rolecall.runs.drafting import symbols
from rolecall.runs.drafting.symbols import Missing, Symbol, Unplannable

_Function = Callable[..., Any]

# Steps are repeated outside the sandbox, so these are all linear in what they are given.
_METHODS = {
    "endswith",
    "find",
    "lower",
    "lstrip",
    "rsplit",
    "rstrip",
    "split",
    "startswith",
    "strip",
    "upper",
}
_ENDS = {"strip": (str.lstrip, str.rstrip), "lstrip": (str.lstrip,), "rstrip": (str.rstrip,)}
_VIEWS = {"items", "keys", "values"}
_FILTERS = {"count", "dictsort", "length", "lower", "safe", "string", "tojson", "trim", "upper"}
_OVER_ITEMS = {"list", "map", "reject", "rejectattr", "reverse", "select", "selectattr"}
# A symbol's type is a step's answer already.
_OF_TYPE = {"defined", "iterable", "mapping", "none", "number", "sequence", "string", "undefined"}


def render(source: str, variables: Mapping[str, Any]) -> str | Symbol:
    template = _compiled(source)
    return symbols.concat(template.root_render_func(template.new_context(dict(variables))))


@lru_cache(maxsize=16)
def _compiled(source: str) -> jinja2.Template:
    template = _environment().from_string(source)
    template.root_render_func.__globals__.update(
        str=symbols.text_of, str_join=lambda values: symbols.concat(map(symbols.text_of, values))
    )
    return template


@cache
def _environment() -> jinja2.Environment:
    environment = _Environment(optimized=False, **DIALECT)
    filters: dict[str, Any] = {**environment.filters, "tojson": plain_tojson}
    environment.filters = {name: _filter(name, original) for name, original in filters.items()}
    tests: dict[str, Any] = environment.tests
    environment.tests = {name: _test(name, original) for name, original in tests.items()}
    environment.globals.update(
        raise_exception=_raise_exception,
        strftime_now=lambda form: render_limits.current.get().now.strftime(form),
    )
    return environment


class _Environment(ImmutableSandboxedEnvironment):
    concat = staticmethod(symbols.concat)  # type: ignore[assignment]

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is not Symbol:
            return super().getattr(obj, attribute)
        if not hasattr(obj.value, attribute):
            return self.getitem(obj, attribute)
        if attribute == "get":
            return partial(_get, obj)
        if attribute in _ENDS and obj.parts:
            return partial(symbols.stripped, obj, _ENDS[attribute])
        if attribute == "replace":
            return partial(_unreplaced, obj)
        if attribute in _VIEWS or attribute in _METHODS:
            return partial(obj.derive, _method(obj.value.__class__, attribute))
        raise Unplannable

    def getitem(self, obj: Any, argument: Any) -> Any:
        if type(obj) is not Symbol and type(argument) is not Symbol:
            return super().getitem(obj, argument)
        if type(obj) is not Symbol:
            return obj[argument]
        if type(found := obj.item(argument)) is not Missing:
            return found
        if type(argument) is Symbol or (isinstance(argument, str) and hasattr(obj.value, argument)):
            raise Unplannable
        return self.undefined(name=argument)


def _get(mapping: Symbol, key: Any, default: Any = None) -> Any:
    return default if type(found := mapping.item(key)) is Missing else found


def _unreplaced(text: Symbol, old: object, *_: object) -> Symbol:
    """Only where there is nothing to replace, since that would write the template's text into input."""
    if type(text.value) is not str or type(old) is not str or old in text:
        raise Unplannable
    return text


def _joined(items: Any, separator: Any = "") -> str | Symbol:
    texts = [symbols.text_of(each) for item in items for each in (separator, item)]
    return symbols.concat(texts[1:])


@cache
def _method(kind: type, name: str) -> _Function:
    method: _Function = getattr(kind, name)
    return (lambda value: list(method(value))) if name in _VIEWS else method


def _filter(name: str, original: _Function) -> _Function:
    skipped = int(hasattr(original, "jinja_pass_arg"))

    @wraps(original)
    def apply(*args: Any, **kwargs: Any) -> Any:
        if name == "join" and len(args) <= 3 and not kwargs and not args[0].autoescape:
            return _joined(*args[1:])
        if name in ("d", "default") or Symbol not in map(type, (*args, *kwargs.values())):
            return original(*args, **kwargs)
        subject, *rest = args[skipped:]
        if name in _OVER_ITEMS:
            return original(*args[:skipped], list(subject), *rest, **kwargs)
        if type(subject) is not Symbol:
            raise Unplannable
        return _filtered(name, _with_keywords(original, tuple(kwargs.items())), subject, rest)

    return apply


def _filtered(name: str, function: _Function, subject: Symbol, rest: list[Any]) -> Any:
    kind, is_plain = type(subject.value), not isinstance(function, partial)
    if name in ("first", "last") and kind is list:
        return subject[0 if name == "first" else -1]
    if name == "items" and kind is dict:
        return iter(subject.derive(_method(dict, "items")))
    if name == "trim" and subject.parts and is_plain:
        return symbols.stripped(subject, _ENDS["strip"], *rest)
    if name == "replace":
        return _unreplaced(subject, *rest)
    if name in _FILTERS:
        return subject.derive(function, *rest)
    raise Unplannable


def _test(name: str, original: _Function) -> _Function:
    @wraps(original)
    def apply(*args: Any, **kwargs: Any) -> Any:
        found = [each for each in args if type(each) is Symbol]
        if not found:
            return original(*args, **kwargs)
        if kwargs:
            raise Unplannable
        return original(found[0].value) if name in _OF_TYPE else found[0].trace.ask(original, *args)

    return apply


@lru_cache(maxsize=256)
def _with_keywords(function: _Function, keywords: tuple[tuple[str, Any], ...]) -> _Function:
    return partial(function, **dict(keywords)) if keywords else function


def _raise_exception(_: object) -> None:
    raise RefusalError("The template turned the conversation down.")
