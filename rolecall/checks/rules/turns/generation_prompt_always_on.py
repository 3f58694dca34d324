"""A new reply is opened even when `add_generation_prompt` is false.

Every finished conversation, and so every training example, ends with an empty open turn.

Bad:
    {%- if true %}

Good:
    {%- if add_generation_prompt %}
"""

from collections.abc import Iterator

from rolecall.checks import stops
from rolecall.checks.rules import Found, Trial, quoted
from rolecall.io.prefixes import shared_length


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind == "reply" and reply.gap and reply.unprompted:
            extra = reply.ending.after(shared_length(reply.ending.text, reply.gap.text))
            is_header = extra.text.strip() and reply.unprompted.text.endswith(extra.text)
            if is_header and not stops.stops_in(trial, extra):
                message = f"A finished conversation ends by opening a reply: {quoted(reply.ending.text)}."
                remedy = "Open the reply only inside `{%- if add_generation_prompt %}`."
                yield Found("error", "assistant", message, remedy, extra)
