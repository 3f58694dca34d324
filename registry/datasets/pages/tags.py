"""Filters that name a dataset's format, shape, size and rows."""

from django import template

from registry.models import Dataset
from rolecall.runs.rows import SHAPES

register = template.Library()

_SIZES = ((10**9, "GB"), (10**6, "MB"), (10**3, "kB"))


@register.filter
def shape_label(shape: str) -> str:
    return next((label for name, label in SHAPES.items() if name == shape), shape)


@register.filter
def format_label(name: str) -> str:
    return "Parquet" if name == "parquet" else name.upper()


@register.filter
def size(count: int) -> str:
    return next((f"{count / unit:.1f} {name}" for unit, name in _SIZES if count >= unit), f"{count} bytes")


@register.filter
def row_name(dataset: Dataset, number: int) -> str:
    """Rows of JSONL and CSV are numbered by their line."""
    return f"{'row' if dataset.format in ('json', 'parquet') else 'line'} {number:,}"
