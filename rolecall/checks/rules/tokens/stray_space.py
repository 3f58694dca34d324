r"""The template writes whitespace that becomes a token of its own beside a control token.

It is usually indentation that leaked out of the source, or a space that SentencePiece would have added
anyway. The model did not see that token in training.

Bad:
    {{- ' <|im_start|>' + m.role + '\n' }}

Good:
    {{- '<|im_start|>' + m.role + '\n' }}
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.tokens.encoding import Token

_REACH = 4


def check(trial: Trial) -> Iterator[Found]:
    for outcome in trial.rendered:
        # A space that would merge with a message stands alone if that is empty or starts with whitespace.
        if trial.severity(outcome) != "error" or outcome.probe.case:
            continue
        for index, token in enumerate(outcome.tokens):
            is_own_space = token.text.isspace() and token.origin.kind == "template"
            if is_own_space and (place := _place(trial, outcome, index)):
                at = Passage.of(outcome, token)
                yield Found(
                    "warning",
                    place,
                    f"The template writes {quoted(at.text)} {place}, "
                    f"and the model gets the extra token {token.id}.",
                    "Remove it, unless the model was trained with it. `{%-` strips the whitespace before it.",
                    at,
                    cause="start of the prompt" if index == 0 else ("space", token.origin.line),
                    is_effect=True,
                )


def _place(trial: Trial, outcome: Outcome, index: int) -> str | None:
    tokens = outcome.tokens
    token = tokens[index]
    if index == 0:
        return "at the start of the prompt"
    # SentencePiece's own space covers the character after it.
    if not outcome.text[token.start : token.end].strip("\n").isspace():
        return None
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    if following and following.control:
        # Formats on a tokenizer that puts a space before each word often have one before EOS too.
        is_customary = following.id == trial.template.eos_id and _adds_a_space(trial)
        return None if is_customary or _is_prose(trial, tokens, index) else f"before {quoted(following.text)}"
    ends_line = following is None or "\n" in token.text + following.text[:1]
    for earlier in reversed(tokens[max(index - (_REACH if ends_line else 1), 0) : index]):
        if earlier.control:
            return (
                f"after {quoted(earlier.text)}" if earlier is tokens[index - 1] else "at the end of a header"
            )
        if earlier.origin.kind != "template":
            break
    return None


def _adds_a_space(trial: Trial) -> bool:
    return trial.template.encode_text("a").tokens[0].piece.startswith(b" ")


def _is_prose(trial: Trial, tokens: list[Token], index: int) -> bool:
    """Instructions name a tag in the middle of a sentence, where a separator has it beside a message."""
    words = tokens[max(index - _REACH, 0) : index]
    is_sentence = len(words) == _REACH and all(t.origin.kind == "template" and not t.control for t in words)
    return (
        is_sentence and tokens[index + 1].id not in trial.template.stop_ids and not words[-1].text.isspace()
    )
