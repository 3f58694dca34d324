"""`AutoTokenizer` and the model's own `tokenizer.json` give different IDs.

transformers rebuilds some tokenizers. Programs that use it then disagree with those that read the file,
such as llama.cpp, and at most one of them matches training.

Bad:
    tokenizer_class = "GPT2Tokenizer"

Good:
    tokenizer_class = "PreTrainedTokenizerFast"
"""

from collections.abc import Iterator

from rapidfuzz.distance import Prefix

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.tokens import stretches
from rolecall.tokens.vocabulary import vocabulary_of


def check(trial: Trial) -> Iterator[Found]:
    template = trial.template
    if not trial.rendered:
        return
    for loader, snapshot in template.snapshots.items():
        if snapshot.hash == template.snapshot.hash:
            continue
        outcomes = [
            each
            for each in trial.rendered
            if not each.probe.setting and not any(t.neutralized for t in each.tokens)
        ]
        texts = [outcome.text for outcome in outcomes]
        theirs = stretches.tokenize(vocabulary_of(snapshot).tokenizer, snapshot.hash, texts, offsets=False)
        for outcome, other in zip(outcomes, theirs, strict=True):
            if outcome.ids != other.ids:
                yield _found(outcome, other.ids, template.loader, loader)
                return


def _found(outcome: Outcome, other_ids: list[int], own: str, other: str) -> Found:
    same = Prefix.similarity(outcome.ids, other_ids)
    at = Passage.of(outcome, *outcome.tokens[max(same - 1, 0) : same + 2])
    message = f"transformers and tokenizer.json give different IDs for {quoted(at.text)}."
    remedy = f"Send servers the IDs of this loader, `{own}`. Choose `{other}` if training used that."
    return Found("warning", "tokenizer", message, remedy, at)
