"""Token IDs as logs, JSON, numpy and torch print them. A text can hold several rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rolecall.errors import ConversationError

IGNORED_LABEL = -100
"""Trainers put this in `labels` for each token that they do not learn."""
MOST_ROWS = 5000

_MASK = "attention_mask"
_KEYS = rf"(?:(?:input|prompt|output|completion|generated)_)?(?:token_)?ids|tokens|prompt|labels|{_MASK}"
_CALL = r"(?:tensor|array)\((?:'\w', )?"
_KEYED = re.compile(
    rf"""\b(?P<key>{_KEYS})\\?["']?\s*[:=]\s*(?:<tf\.Tensor[^>\[]{{0,99}}?)?(?:\w+\.)*(?:{_CALL})?(?=[\[(])""",
    re.I,
)
_CALLED = re.compile(rf"\b(?P<key>){_CALL}(?=\[)", re.I)
_OPTION = re.compile(r"\b(?:device|dtype|shape|size)=(?:\([^()]*\)|[^,()\s]*)")
_SCALAR = re.compile(r"(?<![\w.])[a-z][\w.]*\((-?[0-9]+)[,\s]*\)", re.I)
_FUNCTION = re.compile(r"(?<![\w.])[a-z][\w.]*\((?:'\w', )?", re.I)
_BRACKET = re.compile(r"([\[\]()])")
_WORD = re.compile(r"""[^\s,;"'\ufeff]+""")
_NUMBER = re.compile(rf"([0-9]{{1,12}}|{IGNORED_LABEL})(?:\.0?)?")
_NOT_NUMBERS = re.compile(r"""[\[(\s]*(?:\{|\\?["'](?![0-9]+\\?["']))""")
_BITS = {"1": 1, "0": 0, "true": 1, "false": 0, "1.": 1, "0.": 0, "1.0": 1, "0.0": 0}
_FENCE = re.compile(r"^```\w*", re.M)
_AROUND_IDS = re.compile(rf"""\b(?:{_KEYS}|tensor|array|np\.int\d+)\b|[\[\](){{}},;:="'\ufeff]""", re.I)
_THOUSANDS = re.compile(r"""(?<=[";])[0-9]{1,3}[, \xa0\u202f][0-9]{3}(?=[";]|\s*$)""", re.M)


@dataclass(frozen=True)
class Row:
    """One sequence. `name` is the key that it stood under, and `cut` says that its bracket never closed."""

    values: list[int]
    name: str = ""
    mask: list[int] | None = None
    cut: bool = False


def are_only_ids(text: str) -> bool:
    """Whether it is a list of IDs with nothing else, and so hardly a text. One bare number is a text."""
    rest = _AROUND_IDS.sub(" ", _OPTION.sub("", _FENCE.sub("", text)))
    numbers = rest.split()
    return all(map(_NUMBER.fullmatch, numbers)) and len(numbers) > ("[" not in text)


def read_rows(text: str) -> list[Row]:
    """Every row of IDs in a text, in order, each with its attention mask. An empty text is one empty row."""
    lists = list(_lists(text, _KEYED)) or list(_lists(text, _CALLED)) or [("", text)]
    found = [(name, words, cut) for name, body in lists for words, cut in _innermost(body) if words]
    masks = [words for name, words, _ in found if name == _MASK]
    found = [each for each in found if each[0] != _MASK]
    if masks and not found:
        raise ConversationError("This is an attention mask. Give its input_ids too.")
    if len(found) > MOST_ROWS:
        raise ConversationError(f"This holds {len(found):,} rows of IDs. Give at most {MOST_ROWS:,}.")
    rows = [
        Row(_numbers(words, f" of row {number}" * (len(found) > 1)), name, cut=cut)
        for number, (name, words, cut) in enumerate(found, 1)
    ]
    return _with_masks(rows, masks) or [Row([])]


def _lists(text: str, opening: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """The key and the whole bracket that follow each `opening`. What stands between them is the log's own."""
    end = 0
    while match := opening.search(text, end):
        depth, end = 0, len(text)
        for bracket in _BRACKET.finditer(text, match.end()):
            depth += 1 if bracket[0] in "[(" else -1
            if not depth:
                end = bracket.end()
                break
        # "tokens" and "prompt" may hold texts or objects.
        if not _NOT_NUMBERS.match(text, match.end(), end):
            yield match["key"].lower(), text[match.end() : end]


def _innermost(body: str) -> Iterator[tuple[list[str], bool]]:
    """The words of each row, and whether it is cut short."""
    parts = _BRACKET.split(_FUNCTION.sub("(", _SCALAR.sub(r"\1", _OPTION.sub("", _FENCE.sub("", body)))))
    for index in range(0, len(parts), 2):
        before, after = parts[index - 1] if index else "", "".join(parts[index + 1 : index + 2])
        if before in ("[", "(") or after in ("]", ")"):
            yield _WORD.findall(parts[index]), after not in ("]", ")")
        else:
            yield from ((words, False) for words in _lines(parts[index]))


def _lines(text: str) -> list[list[str]]:
    """Without brackets each line is a row, unless the lines are one wrapped list or one column."""
    if grouped := _THOUSANDS.search(text):
        raise ConversationError(
            f"{grouped[0]!r} may be one ID or several. Write IDs without thousands separators."
        )
    if not text.rstrip().endswith(","):
        text = re.sub(r"(?<!,),[^\S\n]*\n", ",", text)
    lines = [_WORD.findall(line) for line in text.splitlines()]
    return lines if any(len(words) > 1 for words in lines) else [[word for words in lines for word in words]]


def _numbers(words: list[str], of_row: str) -> list[int]:
    numbers = []
    for position, word in enumerate(words, 1):
        if "..." in word or "…" in word:
            raise ConversationError(
                f"Item {position}{of_row} is {word[:40]!r}, so some IDs were not printed. "
                "Print them with .tolist(), which leaves none out."
            )
        if not (match := _NUMBER.fullmatch(word)):
            raise ConversationError(f"Item {position}{of_row}, {word[:40]!r}, is not a token ID.")
        numbers.append(int(match[1]))
    return numbers


def _with_masks(rows: list[Row], masks: list[list[str]]) -> list[Row]:
    """A mask that does not fit its row, such as one cut short or one of four dimensions, says nothing."""
    inputs = [index for index, row in enumerate(rows) if row.name == "input_ids"]
    for index, words in zip(inputs, masks, strict=True) if len(inputs) == len(masks) else ():
        mask = [_BITS[word.lower()] for word in words if word.lower() in _BITS]
        if len(mask) == len(words) == len(rows[index].values):
            rows[index] = replace(rows[index], mask=mask)
    return rows
