"""A full check of each of trl's original templates, beside transformers rendering and encoding the probes.

    python -m benchmarks.checks

Each template is new to the process, so its time includes compiling it. Its tokenizer is already loaded.
The exit status is 1 when the median is a second or more.
"""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast

import rolecall
from rolecall.probes import PROBES

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATES = Path(__file__).parent.parent / ".cache/trl/trl/chat_templates"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def apply_to_probes(peer: Any, source: str) -> None:
    for probe in PROBES.values():
        with suppress(Exception):
            peer.apply_chat_template(
                probe.messages,
                probe.tools,
                chat_template=source,
                add_generation_prompt=probe.add_generation_prompt,
            )


def main() -> None:
    model, peer = rolecall.load(MODEL), PreTrainedTokenizerFast.from_pretrained(MODEL)
    rolecall.check(model)
    rows = []
    for path in sorted(TEMPLATES.glob("*.jinja")):
        if "_training" not in path.stem:
            template = model.replace(template=path.read_text(encoding="utf-8"))
            ours = seconds(partial(rolecall.check, template))
            rows.append((ours, seconds(partial(apply_to_probes, peer, template.source)), path.stem))
    if not rows:
        sys.exit("trl's templates are not downloaded. Run `make test` once.")
    rows.sort()
    print("| Template | Check | transformers, the probes alone | Ratio |\n|---|---:|---:|---:|")
    for title, (ours, theirs, name) in (("Median", rows[len(rows) // 2]), ("Slowest", rows[-1])):
        print(f"| {title} ({name}) | {ours * 1000:.0f} ms | {theirs * 1000:.0f} ms | {ours / theirs:.1f}× |")
    print(f"Median ratio of {len(rows)}: {statistics.median(ours / theirs for ours, theirs, _ in rows):.1f}×")
    sys.exit(int(rows[len(rows) // 2][0] >= 1))


if __name__ == "__main__":
    main()
