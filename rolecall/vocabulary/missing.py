"""What a vocabulary lacks for a layout."""

from typing import NamedTuple

from rolecall.layout import Layout, markers
from rolecall.template import Template


class Missing(NamedTuple):
    markers: list[str]
    """The layout's markers that are not tokens."""
    eos: str | None
    """The marker that ends a reply, if it is no stop yet."""
    stop_string: str | None
    """The text that follows a reply, if no marker does and it is no stop yet."""


def missing(template: Template, layout: Layout) -> Missing:
    id_of = template.vocabulary.id_of
    marker, text = markers.reply_end(layout)
    return Missing(
        [each for each in markers.markers_of(layout) if id_of(each) is None],
        marker if marker and id_of(marker) not in template.stop_ids else None,
        text if text and not any(stop in text for stop in template.stop_strings) else None,
    )
