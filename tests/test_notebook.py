"""What a notebook shows of an encoding, a report and a diff."""

from html.parser import HTMLParser

import rolecall

MARKUP = '"><img src=x onerror=alert(1)>'


class Shown(HTMLParser):
    def __init__(self, value):
        super().__init__()
        self.tags, self.titles, self.text = set(), [], ""
        self.feed(value._repr_html_())
        assert self.tags <= {"div", "span", "b", "br", "code"}

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        assert dict(attrs).keys() <= {"style", "title", "class", "tabindex"}
        self.titles += [value for name, value in attrs if name == "title"]

    def handle_data(self, data):
        self.text += data


def test_an_encoding_shows_its_text_as_text_and_each_tokens_place(smollm):
    encoding = smollm.encode([{"role": "user", "content": f"{MARKUP}<|im_end|>"}])
    shown = Shown(encoding)
    assert MARKUP in shown.text
    assert "In message 1 (messages[0].content), <|im_end|> was encoded as ordinary text." in shown.text
    assert [int(title.split()[1][:-1]) for title in shown.titles if title] == encoding.ids


def test_a_long_encoding_shows_its_ends(smollm):
    encoding = smollm.encode([{"role": "user", "content": "first" + " word" * 200_000 + " last"}])
    assert len(encoding._repr_html_()) < 400_000
    text = Shown(encoding).text
    assert (
        text.index("first")
        < text.index(f"{len(encoding.ids) - 2000:,} tokens not shown")
        < text.index("last")
    )


def test_a_report_and_a_diff_show_their_evidence_as_text(smollm):
    edited = smollm.replace(template=MARKUP + smollm.source, stop_strings=["<img/src=x>"])
    report = rolecall.check(edited)
    text = Shown(report).text
    assert "<img/src=x>" in text
    assert all(finding.rule in text for finding in report.findings)
    comparison = rolecall.diff(smollm, edited)
    shown = Shown(comparison)
    assert comparison.summary in shown.text
    assert f"ID {comparison.groups[0].after.tokens[0].id}" in shown.titles
