"""A reply's first token would merge with the prompt's last.

In training, the end of the prompt and the first word were one token. When the prompt is encoded alone,
the model gets the first half as a token of its own. A trailing space is the usual cause.

Bad:
    {%- for m in messages %}{{ '<|im_start|>' + m.role + ': ' + text(m.content) + '<|im_end|>' }}{% endfor %}
    {{- '<|im_start|>assistant: ' if add_generation_prompt }}

Good:
    {%- for m in messages %}{{ '<|im_start|>' + m.role + ': ' + text(m.content) + '<|im_end|>' }}{% endfor %}
    {{- '<|im_start|>assistant:' if add_generation_prompt }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if reply.prompt and reply.opening and reply.prompt.text == reply.opening.text:
            start, last = reply.body.span[0], reply.prompt.outcome.tokens[-1]
            for merged in reply.body.tokens[:1]:
                if merged.start < start and merged.id != last.id:
                    yield Found(
                        "warning",
                        last.text,
                        f"The prompt ends with the token {quoted(last.text)}, "
                        f"which a finished reply has as part of {quoted(merged.text)}.",
                        "End the generation prompt before that text, and let the model write it.",
                        Passage.of(reply.prompt.outcome, last),
                    )
