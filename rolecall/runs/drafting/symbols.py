"""Stand-ins for a row's values, which record all that a template asks about them.

A symbol is no `str` or `dict`, so nothing can look into it unseen. Each question is answered from the real
value and noted as a step. Another row that gives the same answers takes the same way through the template.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

from rolecall.render.inputs import step as path_step

MOST_STEPS = 4000


class Unplannable(BaseException):
    """The template did what steps cannot repeat. Jinja swallows some Exceptions, so this is none."""


class Slot(NamedTuple):
    """The result of an earlier step. Slot 0 is the conversation."""

    number: int


class Step(NamedTuple):
    """Its answer is its result if that is a bool or it is `exact`, and otherwise the result's type."""

    function: Callable[..., Any]
    operands: tuple[Any, ...]
    exact: bool


class Missing:
    """The result of looking up what is not there."""


class Trace:
    def __init__(self, root: object) -> None:
        self.root = Symbol(self, root, "", Slot(0))
        self.steps: list[tuple[Step, object]] = []
        self.values = [root]
        self._slots: dict[Hashable, Slot] = {}

    def ask(self, function: Callable[..., Any], *given: Any, exact: bool = False, path: str = "") -> Any:
        """A plain answer where there is one, and otherwise a symbol for the result."""
        step = Step(function, tuple(each.slot if type(each) is Symbol else each for each in given), exact)
        try:
            key = (step, *map(type, step.operands))
            if key not in self._slots:
                result = function(*(each.value if type(each) is Symbol else each for each in given))
                self._slots[key] = Slot(len(self.values))
                self.values.append(result)
                self.steps.append((step, result if exact or type(result) is bool else type(result)))
        except Exception:
            raise Unplannable from None
        if len(self.steps) > MOST_STEPS:
            raise Unplannable
        slot = self._slots[key]
        value = self.values[slot.number]
        is_plain = exact or value is None or type(value) in (bool, Missing)
        return value if is_plain else Symbol(self, value, path, slot)


def _refuse(*_: object) -> NoReturn:
    raise Unplannable


def _of_numbers(function: Callable[[Any, Any], Any]) -> Callable[[Symbol, Any], Any]:
    def ask(self: Symbol, other: Any) -> Any:
        return self.derive(function, other) if type(self.value) in (int, float) else _refuse()

    return ask


class Symbol:
    """`path` is the input that it comes from. Text that is put together has none, and has `parts`."""

    __slots__ = ("_slot", "parts", "path", "trace", "value")

    def __init__(
        self, trace: Trace, value: Any, path: str, slot: Slot | None, parts: tuple[str | Symbol, ...] = ()
    ) -> None:
        self.trace, self.value, self.path, self._slot, self.parts = trace, value, path, slot, parts

    @property
    def slot(self) -> Slot:
        if self._slot is None:
            self._slot = self.trace.ask(_join, *self.parts).slot
        return self._slot

    @property
    def spells_a_number(self) -> bool:
        slot, trace = self.slot, self.trace
        while type(slot) is Slot and slot.number and isinstance(trace.values[slot.number], str):
            slot = trace.steps[slot.number - 1][0].operands[0]
        return type(slot) is Slot and type(trace.values[slot.number]) in (int, float)

    def derive(self, function: Callable[..., Any], *others: Any) -> Any:
        result = self.trace.ask(function, self, *others, path=self.path)
        # Text that was put together keeps its parts if this leaves it as it is.
        is_text = type(result) is Symbol and type(result.value) is str
        return self if self.parts and is_text and result == self else result

    def item(self, key: Any) -> Any:
        """The item, or a `Missing`."""
        plain = key.value if type(key) is Symbol else key
        is_listed = self.path.endswith(("tool_calls", "tools")) or self._is_parts()
        # A path would name the wrong item, and the account of losses goes by paths.
        if is_listed and (type(key) is slice or (type(plain) is int and plain < 0)):
            raise Unplannable
        if type(key) is slice:
            return self.derive(_sliced, key.start, key.stop, key.step)
        inner = path_step(plain) if type(self.value) is dict else f"[{plain}]"
        is_given = self.path and (type(self.value) is dict or is_listed)
        return self.trace.ask(_item, self, key, path=self.path + inner if is_given else self.path)

    def _is_parts(self) -> bool:
        """Content that is a list as it was given, and not because the template split it."""
        if type(self.value) is not list or not self.path.endswith("].content"):
            return False
        return bool(self.trace.steps[self.slot.number - 1][0].operands[0] == self.trace.root.slot)

    def __getitem__(self, key: Any) -> Any:
        return _refuse() if type(found := self.item(key)) is Missing else found

    def __iter__(self) -> Iterator[Any]:
        if type(self.value) is dict:
            keys: Symbol = self.derive(list)
            return iter(keys)
        return map(self.item, range(len(self))) if type(self.value) in (list, tuple) else _refuse()

    def __len__(self) -> int:
        return int(self.trace.ask(len, self, exact=True))

    def __index__(self) -> int:
        return int(self.trace.ask(operator.index, self, exact=True))

    def __bool__(self) -> bool:
        return bool(self.trace.ask(bool, self))

    def __eq__(self, other: object) -> bool:
        return bool(self.trace.ask(operator.eq, self, other))

    def __contains__(self, other: object) -> bool:
        return bool(self.trace.ask(operator.contains, self, other))

    def __add__(self, other: Any) -> Any:
        return _added(self, other) if type(self.value) is str else _of_numbers(operator.add)(self, other)

    def __radd__(self, other: Any) -> Any:
        return _added(other, self)

    __sub__, __lt__, __le__, __gt__, __ge__ = map(
        _of_numbers, (operator.sub, operator.lt, operator.le, operator.gt, operator.ge)
    )
    __hash__ = __str__ = __repr__ = __format__ = __int__ = __float__ = _refuse


def text_of(value: object) -> str | Symbol:
    if type(value) is not Symbol:
        return str(value)
    return value if type(value.value) is str else value.derive(str)


def concat(texts: Iterable[str | Symbol]) -> str | Symbol:
    parts = [part for text in texts for part in (type(text) is Symbol and text.parts) or (text,)]
    symbols = [part for part in parts if type(part) is Symbol]
    if len(parts) == 1:
        return parts[0]
    text = "".join([part.value if isinstance(part, Symbol) else part for part in parts])
    return Symbol(symbols[0].trace, text, "", None, tuple(parts)) if symbols else text


def stripped(text: Symbol, ends: Iterable[Callable[..., str]], characters: str | None = None) -> str | Symbol:
    """Part by part, so that each keeps its origin. `ends` holds `str.lstrip`, `str.rstrip` or both."""
    parts = list(text.parts or (text,))
    for strip in ends:
        for index in range(len(parts))[:: 1 if strip is str.lstrip else -1]:
            part = parts[index]
            parts[index] = (
                part.derive(strip, characters) if isinstance(part, Symbol) else strip(part, characters)
            )
            if parts[index]:
                break
    return concat(parts)


def _added(left: Any, right: Any) -> str | Symbol:
    kinds = {type(each.value if type(each) is Symbol else each) for each in (left, right)}
    return concat((left, right)) if kinds == {str} else _refuse()


def _join(*parts: str) -> str:
    return "".join(parts)


def _sliced(value: Any, start: int | None, stop: int | None, step: int | None) -> Any:
    return value[start:stop:step]


def _item(value: Any, key: Any) -> Any:
    try:
        return value[key]
    except TypeError, LookupError:
        return Missing()
