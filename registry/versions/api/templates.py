"""Templates, their forks and their policy."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Query, Status

from registry import models
from registry.base import links
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Name, Page, Shown, Whole, Window
from registry.review.operations import policy
from registry.versions.operations import templates
from registry.versions.queries import search

router = Subject("templates")


class TemplateSummary(Shown):
    name: str
    latest_version: int
    labels: dict[str, int]
    source: str
    """Where the latest version came from: a hub name, or an uploaded folder or GGUF."""


class Policy(Given):
    protected_labels: list[str]
    """Only a release or a rollback moves these."""
    approvals: Whole
    """How many a release to a protected label needs."""


class ForkedFrom(Shown):
    template: Name
    number: int


class Template(TemplateSummary):
    url: str
    policy: Policy
    forked_from: ForkedFrom | None
    follows_upstream: bool
    created_at: datetime


class TemplateFilters(Window):
    q: str = ""
    """Words in the name of the template, or of the model that it came from."""


class Fork(Given):
    name: str


def shown(request: HttpRequest, template: models.Template) -> Template:
    latest = template.latest_version()
    return Template.of(
        template,
        latest_version=latest.number,
        source=latest.provenance_source,
        labels=dict(template.labels.values_list("name", "version__number")),
        url=links.absolute(request, template.get_absolute_url()),
        policy=Policy(protected_labels=template.protected_labels, approvals=template.approvals),
    )


def summaries(rows: QuerySet[models.Template], window: Window) -> Page[TemplateSummary]:
    items = [
        TemplateSummary(
            name=row.template.name,
            latest_version=row.latest.number,
            labels=row.labels,
            source=row.latest.provenance_source,
        )
        for row in search.summarize(window.cut(rows))
    ]
    return Page(count=rows.count(), items=items)


@router.get("/templates", url_name="templates", response=Page[TemplateSummary])
def list_templates(request: HttpRequest, query: Query[TemplateFilters]) -> Page[TemplateSummary]:
    """List templates by name, with the version that each label points at."""
    return summaries(search.templates(query.q), query)


@router.get("/templates/{name}", response=Template)
def get_template(request: HttpRequest, name: str) -> Template:
    """Get a template, with its labels and policy."""
    return shown(request, find.template(name))


@router.put(
    "/templates/{name}/policy", response=Template, openapi_extra=needs(models.Role.ADMIN, person=True)
)
def set_policy(request: HttpRequest, name: str, body: Policy) -> Template:
    """Set a template's policy."""
    template = find.template(name)
    policy.set_policy(template, body.protected_labels, body.approvals, actor(request))
    return shown(request, template)


@router.post("/templates/{name}/versions/{int:number}/fork", response={201: Template})
def fork_version(request: HttpRequest, name: str, number: int, body: Fork) -> Status[Template]:
    """Start a new template from a version."""
    first = templates.fork(find.version(name, number), body.name, actor(request))
    return Status(201, shown(request, first.template))
