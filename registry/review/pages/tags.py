"""Filters for a change's page."""

from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

import rolecall
from registry.models import Change
from registry.review.pages import markdown

register = template.Library()
register.filter("markdown", markdown.render)


@register.filter
def playground_url(change: Change) -> str:
    """While a change is open, an edit made there is added to it."""
    query = {"change": change.pk} if change.is_open else {"version": change.head.number}
    return f"{reverse('playground:template', args=[change.template.name])}?{urlencode(query)}"


@register.filter
def finding_url(change: Change, finding: rolecall.Finding) -> str:
    return f"{playground_url(change)}&{urlencode({'finding': f'{finding.rule}:{finding.subject}'})}"


@register.filter
def difference_url(change: Change, key: str) -> str:
    query = urlencode({"change": change.pk, "difference": key})
    return f"{reverse('playground:template', args=[change.template.name])}?{query}"


@register.simple_tag
def posts_to(route: str, change: Change, *ids: int) -> SafeString:
    """A form's attributes. Without `autocomplete`, a browser may keep a field's value after a reload."""
    url = reverse(f"registry:{route}", args=[change.pk, *ids])
    return format_html('method="post" action="{0}" hx-post="{0}" autocomplete="off"', url)
