"""The tables as a given set of migrations left them, which need not be those of this release."""

import functools
from collections.abc import Collection

from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from registry.backups.manifest import Migration

Models = dict[str, type[Model]]

# Ours, though no model of an app has them. Migrations make both, and neither is backed up as rows.
OTHER_TABLES = ("django_migrations", "registry_cache")


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: Collection[Migration]) -> str:
    """The name of one that this release lacks, if there is any."""
    known = MigrationLoader(None).graph.nodes
    return next((".".join(each) for each in migrations if each not in known), "")


def models_at(migrations: Collection[Migration]) -> Models:
    """By table, with the tables of many-to-many fields."""
    apps = _apps_at(frozenset(migrations))
    found = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in found if model._meta.managed and not model._meta.proxy}


@functools.cache
def _apps_at(migrations: frozenset[Migration]) -> Apps:
    apps: Apps = MigrationLoader(None).graph.make_state(sorted(migrations)).apps
    return apps


def migrate(migrations: Collection[Migration] | None = None) -> None:
    """Apply these, or else all. It may be called within a transaction."""
    executor = MigrationExecutor(connection, _settle)
    loader = executor.loader
    wanted = loader.graph.nodes if migrations is None else migrations
    plan = [(loader.graph.nodes[each], False) for each in wanted if each not in loader.applied_migrations]
    executor.migrate(None, plan)


def _settle(step: str, *_: object) -> None:
    """PostgreSQL alters no table whose foreign keys are still to be checked."""
    if step == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()
