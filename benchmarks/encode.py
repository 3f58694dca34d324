"""`Template.encode` beside its peers, on one thread.

    python -m benchmarks.encode [MODEL ...]

All get the same requests, parsed afresh from JSON, turn about, and must give the same IDs. The default
models are those of ROLECALL_CORPUS. `renderers` and `vllm-rs` take part for Qwen3.
The exit status is 1 when Qwen3 misses a target.
"""

import contextlib
import os
import sys
from pathlib import Path

import rolecall
from benchmarks import encoders
from benchmarks.conversations import KINDS, Maker
from benchmarks.dataset_rows import ONE_THREAD

ROUNDS = 32
PEER = "Jinja and fastokens"
TARGETS = dict(zip(KINDS, (1, 1.3, 1.5, 3), strict=True))
CORPUS_MODELS = ("qwen3", "llama-3.1", "gemma-3", "mistral-v1", "codellama-70b")


def measure(model: str) -> bool:
    template, name, met = rolecall.load(model), Path(model).name, True
    with contextlib.ExitStack() as stack:
        tried = {"Rolecall": encoders.ours(template), PEER: encoders.jinja(template)}
        slower = {"transformers": encoders.transformers(model)}
        if name == "qwen3":
            slower["renderers"] = encoders.renderers(template)
            slower["vllm-rs"] = stack.enter_context(encoders.vllm("rust", model))
        maker = Maker()
        for kind, bodies in KINDS.items():
            if "agent" in kind and "tool_calls" not in template.source:
                continue
            # In rounds of their own, since a slow peer empties the processor's caches for the next in turn.
            tokens, times = encoders.medians(bodies(maker, ROUNDS), tried)
            _, others = encoders.medians(
                bodies(maker, ROUNDS // 4), {"Rolecall": tried["Rolecall"], **slower}
            )
            ratios = {PEER: times[PEER] / times["Rolecall"]}
            ratios |= {peer: others[peer] / others["Rolecall"] for peer in slower}
            cells = ", ".join(f"{peer} {ratio:.1f}×" for peer, ratio in ratios.items())
            print(f"| {name} | {kind} | {tokens:,} | {times['Rolecall'] * 1000:.3f} | {cells} |", flush=True)
            met &= name != "qwen3" or ratios[PEER] >= TARGETS[kind]
    return met


def main() -> None:
    os.environ.update(ONE_THREAD)
    corpus = os.environ.get("ROLECALL_CORPUS")
    models = sys.argv[1:] or [f"{corpus}/models/{name}" for name in CORPUS_MODELS if corpus]
    if not models:
        sys.exit("Name a model, or set ROLECALL_CORPUS.")
    print("| Model | Conversation | Tokens | Rolecall, ms | Speed beside each peer |\n|---|---|--:|--:|---|")
    sys.exit(0 if all(list(map(measure, models))) else 1)


if __name__ == "__main__":
    main()
