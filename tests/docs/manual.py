"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: page for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
GENERATED = {"cli.md", "rules.md", "settings.md", "api-reference.md"}

_COMMAND = re.compile(r"^(?:\w+=\S+ )*(?:\S*/)?rolecall (.*?)(?: [>|&].*)?$", re.MULTILINE)


def text(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(name), re.DOTALL | re.MULTILINE)


def commands(name):
    """The words of each `rolecall` command in a page's shell examples."""
    script = "".join(blocks(name, "sh")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in _COMMAND.findall(script)]
