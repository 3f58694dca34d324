"""Texts on which two tokenizers are most likely to differ."""

import random
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from itertools import permutations, product

from tokenizers import AddedToken

_PASSAGES = (
    "",
    " ",
    "a",
    "The quick brown fox doesn't jump; it's 3:45 p.m., and they've paid $1,234,567.89 (so we'll go).",
    "IT'S WE'LL I'M He'D you'Re it'\u017f l\u2019été o'clock ''s 'tis x's's",
    "def f(x_1):\n\tif x_1 >= 0x1F:\r\n        return {'camelCase': [HTTPServer, 1e-9]}  # ok\n\n\n",
    "the face\nof it\nhere \nthe end\n",
    "https://example.com/a/b?c=d&e=%20#f //\n/ <0x41> ▁a Ġb Ċ ##c </w>",
    "Größe, naïve, Tiếng Việt, İstanbul, ΟΔΟΣ, Привет, мир! שלום مرحبا بالعالم",
    "日本語のテキスト、カタカナ。中文分词 한국어 문장 ภาษาไทยที่นี่ हिन्दी में তথ্য",
    "e\u0301 a\u0316\u0301 a\u0301\u0316 \u0301a \u1112\u1161\u11ab \u212b \u0958 \ufb01 \uff21\uff42\uff11",
    "😀 👩\u200d👩\u200d👧 🇩🇪 1\ufe0f\u20e3 👍🏽 \U0001d400\U0001d41b \U00020000",
    "1 12 123 1234 12345678901 a1b22c333 ١٢٣٤ १२३४ x²y ½ Ⅷx  7\n\n8",
)
# One of each general category, each kind of space, and characters on which Unicode's versions differ.
_CHARACTERS = (
    "aZǅʰ中\u0301\u0903\u20dd7٣Ⅷ²_-([)«»!'\u2019.+$^©😀\ue000\ufffd\uffff"
    " \t\n\r\x0b\x0c\x1c\x1f\x85\xa0\u1680\u180e\u2003\u2028\u2029\u202f\u3000\u200b\u200d\ufeff\xad"
    "\x00\x01\x04\x1b\x7f\u0378\u0870\u1c89\U00011f04\U0001e4f0\U00010d40\U00011de0\U000e0001\U00050000"
)
_WORDS = ("the", " the", "ing", "The", "'s", "'LL", "123", "\r\n", "  ", "...", "é", "и", "的")
_RUNS = (" ", "\n", "\t", " \n", "a", "ab", "0", "-", "=", "語")
_MOST_ADDED = 40


def hard_sample(added: Sequence[AddedToken]) -> list[str]:
    """Added tokens are tried from all over the list, and each kind beside every other."""
    kinds: dict[tuple[bool, ...], list[str]] = {}
    for t in added:
        kinds.setdefault((t.special, t.normalized, t.lstrip, t.rstrip, t.single_word), []).append(t.content)
    each_kind = [texts[0] for texts in kinds.values()]
    picked = [*(token.content for token in added[:: len(added) // _MOST_ADDED + 1]), *each_kind]
    return [
        *_fixed(),
        *(f"{token}a {token} b\n{token}{token}  {token[:-1]} é{token}\n\nc {token}" for token in picked),
        *(f"a{c}{token}{c}b" for token in each_kind for c in _CHARACTERS),
        *(f"{a}{b} {a} {b}\n\n{a}\n\n{b}" for a, b in product(each_kind, repeat=2)),
        *(text for a, b in permutations(kinds.values(), 2) for text in _overlaps(a, b)),
    ]


def _overlaps(firsts: list[str], seconds: list[str]) -> list[str]:
    """A text for each way in which one of `seconds` can start within one of `firsts`.

    `tokenizers` looks for normalized tokens only in what the others leave, and not for the leftmost of all.
    """
    ordered, whole = sorted(seconds), set(seconds)
    openers, lengths = {text[:1] for text in seconds}, set(map(len, seconds))
    found = {}
    for first in firsts:
        for start in (at for at, character in enumerate(first) if character in openers):
            tail = first[start:]
            longer = ordered[min(bisect_left(ordered, tail), len(ordered) - 1)]
            if longer.startswith(tail):
                found["past its end", start == 0] = first[:start] + longer
            if any(tail[:length] in whole for length in lengths):
                found["inside it", start == 0] = first
    return list(found.values())


@cache
def _fixed() -> list[str]:
    chance, parts = random.Random(0), [*_CHARACTERS, *_WORDS * 4]
    return [
        *_PASSAGES,
        *(f"{c}'s a{c}the {c}123  {c} the{c}\u0301.{c}\n\n{c}{c} {c}" for c in _CHARACTERS),
        *(f"x{run * count}{end}" for run in _RUNS for count in (2, 3, 17, 300) for end in ("", "y")),
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=3000)),
        *("".join(chance.choices(parts, k=12)) for _ in range(200)),
    ]
