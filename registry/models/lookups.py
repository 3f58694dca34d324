"""Comparisons of text that give the same rows on SQLite and PostgreSQL, in every table of the site."""

import re
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models import CharField, Func, TextField, lookups
from django.dispatch import receiver

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class _Storable(lookups.Lookup):
    """Text that cannot be stored matches nothing, where the database's driver would raise an error."""

    def process_rhs(self, compiler: Any, connection: BaseDatabaseWrapper) -> Any:
        if isinstance(self.rhs, str) and UNSTORABLE.search(self.rhs):
            raise EmptyResultSet
        return super().process_rhs(compiler, connection)


class _AnyCase(_Storable):
    """SQLite ignores letter case only in ASCII, so both sides go through Python's `upper` first."""

    def as_sqlite(self, compiler: Any, connection: BaseDatabaseWrapper) -> Any:
        if not isinstance(self.rhs, str):
            return self.as_sql(compiler, connection)
        capitals = Func(self.lhs, function="rolecall_upper", output_field=TextField())
        return type(self)(capitals, self.rhs.upper()).as_sql(compiler, connection)


class Exact(_Storable, lookups.Exact):
    pass


class Contains(_Storable, lookups.Contains):
    pass


class StartsWith(_Storable, lookups.StartsWith):
    pass


class IExact(_AnyCase, lookups.IExact):
    pass


class IContains(_AnyCase, lookups.IContains):
    pass


for _lookup in (Exact, Contains, StartsWith, IExact, IContains):
    CharField.register_lookup(_lookup)
    TextField.register_lookup(_lookup)


@receiver(connection_created)
def _add_upper_function(connection: BaseDatabaseWrapper, **_: object) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function(
            "rolecall_upper", 1, lambda text: text and text.upper(), deterministic=True
        )
