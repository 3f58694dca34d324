"""A Modelfile, whose values have no escapes."""

import re

from rolecall.errors import ExportError
from rolecall.io.text import visible


def can_hold(value: str) -> bool:
    """Ollama drops unprintable characters, and ends a value at the first line that ends in a triple quote."""
    return re.sub("[\t\r\n]", "", value).isprintable() and not re.search('"""[ \t]*[\r\n]', value)


def line(instruction: str, value: str) -> str:
    if not can_hold(value):
        raise ExportError(f"A Modelfile cannot hold `{visible(value[:80])}` as its {instruction}.")
    quotes = '"""' if re.search('["\r\n]', value) else '"'
    return f"{instruction} {quotes}{value}{quotes}\n"
