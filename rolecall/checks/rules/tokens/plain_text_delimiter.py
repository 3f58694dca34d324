r"""Turns are separated by plain text, which cannot be protected.

A user who types the delimiter gives the model the very tokens that the template writes, and so can
speak as the assistant. Only a control token can be kept from input.

Bad:
    {%- for m in messages %}{{ '### ' + m.role + ':\n' + text(m.content) + '\n' }}
    {{- '<|im_end|>' if m.role == 'assistant' }}{% endfor %}{{ '### assistant:\n' if add_generation_prompt }}

Good:
    {%- for m in messages %}{{ '<|im_start|>' + m.role + '\n' + text(m.content) + '<|im_end|>' }}{% endfor %}
    {{- '<|im_start|>assistant\n' if add_generation_prompt }}
"""

from collections.abc import Iterator

from rolecall.checks import markers
from rolecall.checks.rules import Found, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.kind == "reply" and reply.opening and not reply.opening.controls:
            yield Found(
                "warning",
                "assistant",
                f"Replies open with the plain text {quoted(reply.opening.text)}, which users can type too.",
                "Use control tokens, or if the model was trained this way, keep that text out of input.",
                reply.opening,
                cause=markers.cause_in(trial, reply.opening),
                is_effect=True,
            )
