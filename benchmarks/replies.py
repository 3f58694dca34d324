"""Parsing a reply, streamed and whole, beside transformers' response parser. Then a step of a rollout.

    python -m benchmarks.replies [MODEL]

The model is Qwen3 of ROLECALL_CORPUS, and the text is real prose and code. Times are for one token, in µs.
Each is the least CPU time of several turns, with the speed as a multiple of transformers' on the same input.
"""

import json
import os
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast
from transformers.utils.chat_parsing import ResponseParser

import rolecall
from benchmarks.real_text import real_text
from rolecall.formats import response_template
from rolecall.replies.samples import reply, tools_for

SIZES = (100, 2_000, 100_000)
ASK = [{"role": "user", "content": "Write it."}]
TOOLS = tools_for(reply(calls=[{"text": ""}]))
KINDS: dict[str, Callable[[str], dict[str, Any]]] = {
    "Reasoning, then text": lambda text: reply(text[len(text) // 2 :], text[: len(text) // 2]),
    "A call that writes a file": lambda text: reply(calls=[{"text": text}]),
}


def least(work: Callable[[], object], size: int) -> float:
    calls = max(1, 5_000 // size)
    return (
        min(timeit.repeat(work, timer=time.process_time, number=calls, repeat=5 if calls > 1 else 2)) / calls
    )


def sampled(template: rolecall.Template, prompt: list[int], message: dict[str, Any]) -> list[int]:
    ids = template.encode([*ASK, message], TOOLS).ids[len(prompt) :]
    return ids[: next(at for at, each in enumerate(ids) if each in template.stop_ids) + 1]


def streamed(start: Callable[[], Any], chunks: list[Any], end: str) -> Any:
    parser = start()
    for chunk in chunks:
        parser.feed(chunk)
    return getattr(parser, end)()


def parsing(template: rolecall.Template, text: str) -> None:
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=template.vocabulary.tokenizer)
    given = dict(response_template.exported(template).value or {})
    asked = template.encode(ASK, TOOLS, add_generation_prompt=True)
    prompt, ours = asked.ids, partial(template.parser, asked.ids, TOOLS)
    of_ids = partial(ResponseParser, given, prompt, tools=TOOLS, tokenizer=tokenizer)
    of_text = partial(ResponseParser, given, asked.text, tools=TOOLS)
    print("| Reply | Tokens | IDs, streamed | Text, streamed | IDs, whole |\n|---|" + "---:|" * 4)
    for (kind, make), size in ((kind, size) for kind in KINDS.items() for size in SIZES):
        ids = sampled(
            template, prompt, make(template.decode(template.encode_text(text[: size * 8]).ids[:size]))
        )
        each, pieces = [[one] for one in ids], [template.decode([one]) for one in ids]
        if _said(streamed(ours, each, "finish").message) != _said(streamed(of_ids, [ids], "finalize")[0]):
            sys.exit(f"The messages of {len(ids):,} tokens differ.")
        shown = []
        for theirs, chunks in ((of_ids, each), (of_text, pieces), (of_ids, [ids])):
            runs = partial(streamed, ours, chunks, "finish"), partial(streamed, theirs, chunks, "finalize")
            own, other = (least(run, size) / len(ids) * 1e6 for run in runs)
            shown.append(f"{own:.2f} ({other / own:.1f}×)")
        print(f"| {kind} | {len(ids):,} | {' | '.join(shown)} |")


def _said(message: dict[str, Any]) -> str:
    texts = [message.get(key, "").strip() for key in ("content", "reasoning_content")]
    return json.dumps([texts, [call["function"] for call in message.get("tool_calls", ())]])


def rolling(template: rolecall.Template, text: str) -> None:
    rollout, times = template.rollout(ASK, TOOLS), []
    ids = sampled(template, rollout.ids, reply(calls=[{"text": text[:200]}]))
    for step in range(200):
        start = time.process_time()
        rollout.add_reply(ids)
        rollout.add([{"role": "tool", "content": text[step * 2_000 :][:2_000]}])
        times.append(time.process_time() - start)
    early, late = (sorted(some)[5] * 1e3 for some in (times[5:15], times[-10:]))
    print(f"\nA step takes {early:.2f} ms early on, and {late:.2f} ms at {len(rollout.ids):,} tokens.")


def main(model: str = "") -> None:
    template = rolecall.load(model or Path(os.environ["ROLECALL_CORPUS"], "models/qwen3"))
    text = "".join(piece for row in zip(*real_text(900_000).values(), strict=False) for piece in row)
    parsing(template, text)
    rolling(template, text)


if __name__ == "__main__":
    main(*sys.argv[1:])
