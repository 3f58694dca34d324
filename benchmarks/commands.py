"""Whole commands, from start to exit, on the plain install.

    python -m benchmarks.commands [ROUNDS [MODEL...]]

`rolecall render` runs beside a script that prints the same prompt with transformers, turn about, and neither
can import torch. A cold run has an empty cache. The exit status is 1 if the two differ in text or count.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from typing import NamedTuple

from benchmarks import stacks
from benchmarks.real_text import real_text
from benchmarks.site import MODEL, listening, milliseconds
from rolecall import Client
from rolecall.formats import hub

ROLECALL = "from rolecall.cli.main import main\nif __name__ == '__main__':\n    main()"
PEER = """
import json, sys
from transformers import PreTrainedTokenizerFast
tokenizer = PreTrainedTokenizerFast.from_pretrained(sys.argv[1])
text = tokenizer.apply_chat_template(json.load(open(sys.argv[2])), tokenize=False)
sys.stdout.buffer.write(text.encode())
print(f"{len(tokenizer.encode(text, add_special_tokens=False)):,} tokens", file=sys.stderr)
"""
FILES = {
    "command.py": ROLECALL,
    "peer.py": PEER,
    "plain/sitecustomize.py": "import sys\nsys.modules['torch'] = None",
}


class Seconds(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def median(runs: list[Seconds]) -> Seconds:
    return Seconds(*map(statistics.median, zip(*runs, strict=True)))


def run(work: Path, cache: str, *arguments: object) -> tuple[Seconds, tuple[bytes, list[bytes]]]:
    paths = os.pathsep.join([str(work / "plain"), str(Path(__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": paths, "ROLECALL_CACHE": str(work / cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start, used = time.perf_counter(), sum(getrusage(RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=work, env=environment, capture_output=True, check=False)
    if done.returncode not in (0, 1) or b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    seconds = Seconds(time.perf_counter() - start, sum(getrusage(RUSAGE_CHILDREN)[:2]) - used)
    return seconds, (done.stdout, done.stderr.splitlines()[-1:])


def folders(work: Path, given: list[str]) -> list[Path]:
    if given:
        return [Path(name).absolute() for name in given]
    for name, data in hub.download(MODEL).files.items():
        (work / "SmolLM2").mkdir(exist_ok=True)
        (work / "SmolLM2" / name).write_bytes(data)
    corpus = os.environ.get("ROLECALL_CORPUS")
    others = [Path(corpus, "models", name).absolute() for name in ("qwen3", "gemma-3") if corpus]
    return [work / "SmolLM2", *others]


def measure(work: Path, folder: Path, rounds: int) -> None:
    commands = {
        "render": ["render", folder, "chat.json"],
        "check": ["check", folder],
        "diff": ["diff", folder, "--template", "other.jinja"],
        "export": ["export", folder, "--format", "hf", "--lossy", "--out", f"{folder.name}-export"],
    }
    times = defaultdict(list)
    for turn in range(rounds):
        seconds, expected = run(work, "unused", "peer.py", folder, "chat.json")
        times["transformers", "warm"].append(seconds)
        for name, arguments in commands.items():
            for state in ("cold", "warm") if name == "render" or turn == 0 else ():
                seconds, printed = run(work, f"cache-{folder.name}-{name}-{turn}", "command.py", *arguments)
                times[name, state].append(seconds)
                if name == "render" and printed != expected:
                    sys.exit(f"{folder.name}: the two prompts differ.")
    peer = median(times.pop(("transformers", "warm")))
    print(f"{folder.name}: the transformers script takes {peer}")
    for (name, state), runs in times.items():
        ours = median(runs)
        ratios = f", {peer.wall / ours.wall:.1f}x the script's speed ({peer.cpu / ours.cpu:.1f}x by CPU)"
        print(f"  {name}, {state}: {ours}{ratios if name == 'render' else ''}", flush=True)


def measure_registry(work: Path, folder: Path) -> None:
    """The second import finds its tokenizers in the site's cache."""
    site = stacks.site_on("default", ROLECALL_CACHE=str(work / f"site-{folder.name}"))
    with site as env, listening(env, "serve") as (port, _):
        token = os.environ["ROLECALL_TOKEN"] = stacks.import_templates(env, {})
        url = f"http://127.0.0.1:{port}"
        for state in ("cold", "warm"):
            seconds, _ = run(work, "unused", "command.py", "import", folder, "--name", state, "--url", url)
            print(f"  import, {state}: {seconds.wall:.2f} s")
        client = Client(url, token, cache=work / "client", timeout=60)
        first, *later = (milliseconds(client.get, "cold", version=1) for _ in range(100))
        print(f"  Client.get: {first:.0f} ms at first, then {statistics.median(later):.1f} ms", flush=True)


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 7
    turns = zip(["user", "assistant"] * 4 + ["user"], real_text(150_000)["prose"], strict=False)
    chat = [{"role": role, "content": text[:800]} for role, text in turns]
    other = "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "plain").mkdir()
        for file, text in (FILES | {"chat.json": json.dumps(chat), "other.jinja": other}).items():
            (work / file).write_text(text)
        seconds = median([run(work, "unused", "command.py", "--help")[0] for _ in range(rounds)])
        print(f"--help: {seconds}")
        for folder in folders(work, sys.argv[2:]):
            measure(work, folder, rounds)
            measure_registry(work, folder)


if __name__ == "__main__":
    main()
