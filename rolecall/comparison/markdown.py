"""A comparison as a pull-request comment, in which nothing that a template or a case spells is markup."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from rolecall.checks.findings import Against, Finding
from rolecall.comparison import wording
from rolecall.comparison.model import Comparison, Group
from rolecall.io.text import visible
from rolecall.tokens.excerpt import Excerpt

# GitHub refuses a comment of more than 65,536 characters.
MOST_CHARACTERS = 60_000
_MOST_IDS = 12
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#]")
# Mentions, references, emoji and links are found even in escaped text, unless a word joiner breaks them.
_FOUND_IN_TEXT = re.compile(r"(?<=[@#:])(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)


def comment(comparison: Comparison, against: Against, verdict: str = "") -> str:
    checks = [f"### {wording.of_checks(against)}", *map(_finding, against.new)]
    checks += [f"- **fixed** {_text(wording.of_key(finding))}" for finding in against.fixed]
    seen = _within(list(_what_changes(comparison)), MOST_CHARACTERS * 2 // 3)
    return "\n\n".join([*seen, *_within(checks, MOST_CHARACTERS // 3), *filter(None, [_text(verdict)])])


def _what_changes(comparison: Comparison) -> Iterator[str]:
    yield "### What the model will see"
    yield _text(comparison.summary)
    yield from (f"> **Warning:** {_prose(warning)}" for warning in comparison.warnings)
    yield from (f"**{field.name}**\n{_block(wording.of_field(field))}" for field in comparison.fields)
    yield from map(_group, comparison.groups)
    if comparison.unreached:
        yield f"{wording.UNREACHED}\n{_block(list(map(wording.of_unreached, comparison.unreached)))}"
    if comparison.unturned:
        yield f"{wording.UNTURNED}\n{_block(list(map(wording.of_unturned, comparison.unturned)))}"
    if comparison.ran_out:
        yield wording.RAN_OUT


def _within(paragraphs: list[str], size: int) -> list[str]:
    ends = accumulate(len(paragraph) + 2 for paragraph in paragraphs)
    kept = [paragraph for paragraph, end in zip(paragraphs, ends, strict=True) if end <= size]
    more = len(paragraphs) - len(kept)
    return kept + [f"… and {more:,} more. `rolecall diff` prints them all."] * bool(more)


def _group(group: Group) -> str:
    before = _tokens(group.before) if group.before else group.before_error
    after = _tokens(group.after) if group.after else group.after_error
    lines = [f"# {wording.of_example(group.conversation)}", f"- {before}", f"+ {after}"]
    also = [f"Also, {_prose(change)}." for change in group.also]
    return "\n".join([_text(wording.of_group(group)), _block(lines), *also])


def _finding(finding: Finding) -> str:
    line = f" Line {finding.line}." if finding.line else ""
    heading = f"**new {finding.severity}** `{finding.rule}`"
    return f"- {heading} {_prose(finding.message)}{line} {_prose(finding.remedy)}"


def _tokens(excerpt: Excerpt) -> str:
    runs = (
        (marked, "".join(token.text for token in run))
        for marked, run in groupby(excerpt.tokens, lambda token: token.marked)
    )
    text = "".join(f"⟦{visible(run)}⟧" if marked else run for marked, run in runs)
    ids = [str(token.id) for token in excerpt.tokens if token.marked]
    has_more = excerpt.start + len(excerpt.tokens) < excerpt.total
    listed = " ".join(ids[:_MOST_IDS]) + " …" * (len(ids) > _MOST_IDS)
    return f"{'… ' * (excerpt.start > 0)}{text}{' …' * has_more}  {listed}".rstrip()


def _block(lines: Sequence[str]) -> str:
    """Each line starts with a sign and holds no line break, so none can close the fence."""
    return "\n".join(["```diff", *("↵".join(re.split(r"\r\n?|\n", line)) for line in lines), "```"])


def _prose(text: str) -> str:
    """Backticks that quote are kept, and all else is escaped."""
    parts = re.split(r"((?<!`)`[^`\r\n]+`(?!`))", text)
    return "".join(part if index % 2 else _text(part) for index, part in enumerate(parts))


def _text(text: str) -> str:
    one_line = re.sub(r"[\r\n]+", " ", text)
    return "&#8288;".join(_MARKUP.sub(r"\\\g<0>", part) for part in _FOUND_IN_TEXT.split(one_line))
