"""Finding what a request names, which may be any text, or else answering 404."""

import re

from django.http import Http404

from registry.models import Run, Template, Version


def template_or_404(name: str) -> Template:
    template = Template.objects.filter(name=name).first()
    if template is None:
        raise Http404(f"There is no template named {name!r}.")
    return template


def no_label(template: Template, label: str) -> Http404:
    known = ", ".join(template.labels.order_by("name").values_list("name", flat=True)[:10]) or "none"
    return Http404(f"{template} has no label {label!r:.60}. It has {known}.")


def no_version(template: Template, number: int | str) -> Http404:
    return Http404(f"{template} has no version {str(number)!r}.")


def version_number(given: int | str) -> int:
    """Reads `3` or `v3`. Anything else gives 0, which no version has."""
    digits = re.fullmatch(r"[vV]?([0-9]{1,9})", str(given).strip())
    return int(digits[1]) if digits else 0


def version_or_404(template: Template, number: int | str) -> Version:
    version = template.versions.filter(number=version_number(number)).first()
    if version is None:
        raise no_version(template, number)
    return version


def numbered_or_404(name: str, number: int) -> Version:
    """In one query, for requests that come with each keystroke."""
    try:
        return Version.objects.get(template__name=name, number=number)
    except Version.DoesNotExist:
        raise no_version(template_or_404(name), number) from None


def succeeded_or_404(run: Run) -> Run:
    if run.state != Run.State.SUCCEEDED:
        raise Http404(f"Run {run.pk} has no result, because it is {run.state}.")
    return run
