"""The playground's speed, request to response, against a real `rolecall serve` on loopback.

    python -m benchmarks.playground

`apply_chat_template` is timed on the same conversations in the same run. It gives IDs alone, with no
origins, HTML or HTTP. The exit status is 1 when a median misses its target.
"""

import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pydoc_data.topics import topics
from typing import Any

from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAGE = "/playground/smollm2-135m-instruct/"
TARGETS_MS = {2_000: 50, 32_000: 300}
ROUNDS = 30
WARM_UP = 3
MESSAGE_WORDS = 120
START_SECONDS = 300
CSRF = "a" * 32
ROLECALL = [sys.executable, "-c", "from rolecall.cli.main import main; main()"]
SIGN_IN = """
from django.test import Client
from registry.models import User
client = Client()
client.force_login(User.objects.create_user("author"))
print(client.session.session_key)
"""
WORDS = " ".join(topics.values()).split()  # Python's own manual: real prose with some code

Messages = list[dict[str, str]]


class Site:
    def __init__(self, port: int, session: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port)
        self.headers = {"Cookie": f"rolecall_session={session}; rolecall_csrf={CSRF}", "X-CSRFToken": CSRF}

    def request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        self.connection.request(method, path, body, self.headers | {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        return response.status, response.read()

    def preview(self, messages: Messages, source: str | None) -> None:
        edits = {"sources": {"default": source}} if source else {}
        state = json.dumps({"input": {"chat": {"messages": messages}}, "edits": edits}).encode()
        status, html = self.request("POST", f"{PAGE}versions/1/preview/", state)
        if status != 200 or not html.startswith(b'<div class="chunk"'):
            sys.exit(f"The preview failed ({status}): {html[:500]!r}")


@contextmanager
def running_site() -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        own = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        env = own | {"ROLECALL_HOME": home}
        server = subprocess.Popen(
            [*ROLECALL, "serve", "--port", str(port)], env=env, stdout=subprocess.DEVNULL
        )
        try:
            wait_until(lambda: Site(port, "").request("GET", "/healthz")[0] == 200)
            shell = subprocess.check_output([*ROLECALL, "manage", "shell", "-c", SIGN_IN], env=env, text=True)
            site = Site(port, shell.split()[-1])
            wait_until(lambda: site.request("GET", PAGE)[0] == 200)
            yield site
        finally:
            server.terminate()
            server.wait()


def wait_until(ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        try:
            if ready():
                return
        except ConnectionError:
            pass
        time.sleep(0.5)
    sys.exit(f"The site did not start and import {MODEL}.")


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
    return {
        "keystroke in a message": [
            ([*known, last | {"content": last["content"] + "x" * n}], None) for n in steps
        ],
        "keystroke in the template": [([*known, last], tokenizer.chat_template + "x" * n) for n in steps],
        "new conversation": [(conversation(tokens, tokenizer, rng), None) for _ in steps],
    }


def milliseconds(call: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    call(*arguments, **keywords)
    return (time.perf_counter() - start) * 1000


def measure(
    site: Site, tokenizer: Any, steps: list[tuple[Messages, str | None]]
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
    with running_site() as site:
        for tokens, target in TARGETS_MS.items():
            for name, steps in cases(tokens, tokenizer).items():
                ours, theirs = measure(site, tokenizer, steps)
                count = len(tokenizer.apply_chat_template(steps[-1][0])["input_ids"])
                figures = (
                    statistics.median(ours),
                    statistics.quantiles(ours, n=10)[-1],
                    target,
                    statistics.median(theirs),
                )
                print(f"| {count:,} | {name} | " + " | ".join(f"{each:.0f} ms" for each in figures) + " |")
                missed |= figures[0] >= target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
