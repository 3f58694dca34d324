"""Filters that show exact text, source lines and times, and links to a list's pages."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from urllib.parse import urlencode

from django import template
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince

from registry.versions.pages.facts import Piece, Value
from registry.versions.pages.source import Span
from registry.versions.pages.source_rows import Stretch
from rolecall.io import text as texts

register = template.Library()

_WHITESPACE = re.compile("[ \t\r\n]+")
_SPACES_OR_BREAKS = re.compile("( +)|[\t\r\n]+")
# Other controls, odd spaces, and zero-width and direction marks.
_UNSEEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\xad\u2000-\u200f\u2028-\u202f\u205f-\u2069\ufeff]")
_FOLD = (
    '<label class="fold"><input type="checkbox" class="visually-hidden">Show {} unchanged characters</label>'
    '<span class="folded">{}</span>'
)
_PARTS = {
    "format": "format",
    "reasoning": "reasoning",
    "content": "text",
    "name": "tool's name",
    "arguments": "arguments",
    "unread": "not read",
}
_PIECES = {
    "control": '<span class="chip control">{}</span>',
    "token": '<span class="chip">{}</span>',
    "literal": '<span class="literal">{}</span>',
    "unknown": '<span class="pill bad">{}</span>',
    "code": "<code>{}</code>",
    "words": "{}",
}


@register.filter
def visible(text: str) -> SafeString:
    """Escaped text in which whitespace and invisible characters can be seen."""
    return _mark_unseen(_WHITESPACE.sub(_marked_space, escape(text)))


@register.filter
def exact(text: str) -> SafeString:
    """Like `visible`, for running text: it keeps its lines, and wraps between words."""
    lines = re.split("(?<=\n)", escape(text))
    return mark_safe("<br>".join(_mark_unseen(_SPACES_OR_BREAKS.sub(_whitespace, line)) for line in lines))


@register.filter
def part_names(pieces: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The legend of a reply's pieces."""
    kinds = {kind for kind, _ in pieces}
    return [(kind, word) for kind, word in _PARTS.items() if kind in kinds]


@register.filter
def pieces(value: Value) -> SafeString:
    if not value:
        return mark_safe('<span class="muted">none</span>')
    return mark_safe("".join(map(_piece, value)))


@register.filter
def spans(line: Iterable[Span]) -> SafeString:
    parts = ((span.style, _mark_unseen(escape(span.text))) for span in line)
    return format_html_join("", '<span class="{}">{}</span>', parts)


@register.filter
def stretches(line: Iterable[Stretch]) -> SafeString:
    """A line of a source diff."""
    return mark_safe("".join(map(_stretch, line)))


@register.filter
def short_hash(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]


@register.filter
def ago(moment: datetime) -> SafeString:
    recent = timezone.now() - moment < timedelta(minutes=1)
    words = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    exact = f"{moment:%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.simple_tag(takes_context=True)
def page_url(context: template.RequestContext, parameter: str, number: int) -> str:
    query = context.request.GET.copy()
    query[parameter] = str(number)
    return f"?{query.urlencode()}"


@register.simple_tag(name="query")
def new_query(**values: object) -> str:
    """A query string of these alone, where Django's `querystring` starts from the request's."""
    return "?" + urlencode({name: value for name, value in values.items() if value is not None})


def _piece(piece: Piece) -> SafeString:
    exact = piece.kind in ("control", "token", "literal")
    shown = format_html(_PIECES[piece.kind], visible(piece.text) if exact else piece.text)
    if piece.id is None:
        return shown
    return format_html(
        '<span class="with-id">{} <span class="token-id">{}</span></span> ', shown, str(piece.id)
    )


def _stretch(stretch: Stretch) -> SafeString:
    code = format_html_join("", "{}", ([_span(span)] for span in stretch.spans))
    if stretch.look == "folded":
        return format_html(_FOLD, f"{sum(len(span.text) for span in stretch.spans):,}", code)
    return format_html("<mark>{}</mark>", code) if stretch.look == "marked" else code


def _span(span: Span) -> SafeString:
    text = _mark_unseen(_SPACES_OR_BREAKS.sub(_whitespace, escape(span.text)))
    return format_html('<span class="{}">{}</span>', span.style, text) if span.style else text


def _whitespace(run: re.Match[str]) -> str:
    """Spaces stay spaces, with dots drawn behind them, so that lines wrap between words and can be copied."""
    return f'<span class="dots">{run[0]}</span>' if run[1] else _marked_space(run)


def _marked_space(run: re.Match[str]) -> str:
    return f'<span class="space">{texts.visible(run[0])}</span>'


def _mark_unseen(html: str) -> SafeString:
    return mark_safe(_UNSEEN.sub(lambda found: f'<span class="unseen">U+{ord(found[0]):04X}</span>', html))
