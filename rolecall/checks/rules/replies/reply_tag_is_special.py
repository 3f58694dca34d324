"""A tag around reasoning or a tool call is a special token.

Servers and `decode` drop special tokens from a reply when `skip_special_tokens` is on, which is their
default. A parser that reads the text then never sees the tag, and the reasoning or the call comes back as
content. Tags in bars or capitals, such as `<|call|>`, are special by design, and their parsers expect it.

Bad:
    special_added_tokens = ["<think>", "</think>"]

Good:
    added_tokens = ["<think>", "</think>"]
"""

import re
from collections.abc import Iterator

from rolecall.checks.rules import Found, Trial, quoted
from rolecall.io.wording import listed
from rolecall.replies.model import ReplyFormat, texts_of
from rolecall.template.control import is_plain_tag
from rolecall.tokens.boundaries import pattern_of


def check(trial: Trial) -> Iterator[Found]:
    if not (form := trial.reply_format):
        return
    special = {text for each, text in trial.special_texts.items() if each not in trial.template.stop_ids}
    parts = {"reasoning": ReplyFormat(reasoning=form.reasoning), "tool call": ReplyFormat(calls=form.calls)}
    for part, own in parts.items():
        if tags := list(dict.fromkeys(re.findall(pattern_of(special), "\n".join(texts_of(own))))):
            yield Found(
                "warning" if any(map(is_plain_tag, tags)) else "info",
                part,
                f"`skip_special_tokens` erases {listed(list(map(quoted, tags)))} from a reply's {part}.",
                'Parse the IDs, or turn that option off. Or set `"special": false` in the tokenizer.',
                trial.outcome(part),
            )
