"""How many times longer a tokenizer's steps could make a text.

A trial shows what a tokenizer does to the texts that were tried. A step can wait for any other word.
"""

import base64
import math

from tokenizers import Tokenizer

from rolecall.errors import LoadError
from rolecall.tokens.steps import Step, decoder_steps, normalizer_steps, pre_tokenizer_steps

# The bound is loose: ALBERT's steps, which normalize twice, come to 726.
_MOST = 10_000
# In bytes. The compatibility forms spell U+FDFA as 18 characters.
_FACTORS = {"NFKC": 11, "NFKD": 11, "NFC": 3, "NFD": 3, "BertNormalizer": 3, "ByteLevel": 2, "Metaspace": 2}


def check(tokenizer: Tokenizer) -> None:
    encoding = normalizer_steps(tokenizer) + pre_tokenizer_steps(tokenizer)
    for verb, steps in (("encodes", encoding), ("decodes", decoder_steps(tokenizer))):
        if math.prod(float(_of(step)) for step in steps) > _MOST:
            raise LoadError(
                f"The tokenizer could make a text more than {_MOST:,} times longer as it {verb} it. "
                "No model needs that, and it would exhaust the site's memory."
            )


def _of(step: Step) -> float:
    match step["type"]:
        case "Replace":  # A regular expression can match one byte.
            matched = len(step["pattern"].get("String", "").encode()) or 1
            return max(1, len(step["content"].encode()) / matched)
        case "Prepend":
            return 1 + len(step["prepend"].encode())
        case "Precompiled":
            return _longest_replacement(base64.b64decode(step["precompiled_charsmap"]))
    return _FACTORS.get(step["type"], 1)


def _longest_replacement(charsmap: bytes) -> int:
    """SentencePiece's map is a trie's size, the trie, and the replacements, each ended by a NUL."""
    return max(1, *map(len, charsmap[4 + int.from_bytes(charsmap[:4], "little") :].split(b"\0")))
