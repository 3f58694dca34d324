"""What requests and answers are made of."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from django.db.models import QuerySet, TextChoices
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError, core_schema

from rolecall.io.validation import FailsFast


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("This time is out of range") from None


Whole = Annotated[int, Field(ge=0, le=2**31 - 1, examples=[1])]
Moment = Annotated[datetime, Field(strict=False), AfterValidator(_in_utc)]
# An answer names a person or a template, and numbers a version.
Name = Annotated[str, BeforeValidator(str)]
Number = Annotated[int, BeforeValidator(lambda version: getattr(version, "number", version))]


def one_of(choices: type[TextChoices]) -> GetPydanticSchema:
    """Spells the values out. OpenAPI names an enum by its class, and several models have a `State`."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(choices.values))


def example(**body: Any) -> ConfigDict:
    """For a body whose fields exclude each other. The reference would otherwise show them all."""
    return ConfigDict(json_schema_extra={"examples": [body]})


class Given(FailsFast):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        """Pydantic's own refusal does not say which fields there are."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(given, dict) and (unknown := [name for name in given if name not in known]):
            details = {"name": unknown[0], "known": ", ".join(known) or "none"}
            raise PydanticCustomError("unknown_field", "Unknown field", details)
        return given


class Shown(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    @classmethod
    def of(cls, row: object, /, **others: Any) -> Self:
        """Each field that is not among the `others` is the row's attribute of that name."""
        own = {name: getattr(row, name) for name in cls.model_fields if name not in others}
        return cls.model_validate(own | others)


class Page[Item](BaseModel):
    count: int = Field(description="How many there are on all pages together.")
    items: list[Item]


class Window(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0

    def cut(self, rows: QuerySet[Any] | Sequence[Any]) -> Iterable[Any]:
        return rows[self.offset : self.offset + self.limit]

    def page[Item](self, rows: QuerySet[Any] | Sequence[Any], show: Callable[[Any], Item]) -> Page[Item]:
        count = rows.count() if isinstance(rows, QuerySet) else len(rows)
        return Page(count=count, items=[show(row) for row in self.cut(rows)])
