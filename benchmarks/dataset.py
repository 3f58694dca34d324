"""`rolecall dataset` beside `benchmarks/dataset_peer.py`, each as a whole command on one core. For Linux.

    python -m benchmarks.dataset [MODEL ...]

Both read the same JSONL file and write Parquet, and their IDs must be equal. Only Rolecall also makes masks
and checks each row. Times are CPU time, with start-up and render processes. With ROLECALL_CORPUS set, the
default models are two of its own. The exit status is 1 unless Rolecall is at least level on chats.
"""

import json
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import pyarrow.parquet as pq

import rolecall
from benchmarks.dataset_rows import ONE_THREAD, SMOLLM, Kind, bodies, calling, chat, short
from benchmarks.real_text import real_text
from rolecall.tokens.boundaries import pattern_of

KINDS = {"chats": (chat, 20_000), "short": (short, 50_000), "tool calls": (calling, 5_000)}
CORPUS_MODELS = ("qwen3", "mistral-v1")
TEXT_BYTES = 90_000_000


def write_rows(path: Path, kind: Kind, count: int, pieces: list[str]) -> None:
    characters: Iterator[str] = (character for piece in pieces for character in piece)

    def unseen(size: int) -> str:
        if len(text := "".join(islice(characters, size))) < size:
            sys.exit("This Python has too little text installed. Install the project's development needs.")
        return text

    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in bodies(kind, count, unseen))


def _run(command: list[str]) -> tuple[float, float]:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def cost_of(*arguments: object) -> tuple[float, float]:
    """The CPU seconds of a command with its children, and the peak megabytes of its largest process."""
    # From a new process, since a command's peak starts at that of its parent.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run, [sys.executable, *map(str, arguments)]).result()


def measure(model: str, pieces: list[str], folder: Path) -> bool:
    template, met = rolecall.load(model), True
    source = template.sources["default"]
    (folder / "tokenizer.json").write_bytes(template.snapshot.read())
    (folder / "config.json").write_text(json.dumps({**template.own_variables, "source": source}))
    # The peer lets input forge a token, so its IDs would differ.
    spelled = pattern_of([text for text, _ in template.vocabulary.added_texts.values()]).search
    pieces = [piece for piece in pieces if not spelled(piece)]
    rows, ours, theirs = folder / "rows.jsonl", folder / "ours.parquet", folder / "theirs.parquet"
    # The plain install has no CuPy, which `auto` would import to look for a GPU.
    command = (
        "-m",
        "rolecall",
        "dataset",
        model,
        rows,
        "--out",
        ours,
        "--keep",
        "doubtful,lost",
        "--backend",
        "cpu",
    )
    write_rows(rows, short, 1, pieces)
    cost_of(*command)  # It fills the user's cache.
    for name, (kind, count) in KINDS.items():
        if kind is calling and "tool_calls" not in source:
            continue
        write_rows(rows, kind, count, pieces)
        seconds, peak = cost_of(*command)
        peer, _ = cost_of("-m", "benchmarks.dataset_peer", folder, rows, theirs)
        if not pq.read_table(ours)["input_ids"].equals(pq.read_table(theirs)["input_ids"]):
            sys.exit(f"The IDs differ for {name} with {model}.")
        figures = f"{seconds:.1f} | {peer:.1f} | {peer / seconds:.2f}× | {peak:,.0f}"
        print(f"| {Path(model).name} | {count:,} {name} | {figures} |", flush=True)
        met &= kind is not chat or seconds <= peer
    return met


def main() -> None:
    corpus = os.environ.get("ROLECALL_CORPUS")
    models = [f"{corpus}/models/{name}" for name in CORPUS_MODELS] if corpus else [SMOLLM]
    pieces = list(dict.fromkeys(piece for kind in real_text(TEXT_BYTES).values() for piece in kind))
    random.Random(0).shuffle(pieces)
    print("| Model | Rows | Rolecall, s | Peer, s | Speed | Peak memory, MB |\n|---|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(model, pieces, Path(folder)) for model in sys.argv[1:] or models]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
