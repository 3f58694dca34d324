import re

import pytest

from registry.web.api import reference as api_reference
from rolecall.cli import reference
from tests.docs.manual import GENERATED, PAGES, ROOT, text


def test_the_generated_pages_are_current():
    for name, expected in (reference.pages() | {"api-reference.md": api_reference.page()}).items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == expected, "Run `make docs`."


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_its_heading(name):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(name)):
        target = PAGES[name].parent / (file or name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    unlisted = [
        name for name, page in PAGES.items() if f"({page.relative_to(ROOT)})" not in text("README.md")
    ]
    assert unlisted == ["README.md"]


def test_the_written_pages_stay_short():
    assert sum(len(text(name).split()) for name in PAGES.keys() - GENERATED) < 25_000


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_map_names_files_that_exist():
    paths = re.findall(
        r"`((?:rolecall|registry|playground|workers|tests)/[\w/.-]*)`", text("architecture.md")
    )
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == ["rolecall/_site/"]  # Only in the wheel.
