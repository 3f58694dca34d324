"""Filters that show what checks and diffs found: their wording, their tokens, and links to both."""

import re
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

import rolecall
from registry.models import Version
from registry.versions.pages.tags import visible
from rolecall.checks.findings import Switch
from rolecall.comparison import Comparison, wording
from rolecall.tokens.excerpt import Excerpt, ShownToken

register = template.Library()
register.filter("request_body", wording.of_example)

_QUOTED = re.compile("`([^`]+)`")
_TONES = {"error": "bad", "warning": "warn", "info": "info"}
_MOST_IDS = 12


@register.filter
def prose(text: str) -> SafeString:
    """Escaped text in which backticks quote code."""
    return mark_safe(_QUOTED.sub(r'<code class="quoted">\1</code>', escape(text)))


@register.filter
def tone(severity: str) -> str:
    """The class of a severity's pill."""
    return _TONES[severity]


@register.filter
def excerpt(shown: Excerpt, change: str = "") -> SafeString:
    """The tokens, then the IDs of those that are marked. `change` is "added" for the later side of a diff."""
    return format_html(
        '<span class="excerpt {}">{}{}{}{}</span>',
        change,
        "… " if shown.start else "",
        format_html_join("", "{}", ([token_html(token)] for token in shown.tokens)),
        " …" if shown.start + len(shown.tokens) < shown.total else "",
        _ids([token.id for token in shown.tokens if token.marked]),
    )


@register.filter
def verdict(comparison: Comparison) -> SafeString:
    """As a pill, which is green only with a proof."""
    shade = "warn" if comparison.differs else "good" if comparison.verdict == "same" else ""
    return format_html('<span class="pill {}">{}</span>', shade, wording.VERDICTS[comparison.verdict])


@register.filter
def grounds(comparison: Comparison) -> str:
    """What follows the verdict in the summary."""
    return comparison.summary.removeprefix(wording.VERDICTS[comparison.verdict]).lstrip(": ")


@register.simple_tag
def caveats() -> dict[str, str]:
    return {"unreached": wording.UNREACHED, "unturned": wording.UNTURNED, "ran_out": wording.RAN_OUT}


@register.filter
def show_url(finding: rolecall.Finding, version: Version) -> str:
    """The playground, with this finding of this version on show."""
    return _playground_url(version, finding=f"{finding.rule}:{finding.subject}")


@register.filter
def switch_url(switch: Switch, version: Version) -> str:
    return _playground_url(version, switch=key_of(switch))


def key_of(switch: Switch) -> str:
    """Several lines may ask about one marker."""
    return f"{switch.source}:{switch.line}:{switch.name}"


def _playground_url(version: Version, **shown: str) -> str:
    query = urlencode({"version": version.number} | shown)
    return f"{reverse('playground:template', args=[version.template.name])}?{query}"


def token_html(token: ShownToken) -> SafeString:
    return format_html(
        '<{0} data-kind="{1}" title="ID {2}, {1}">{3}</{0}>',
        "mark" if token.marked else "span",
        token.kind,
        str(token.id),
        visible(token.text),
    )


def _ids(ids: list[int]) -> str:
    listed = " ".join(map(str, ids[:_MOST_IDS])) + (" …" if len(ids) > _MOST_IDS else "")
    return (
        format_html(' <span class="ids" title="IDs of the outlined tokens">{}</span>', listed) if ids else ""
    )
