"""A template's fields in the pydantic models of bundles, folders and the API."""

from collections.abc import Callable, Collection
from typing import Any

import pydantic

from rolecall.template.content import FIELDS, OPTIONAL, Field


def with_content[Model: pydantic.BaseModel](
    *, but: Collection[str] = (), optional: bool = False
) -> Callable[[type[Model]], type[Model]]:
    """Give a pydantic model each field that it lacks, after its own. With `optional`, each may be omitted."""

    def definition(name: str, declared: Field) -> tuple[Any, Any]:
        if optional or name in OPTIONAL:
            return declared.json_type | None, pydantic.Field(None, description=declared.description)
        return declared.json_type, pydantic.Field(description=declared.description)

    def extend(model: type[Model]) -> type[Model]:
        lacking = [name for name in FIELDS if name not in (*model.model_fields, *but)]
        added: dict[str, Any] = {name: definition(name, FIELDS[name]) for name in lacking}
        return pydantic.create_model(
            model.__name__, __base__=model, __doc__=model.__doc__, __module__=model.__module__, **added
        )

    return extend
