"""Whether a call's arguments fit its tool's JSON Schema."""

import copy
from typing import Any, NamedTuple

lazy from jsonschema import Draft202012Validator, exceptions, validators
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable
lazy from referencing.jsonschema import DRAFT202012

from rolecall.errors import LimitError
from rolecall.render import isolation

_SECONDS = 2
_TOO_COSTLY = "Its schema took too much time or memory."
# Datasets often spell types as Python does, and Google's APIs in capitals.
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_TYPES |= {"list": "array", "dict": "object"}


class Fit(NamedTuple):
    """`fits` is None if it cannot be told. `why` is empty for a call that fits."""

    fits: bool | None
    why: str = ""


class Schemas:
    """One run's checks. A schema is a stranger's program, as a template is, so it runs where those do."""

    def __init__(self) -> None:
        self._too_costly: list[Any] = []

    def fit(self, schema: Any, arguments: dict[str, Any]) -> Fit:
        if schema is None:
            return Fit(None, "Its tool has no schema.") if arguments else Fit(True)
        if schema not in self._too_costly:
            try:
                return isolation.run(_fit, schema, arguments, seconds=_SECONDS)
            except LimitError:
                self._too_costly.append(schema)  # A thousand rows may share it.
        return Fit(None, _TOO_COSTLY)


def _fit(schema: Any, arguments: dict[str, Any]) -> Fit:
    try:
        schema = _standard(schema)
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        # The default registry would download what a reference names.
        misfit = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(arguments))
    except exceptions.SchemaError as error:
        return Fit(None, f"Its schema is not valid{_place(error)}: {error.message}.")
    except Unresolvable as error:
        return Fit(None, f"Its schema refers to `{error.ref}`, which it does not hold.")
    except MemoryError:
        raise
    except Exception as error:
        # A schema that refers only to itself is valid, and so is much else that fails.
        return Fit(None, f"Its schema cannot be applied ({type(error).__name__}).")
    return Fit(False, f"The arguments are wrong{_place(misfit)}: {misfit.message}.") if misfit else Fit(True)


def _place(error: Any) -> str:
    return f" at `{error.json_path.removeprefix('$').removeprefix('.')}`" if error.absolute_path else ""


def _standard(schema: Any) -> Any:
    """With JSON Schema's names for types, and its spelling of the `nullable` that transformers writes."""
    pending = [schema := copy.deepcopy(schema)]
    while pending:
        if isinstance(each := pending.pop(), dict):
            _respell(each)
            try:
                pending += DRAFT202012.subresources_of(each)
            except AttributeError, TypeError:
                continue  # The check of the schema will say what is wrong with it.
    return schema


def _respell(schema: dict[str, Any]) -> None:
    declared, is_nullable = schema.get("type"), schema.get("nullable") is True
    names: list[Any] = declared if isinstance(declared, list) else [declared]
    if all(isinstance(name, str) for name in names):
        names = [_TYPES.get(name, name.lower()) for name in names] + ["null"] * is_nullable
        schema["type"] = names[0] if len(names) == 1 else list(dict.fromkeys(names))
    if is_nullable and isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"].append(None)
