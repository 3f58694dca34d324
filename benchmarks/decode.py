"""IDs to text, whole and as a stream, beside `tokenizers` and fastokens.

    python -m benchmarks.decode [MODEL]

The text is real prose, code and other alphabets. Each figure is the least CPU time of several turns.
"""

import sys
import time
import timeit
from collections.abc import Callable

import fastokens
from tokenizers.decoders import DecodeStream

import rolecall
from benchmarks.real_text import real_text
from benchmarks.site import MODEL

SIZES = (30, 2_000, 100_000)
TURNS = 5


def ways(template: rolecall.Template) -> dict[str, Callable[[list[int]], str]]:
    reference = template.vocabulary.tokenizer
    fast = fastokens.Tokenizer.from_json_str(template.snapshot.read().decode())
    endless = template.replace(stop_ids=[], stop_strings=[])

    def ours_streamed(ids: list[int]) -> str:
        decoder = endless.decoder()
        return "".join([decoder.feed(each) for each in ids])

    def theirs_streamed(ids: list[int]) -> str:
        stream = DecodeStream(skip_special_tokens=False)
        return "".join([stream.step(reference, each) or "" for each in ids])

    return {
        "`Template.decode`": template.decode,
        "`tokenizers`": lambda ids: reference.decode(ids, skip_special_tokens=False),
        "fastokens": lambda ids: fast.decode(ids, skip_special_tokens=False),
        "`Decoder`": ours_streamed,
        "`DecodeStream`": theirs_streamed,
    }


def main(model: str = MODEL) -> None:
    template = rolecall.load(model)
    pieces = (piece for row in zip(*real_text(600_000).values(), strict=False) for piece in row)
    ids, decoders = template.encode_text("".join(pieces)).ids, ways(template)
    print(f"| Tokens | {' | '.join(decoders)} |\n|" + "---:|" * (len(decoders) + 1))
    for some in (ids[:size] for size in SIZES):
        # A stream holds back a character that the last token leaves unfinished.
        if len({decode(some).rstrip("\ufffd") for decode in decoders.values()}) != 1:
            sys.exit(f"The texts of {len(some):,} tokens differ.")
        calls, names = max(1, 10_000 // len(some)), {"ids": some}
        timers = [
            timeit.Timer("decode(ids)", timer=time.process_time, globals=names | {"decode": decode})
            for decode in decoders.values()
        ]
        turns = [[timer.timeit(calls) / calls for timer in timers] for _ in range(TURNS)]
        figures = (f"{min(own) * 1e6:,.1f} µs" for own in zip(*turns, strict=True))
        print(f"| {len(some):,} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
