"""`Template.encode` beside Jinja and fastokens on each of trl's 118 original templates, on one thread.

    python -m benchmarks.templates [NAME ...]

Each has SmolLM2's vocabulary, with its own markers as control tokens. A template counts for the
conversations that it accepts, and for an agent's only if it writes the tools' results.
"""

import os
import statistics
import sys
from contextlib import suppress

from benchmarks import encoders
from benchmarks.conversations import KINDS, Maker
from benchmarks.dataset_rows import ONE_THREAD
from rolecall import RolecallError
from tests.checks.equipped import equipped, originals

ROUNDS = 5
_FEWEST_AGENT_TOKENS = 20_000


def main() -> None:
    os.environ.update(ONE_THREAD)
    found: dict[str, list[tuple[float, str]]] = {kind: [] for kind in KINDS}
    for name in sys.argv[1:] or originals():  # type: ignore[no-untyped-call]
        template, maker = equipped(name), Maker()  # type: ignore[no-untyped-call]
        tried = {"Rolecall": encoders.ours(template), "peer": encoders.jinja(template)}
        for kind, bodies in KINDS.items():
            with suppress(RolecallError):
                template.render(**next(bodies(maker, 1)), add_generation_prompt=True)
                tokens, times = encoders.medians(bodies(maker, ROUNDS), tried)
                if "agent" not in kind or tokens > _FEWEST_AGENT_TOKENS:
                    found[kind].append((times["peer"] / times["Rolecall"], name))
    print("| Conversation | Templates | Median | Worst |\n|---|--:|--:|---|")
    for kind, ratios in found.items():
        median = statistics.median([ratio for ratio, _ in ratios] or [0])
        worst = ", ".join(f"{ratio:.1f}× ({name})" for ratio, name in sorted(ratios)[:5])
        print(f"| {kind} | {len(ratios)} | {median:.1f}× | {worst} |")


if __name__ == "__main__":
    main()
