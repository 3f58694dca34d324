"""The playground's speed, request to response, against a real `rolecall serve` on loopback.

    python -m benchmarks.playground

`apply_chat_template` is timed on the same conversations in the same run. It gives IDs alone, with no
origins, HTML or HTTP. Keystrokes are timed again while another page has one new template after another
checked, and while it has templates checked that hang. The exit status is 1 when a keystroke's median misses.
"""

import json
import random
import re
import statistics
import sys
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pydoc_data.topics import topics
from typing import Any

from transformers import AutoTokenizer

from benchmarks.site import MODEL, NAME, Site, milliseconds, running_site

PAGE = f"/playground/{NAME}/"
TARGETS_MS = {2_000: 15, 100_000: 100}
DURING_CHECKS = "the same, during checks"
DURING_A_HANG = "the same, during a check that hangs"
ROUNDS = 12
WARM_UP = 3
MESSAGE_WORDS = 120
LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
WORDS = " ".join(topics.values()).split()  # Python's own manual: real prose with some code

Messages = list[dict[str, str]]


class Playground(Site):
    on_screen: tuple[str, ...] = ()  # The page tells which chunks it holds.

    def preview(self, messages: Messages, source: str | None) -> None:
        edits = {"sources": {"default": source}} if source else {}
        state = {"input": {"chat": {"messages": messages}}, "edits": edits, "on_screen": self.on_screen}
        status, html = self.request("POST", f"{PAGE}versions/1/preview/", json.dumps(state).encode())
        self.on_screen = tuple(key.decode() for key in re.findall(b'data-key="([0-9a-f]*)"', html))
        if status != 200 or not html.startswith(b'<div class="chunk"'):
            sys.exit(f"The preview failed ({status}): {html[:500]!r}")

    def findings(self, source: str) -> None:
        state = json.dumps({"edits": {"sources": {"default": source}}}).encode()
        status, answer = self.request("POST", f"{PAGE}versions/1/findings/", state)
        if status != 200 or "html" not in json.loads(answer):
            sys.exit(f"The check failed ({status}): {answer[:500]!r}")


@contextmanager
def checking(site: Playground, source: str) -> Iterator[None]:
    """Another page has findings computed without a pause, and never for a template that is cached."""
    other, done = Playground(site.port, site.session), threading.Event()

    def keep_checking() -> None:
        while not done.is_set():
            other.findings(f"{source}{{# {uuid.uuid4()} #}}")

    with ThreadPoolExecutor(1) as pool:
        checks = pool.submit(keep_checking)
        try:
            yield
        finally:
            done.set()
        checks.result()


def conversation(tokens: int, tokenizer: Any, rng: random.Random) -> Messages:
    """Turns of words in a fresh order, up to the first that reaches this many tokens."""
    messages: Messages = []
    while tokens > 0:
        content = " ".join(rng.choices(WORDS, k=MESSAGE_WORDS))
        messages.append({"role": "assistant" if len(messages) % 2 else "user", "content": content})
        tokens -= len(tokenizer.encode(content))
    return messages


def cases(tokens: int, tokenizer: Any) -> dict[str, list[tuple[Messages, str | None]]]:
    rng = random.Random(tokens)
    *known, last = conversation(tokens, tokenizer, rng)
    steps = range(1, WARM_UP + ROUNDS + 1)

    def typing(key: str) -> list[tuple[Messages, str | None]]:
        return [([*known, last | {"content": last["content"] + key * n}], None) for n in steps]

    return {
        "keystroke in a message": typing("x"),
        DURING_CHECKS: typing("y"),
        DURING_A_HANG: typing("z"),
        "keystroke in the template": [([*known, last], tokenizer.chat_template + "x" * n) for n in steps],
        "new conversation": [(conversation(tokens, tokenizer, rng), None) for _ in steps],
    }


def measure(
    site: Playground, tokenizer: Any, steps: list[tuple[Messages, str | None]]
) -> tuple[list[float], list[float]]:
    ours, theirs = [], []
    for messages, source in steps:
        ours.append(milliseconds(site.preview, messages, source))
        apply = tokenizer.apply_chat_template
        theirs.append(milliseconds(apply, messages, chat_template=source, add_generation_prompt=True))
    return ours[WARM_UP:], theirs[WARM_UP:]


def main() -> int:
    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL, model_max_length=sys.maxsize)
    missed = False
    print("| Tokens | Request | Median | 90th percentile | Target | `apply_chat_template` |")
    print("|---:|---|---:|---:|---:|---:|")
    checked = {DURING_CHECKS: tokenizer.chat_template, DURING_A_HANG: LOOP}
    with running_site() as (started, _):
        site = Playground(started.port, started.session)
        site.findings(tokenizer.chat_template)
        for tokens, target in TARGETS_MS.items():
            for name, steps in cases(tokens, tokenizer).items():
                with checking(site, checked[name]) if name in checked else nullcontext():
                    ours, theirs = measure(site, tokenizer, steps)
                count = len(tokenizer.apply_chat_template(steps[-1][0])["input_ids"])
                figures = (
                    statistics.median(ours),
                    statistics.quantiles(ours, n=10)[-1],
                    target,
                    statistics.median(theirs),
                )
                print(f"| {count:,} | {name} | " + " | ".join(f"{each:.0f} ms" for each in figures) + " |")
                missed |= name.startswith("keystroke") and figures[0] >= target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
