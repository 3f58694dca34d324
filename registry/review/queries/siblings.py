"""Siblings: templates whose production versions have the same source, such as a model's sizes."""

import json
from collections import defaultdict

from django.db.models import Q, QuerySet

from registry.models import PRODUCTION, Change, Label, Template
from rolecall.tokens.snapshot import hash_of

_NO_SOURCE = ("", hash_of(json.dumps({}).encode()))


def of(template: Template) -> QuerySet[Template]:
    """The others, by name."""
    return _others(template, _same_as(template))


def of_change(change: Change) -> QuerySet[Template]:
    """The templates that can take its edit, including those that were siblings until it was released."""
    had_its_source = Q(sources_hash=change.base.sources_hash)
    in_its_batch = Q(template__in=Change.objects.filter(batch=change.batch_id or 0).values("template"))
    return _others(change.template, _same_as(change.template) | had_its_source | in_its_batch)


def grouped(templates: QuerySet[Template]) -> list[list[int]]:
    """The IDs of these templates, with siblings in one group, which takes the place of its first."""
    sources = dict(_productions().values_list("template", "sources_hash"))
    groups: dict[str | int, list[int]] = defaultdict(list)
    for pk in templates.values_list("pk", flat=True):
        groups[sources.get(pk, pk)].append(pk)
    return list(groups.values())


def _same_as(template: Template) -> Q:
    return Q(sources_hash__in=_productions().filter(template=template).values("sources_hash"))


def _others(template: Template, condition: Q) -> QuerySet[Template]:
    found = _productions().filter(condition).exclude(template=template)
    return Template.objects.filter(pk__in=found.values("template")).order_by("name")


def _productions() -> QuerySet[Label]:
    return Label.objects.filter(name=PRODUCTION).exclude(sources_hash__in=_NO_SOURCE).order_by()
