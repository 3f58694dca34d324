"""One of the model's configs does not name the token that ends a reply.

Rolecall stops at the IDs of every config, and other programs read only one. `generate` reads
`generation_config.json`, or else `config.json`. Trainers and GGUF converters read the tokenizer's EOS.

Bad:
    eos_token_id = [0]

Good:
    eos_token_id = [2]
"""

from collections.abc import Iterator

from rolecall.checks.rules import Found, Passage, Trial, quoted


def check(trial: Trial) -> Iterator[Found]:
    named = trial.template.config_stops
    for_generation = "generation_config.json" if "generation_config.json" in named else "config.json"
    for reply in trial.replies:
        ends = [token for token in reply.ending.tokens if token.id in trial.template.stop_ids]
        for file in named if ends else ():
            # A tokenizer has one EOS, so only a plain reply can be held against it.
            matters = file == for_generation or (file == "tokenizer_config.json" and reply.kind == "reply")
            if matters and not any(token.id in named[file] for token in ends):
                yield Found(
                    "warning" if file == for_generation else "info",
                    file,
                    f"The model's {file} names {', '.join(map(str, named[file]))} as EOS, "
                    f"but a {reply.kind} ends with {quoted(ends[0].text)} ({ends[0].id}).",
                    f"Give servers and trainers the bundle's stop IDs, or add {ends[0].id} to that file.",
                    Passage.of(reply.ending.outcome, ends[0]),
                )
