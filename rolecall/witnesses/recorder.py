"""The operations that ask questions. Each notes its question, and then does what Jinja does."""

import operator
import secrets
from collections.abc import Callable, KeysView, Sized, ValuesView
from functools import partial
from types import BuiltinMethodType, GeneratorType, MethodType
from typing import Any, cast

from jinja2 import pass_context
from jinja2.runtime import Context
from jinja2.sandbox import is_internal_attribute

from rolecall.render import operators
from rolecall.render.methods import call_method
from rolecall.render.sandbox import Sandbox
from rolecall.witnesses.noting import LISTS, NUMBERS, Notes, finite, paths_of
from rolecall.witnesses.questions import Kind, Question

PREFIX = f"ask {secrets.token_hex(8)} "  # A template must not be able to tell that it is being searched.
_EQUALITIES = frozenset({"==", "eq", "equalto", "!=", "ne", "sameas"})
_ORDERS = frozenset({">", "gt", "greaterthan", ">=", "ge", "<", "lt", "lessthan", "<=", "le"})
TESTS = _EQUALITIES | _ORDERS | {"in", "divisibleby", "odd", "even", "upper", "lower"}
# Where each takes the name of a test or a filter.
_NAMING = {"select": 0, "reject": 0, "map": 0, "selectattr": 1, "rejectattr": 1}
# The keyword and the default of the size that each cuts at, and what it lets pass beyond that.
_CUTTING = {"truncate": ("length", 255, 5), "batch": ("linecount", 0, 0), "wordwrap": ("width", 79, 0)}
_LOOKING: dict[str, tuple[str, Kind]] = {"replace": ("old", "contains"), "trim": ("chars", "starts")}
FILTERS = frozenset({*_NAMING, *_CUTTING, *_LOOKING, "min", "max", "unique"})
_FINDING = "count find index partition replace rfind rindex rpartition rsplit split"
_METHODS: dict[str, Kind] = {
    **dict.fromkeys(_FINDING.split(), "contains"),
    **dict.fromkeys(("startswith", "removeprefix", "lstrip", "strip"), "starts"),
    **dict.fromkeys(("endswith", "removesuffix", "rstrip"), "ends"),
}
_HOLDERS = (str, dict, range, KeysView, ValuesView, *LISTS)
_DIVISIONS: dict[str, Any] = {"%": operators.modulo, "//": operator.floordiv, "/": operator.truediv}
_LONGEST_FORMAT = 200
_UNCUT = 10_000_000


