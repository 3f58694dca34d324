"""`Template.encode` beside transformers' `apply_chat_template`, in one run.

    python -m benchmarks.encode [MODEL ...]

Both get the same conversations, turn about, and must give the same IDs. No text is ever repeated
between conversations, so only a chat that grows gains from the cache. With ROLECALL_CORPUS set, the
default models include its Llama 3.1, Qwen3 and Mistral. The exit status is 1 when a target is missed.
"""

import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from transformers import PreTrainedTokenizerFast

import rolecall

Messages = list[dict[str, str]]

ROUNDS = 200
PROSE = " ".join(" ".join(topics.values()).split())  # Python's own manual: real prose with some code
CHANCE = random.Random(0)


def turns(count: int, characters: int, first: int = 0) -> Messages:
    starts = [CHANCE.randrange(len(PROSE) - characters) for _ in range(count)]
    return [
        {"role": ("user", "assistant")[index % 2], "content": PROSE[start : start + characters]}
        for index, start in enumerate(starts, first)
    ]


def new(count: int, characters: int) -> Iterator[Messages]:
    return (turns(count, characters) for _ in range(ROUNDS))


def growing(count: int, characters: int, encode: Callable[[Messages], object]) -> Iterator[Messages]:
    """Chats that have been encoded once at `count` turns, and then gain a reply and a question five times."""
    for _ in range(ROUNDS // 5):
        chat = turns(count, characters)
        encode(chat)
        for _ in range(5):
            chat = chat + turns(2, characters, len(chat))
            yield chat


def medians(chats: Iterator[Messages], *encoders: Callable[[Messages], list[int]]) -> list[float]:
    times: list[list[float]] = [[] for _ in encoders]
    for chat in chats:
        results = []
        for encode, spent in zip(encoders, times, strict=True):
            start = time.perf_counter()
            results.append(encode(chat))
            spent.append(time.perf_counter() - start)
        if any(ids != results[0] for ids in results):
            sys.exit(f"The IDs differ for {chat}")
    return [statistics.median(spent) * 1000 for spent in times]


def measure(model: str) -> bool:
    template = rolecall.load(model)
    peer: Any = PreTrainedTokenizerFast.from_pretrained(model)
    theirs = partial(peer.apply_chat_template, add_generation_prompt=True, return_dict=False)

    def ours(chat: Messages) -> list[int]:
        return template.encode(chat, add_generation_prompt=True).ids

    cases = [
        ("new, 41 turns of 800 characters", new(41, 800), 1),
        ("new, 5 turns of 800", new(5, 800), 1),
        ("new, 1 turn of 80", new(1, 80), 0),
        ("growing from 41 turns of 800", growing(41, 800, ours), 5),
        ("growing from 3 turns of 80", growing(3, 80, ours), 0),
    ]
    met = True
    for name, chats, target in cases:
        mine, other = medians(chats, ours, theirs)
        verdict = f" (target {target}×)" if target else ""
        print(f"| {Path(model).name} | {name} | {mine:.2f} | {other:.2f} | {other / mine:.1f}×{verdict} |")
        met &= other / mine >= target
    return met


def main() -> None:
    corpus = os.environ.get("ROLECALL_CORPUS")
    local = [f"{corpus}/models/{name}" for name in ("llama-3.1", "qwen3", "mistral-v1")] if corpus else []
    print("| Model | Conversation | Rolecall, ms | transformers, ms | Speed |\n|---|---|---|---|---|")
    results = [measure(model) for model in sys.argv[1:] or ["HuggingFaceTB/SmolLM2-135M-Instruct", *local]]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
