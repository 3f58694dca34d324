r"""A message that is not the assistant's has a reply's header, or a header runs into its message.

The model takes the text for its own words, or cannot tell where the role ends and the message begins.

Bad:
    {{- '<|im_start|>assistant\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks.replies import split_at_reasoning
from rolecall.checks.rules import Found, Passage, Trial, quoted

_OTHERS = ("user message", "system prompt", "tool result")


def check(trial: Trial) -> Iterator[Found]:
    header = _reply_header(trial)
    for outcome, (piece, _, spans, _) in trial.each_placed(trial.built_in):
        start = spans[0][0] if spans else 0
        if header and piece.kind in _OTHERS and outcome.text.endswith(header, 0, start):
            at = Passage(outcome, (start - len(header), start))
            yield Found(
                trial.severity(outcome),
                piece.kind,
                f"A {piece.kind} is opened like a reply, with {quoted(header)}.",
                "Give it its own role's header.",
                at,
                cause=("reply's header", at.line),
            )
        follows_a_role = outcome.text.endswith(tuple(trial.template.roles), 0, start)
        if (
            follows_a_role
            and piece.kind in (*_OTHERS, "reply")
            and outcome.rendered.origin_between(start - 1, start).kind == "template"
        ):
            at = Passage(outcome, (start - 1, start + 1))
            message = f"The role runs into the message: {quoted(at.widened(8, 8).text)}."
            remedy = "Write the separator that follows the role, which is usually a newline."
            yield Found(trial.severity(outcome), "separator", message, remedy, at, is_effect=True)


def _reply_header(trial: Trial) -> str:
    """What opens a reply, after whatever ends the question."""
    reply = trial.plain_reply
    if not (reply and reply.opening):
        return ""
    ends = [token.end for token in reply.opening.controls if token.id in trial.template.stop_ids]
    return split_at_reasoning(
        reply.opening.outcome.text[max([reply.opening.span[0], *ends]) : reply.opening.span[1]]
    )[0].lstrip()
