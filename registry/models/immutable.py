"""Rows that are written once. Database triggers refuse an UPDATE from outside Django too."""

from typing import Any, NoReturn, Self

from django.db import models


class ImmutableError(Exception):
    """Code tried to change or delete history."""

    def __init__(self, model: type[models.Model]) -> None:
        super().__init__(f"A {model._meta.verbose_name} is never changed or deleted.")


class ImmutableQuerySet[Row: models.Model](models.QuerySet[Row]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise ImmutableError(self.model)

    def delete(self) -> NoReturn:
        raise ImmutableError(self.model)


class Immutable(models.Model):
    objects: models.Manager[Self] = ImmutableQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **kwargs: Any) -> None:
        if not self._state.adding:
            raise ImmutableError(type(self))
        kwargs["force_insert"] = True
        super().save(**kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ImmutableError(type(self))
