r"""The generation prompt differs from how finished replies open.

The model was trained on finished replies, so it is asked to go on from tokens that it has not seen
there. A difference in reasoning tags alone is a warning: it may be meant, but one request is then not a
prefix of the next.

Bad:
    {{- '<|im_start|>assistant ' }}

Good:
    {{- '<|im_start|>assistant\n' }}
"""

import re
from collections.abc import Iterator

from rolecall.checks import markers
from rolecall.checks.replies import Reply, split_at_reasoning
from rolecall.checks.rules import Found, Passage, Severity, Trial, quoted
from rolecall.io.prefixes import shared_length


def check(trial: Trial) -> Iterator[Found]:
    for reply, prompt, opening in trial.prompted_replies():
        others = [
            each.opening.text for each in trial.replies if each.opening and each.setting == reply.setting
        ]
        has_no_prompt = reply.unprompted and reply.unprompted.text == prompt.text
        if has_no_prompt and opening.text.rstrip() == prompt.text.rstrip():
            continue
        if severity := _severity(prompt, opening, others):
            yield _found(trial, reply, severity, prompt, opening)


def _severity(prompt: Passage, opening: Passage, others: list[str]) -> Severity | None:
    asked, asked_reasoning = split_at_reasoning(prompt.text)
    written, written_reasoning = split_at_reasoning(opening.text)
    # Whitespace before a reasoning tag may belong to that tag.
    longer, shorter = (asked, written) if asked_reasoning else (written, asked)
    only_one_reasons = bool(asked_reasoning) != bool(written_reasoning)
    if asked == written or (
        only_one_reasons and longer.startswith(shorter) and longer[len(shorter) :].isspace()
    ):
        is_known = any(split_at_reasoning(other)[1].startswith(asked_reasoning) for other in others)
        return None if is_known else "warning"
    if asked_reasoning or not written.startswith(asked):
        return "warning" if _adds_a_line(prompt, written) else "error"
    # Where a call or reasoning goes on differently from this header, the rest is the model's to choose.
    header = max([0, *(token.start - prompt.span[0] for token in prompt.controls)])
    left_to_the_model = any(asked[header:] in other and written[header:] not in other for other in others)
    if left_to_the_model or written == f"{asked} ":
        return None
    return "error"


def _adds_a_line(prompt: Passage, written: str) -> bool:
    """Some formats have a header line, such as an addressee, that only the prompt carries."""
    lines = prompt.text.split("\n")
    return any(
        re.fullmatch(r"\w+: .+", line) and "\n".join(lines[:number] + lines[number + 1 :]) == written
        for number, line in enumerate(lines)
    )


def _found(trial: Trial, reply: Reply, severity: Severity, prompt: Passage, opening: Passage) -> Found:
    shared = shared_length(prompt.text, opening.text)
    # Both are quoted from the last control token before they part.
    starts = (token.start - prompt.span[0] for token in prompt.controls)
    start = max((each for each in starts if 0 <= each < shared), default=0)
    about_reasoning = split_at_reasoning(prompt.text)[1] and severity == "warning"
    return Found(
        severity,
        " ".join(filter(None, ["reasoning" if about_reasoning else reply.context, reply.setting])),
        f"The prompt opens a reply with {quoted(prompt.text[start:])}, "
        f"but finished replies open with {quoted(opening.text[start:])}.",
        "Make the generation prompt the start of a finished reply.",
        prompt.after(min(shared, len(prompt.text) - 1)),
        cause=markers.cause_in(trial, prompt, opening) or reply.disagreement,
        is_effect=True,
    )
