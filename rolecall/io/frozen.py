"""A mapping that cannot be changed and, unlike `MappingProxyType`, can be pickled and dumped as JSON."""

from typing import Any, NoReturn


class FrozenDict[Key, Value](dict[Key, Value]):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A template is immutable. Use its replace() to make a changed one.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