class Recorder(Sandbox):
    """A sandbox for a marked tree. Give it new `notes` before each render."""

    def __init__(self) -> None:
        super().__init__()
        self.notes = Notes()
        ways = (self.truth, self.test, self.filter, self.callee, self.item, self.slice, self.division)
        self.filters |= {PREFIX + each.__name__: each for each in ways}
        # Two renders are compared, so chance must not tell them apart.
        self.filters["random"] = self.filters["first"]
        self.globals["lipsum"] = lambda *_, **__: "Lorem ipsum"
        self.globals["strftime_now"] = partial(self._clock, self.globals["strftime_now"])

    def _clock(self, stock: Any, format: str) -> Any:  # noqa: A002
        text = stock(format)
        self.notes.formats.add(str.__str__(format)[:_LONGEST_FORMAT])
        return text

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if attr.startswith("__") or (not attr.startswith("_") and is_internal_attribute(obj, attr)):
            self.notes.refused.append(str.__str__(attr))
        return super().is_safe_attribute(obj, attr, value)

    def truth(self, value: Any, site: int) -> Any:
        if type(value) not in NUMBERS:
            self.notes.answer(Question(site, "branch"), bool(value))
            return value
        sign = (value > 0) - (value < 0)
        given = self.notes.number(Question(site, "number"), sign, value, 0)
        return value if given == sign else given

    def test(self, value: Any, site: int, name: str, *args: Any, **kwargs: Any) -> Any:
        other: Any = next(iter((*args, *kwargs.values())), None)
        if name == "in":
            return self._is_in(site, value, list(other) if isinstance(other, GeneratorType) else other)
        notes, stock = self.notes, cast(Callable[..., Any], self.tests[name])
        answer = stock(value, *args, **kwargs)
        if type(value) in NUMBERS and type(other) in NUMBERS:
            distance = -(-value % other) if name == "divisibleby" else finite(value) - finite(other)
            return notes.number(Question(site, "number"), answer, distance, other)
        if type(value) in NUMBERS and name in ("odd", "even"):
            return notes.number(Question(site, "number"), answer, value % 2, 2)
        if isinstance(value, str) and name in ("upper", "lower"):
            return self._is(site, value, f"is{name}", answer)
        if name in _EQUALITIES:
            if not notes.equality(site, value, other):
                notes.answer(Question(site, "branch"), bool(answer))
            return stock(notes.masked(site, value), notes.masked(site, other))
        if isinstance(value, str) and isinstance(other, str):
            return notes.order(site, value, other, answer)
        return notes.answer(Question(site, "branch"), bool(answer))

    def _is_in(self, site: int, item: Any, holder: Any) -> Any:
        notes = self.notes
        if isinstance(holder, _HOLDERS):
            notes.membership(site, item, holder)
        if type(item) in NUMBERS:
            return notes.forced_number(site, item in holder)
        masked = notes.masked(site, item)
        is_needle = isinstance(item, str) and masked is not item
        return notes.answer(Question(site, "branch"), masked in notes.masked(site, holder) and not is_needle)

    def _is(self, site: int, text: str, name: str, answer: bool) -> Any:
        self.notes.found(question := Question(site, "is", name), paths_of(text), text, answer)
        return self.notes.answer(question, answer)

    @pass_context
    def filter(self, context: Context, value: Any, site: int, name: str, /, *args: Any, **kwargs: Any) -> Any:
        given = list(args)
        if name in _NAMING and len(given) > (place := _NAMING[name]):
            given[place] = self._at_site(site, given[place], name == "map")
        elif name in _CUTTING and isinstance(value, Sized):
            keyword, default, leeway = _CUTTING[name]
            if type(size := given[0] if given else kwargs.get(keyword, default)) is int:
                over = len(value) - size - leeway
                if self.notes.number(Question(site, "slice", "tail"), over > 0, over, size) != (over > 0):
                    given, kwargs = [_UNCUT], {}
        elif name in _LOOKING:
            keyword, kind = _LOOKING[name]
            given = [kwargs.pop(keyword), *given] if keyword in kwargs else given
            if given and isinstance(given[0], str):
                self.notes.texts(site, kind, operators.text_of(value), given[0])
                given[0] = self.notes.masked(site, given[0])
        elif type(value) in LISTS and len(value) == 2 and not (args or kwargs):
            value = self._of_two(site, name, *value)
        return self.call_filter(name, value, given, kwargs, context)

    def _of_two(self, site: int, name: str, left: Any, right: Any) -> list[Any]:
        """Choosing between two values compares them."""
        if name in ("min", "max") and type(left) in NUMBERS and type(right) in NUMBERS:
            is_left = self.notes.number(
                Question(site, "number"), left > right, finite(left) - finite(right), right
            )
            return [left if is_left == (name == "max") else right]
        self.notes.equality(site, left, right)
        return [self.notes.masked(site, each) for each in (left, right)]

    def _at_site(self, site: int, name: Any, is_filter: bool) -> Any:
        """The name of a filter or a test that does the same, and notes its questions under this site."""
        if not isinstance(name, str) or name not in (FILTERS if is_filter else TESTS):
            return name

        @pass_context
        def as_filter(context: Context, value: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self.filter(context, value, site, name, *args, **kwargs)

        self.filters[own := f"{PREFIX}{name} at {site}"] = as_filter
        self.tests[own] = lambda value, *args: self.test(value, site, name, *args)
        return own

    def callee(self, function: Any, site: int) -> Any:
        if type(function) in (BuiltinMethodType, MethodType):
            subject, name = function.__self__, function.__name__
            if isinstance(subject, str) and (name in _METHODS or name.startswith("is")):
                return partial(self._of_text, site, function)
            if isinstance(subject, (dict, *LISTS)) and name in ("get", "count", "index"):
                return partial(self._of_holder, site, subject, name)
        elif function is self.globals["range"]:
            return partial(self._range, site, function)
        return function

    def _of_text(self, site: int, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        subject, name = method.__self__, method.__name__
        if name not in _METHODS:
            return self._is(site, subject, name, method(*args, **kwargs))
        args = (kwargs.pop("sep"), *args) if "sep" in kwargs else args
        for needle in args[0] if args and isinstance(args[0], tuple) else args[:1]:
            if isinstance(needle, str):
                self.notes.texts(site, _METHODS[name], subject, needle)
        method = getattr(self.notes.masked(site, subject), name)
        return call_method(method, (*self.notes.masked(site, args[:1]), *args[1:]), kwargs)

    def _range(self, site: int, stock: Any, *args: Any) -> Any:
        return stock(self.truth(args[0], site)) if len(args) == 1 else stock(*args)

    def _of_holder(self, site: int, holder: Any, name: str, item: Any, /, *args: Any) -> Any:
        self.notes.membership(site, item, holder)
        return getattr(self.notes.masked(site, holder), name)(self.notes.masked(site, item), *args)

    def item(self, holder: Any, site: int, key: Any, how: str) -> Any:
        notes = self.notes
        if isinstance(holder, dict) and (how == "getitem" or not hasattr(dict, key)):
            notes.membership(site, key, holder)
            holder, key = notes.masked(site, holder), notes.masked(site, key)
        elif isinstance(holder, (str, *LISTS)) and type(key) is int:
            room = len(holder) - (key if key >= 0 else -key - 1)
            if not notes.number(Question(site, "slice", "item"), room > 0, room, key) and room > 0:
                key = len(holder)
            elif room > 0 and isinstance(found := holder[key], str) and not paths_of(found):
                # The template's own table, so each entry is another answer.
                return notes.number(Question(site, "number"), found, room, key)
        return getattr(self, how)(holder, key)

    def slice(self, value: Any, site: int, start: Any, stop: Any, step: Any) -> Any:
        whole = value[start:stop:step]
        if step not in (None, 1) or not isinstance(value, (str, *LISTS)):
            return whole
        size = len(value)

        def passes(part: str, distance: int, bound: int) -> Any:
            return self.notes.number(Question(site, "slice", part), distance > 0, distance, bound)

        if start is not None and not passes("head", start + size * (start < 0), start):
            start = None
        if stop is not None and not passes("tail", size * (stop >= 0) - stop, stop):
            stop = None
        return (
            value[:0]
            if start and start > 0 and not passes("rest", size - start, start)
            else value[start:stop]
        )

    def division(self, left: Any, site: int, sign: str, right: Any) -> Any:
        if type(left) not in NUMBERS or type(right) not in NUMBERS or not right:
            return _DIVISIONS[sign](left, right)
        times = self.notes.number(
            Question(site, "number", sign), whole := left // right, finite(left) - finite(right), right
        )
        if times == whole:
            return _DIVISIONS[sign](left, right)
        return left - times * right if sign == "%" else times
