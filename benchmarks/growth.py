"""What ten times the usual template, conversation and history costs.

    python -m benchmarks.growth [conversation|template|history ...]

All runs in this one process, renders included, on SQLite. Each figure is CPU time, from a few tries.
The exit status is 1 when ten times the size costs more than `MOST` times as much.
"""

import os
import sys
from importlib import import_module

from benchmarks.dataset_rows import ONE_THREAD
from benchmarks.site import new_home
from rolecall import site

MOST = 13  # "About ten": such times vary by a fifth, and a larger heap is slower to reach.
SUBJECTS = {"history": "growth_history", "conversation": "growth_inputs", "template": "growth_inputs"}


def main(*subjects: str) -> int:
    with new_home(**ONE_THREAD) as env:
        os.environ.clear()
        os.environ.update(env)
        site.start_django()
        import_module("django.core.management").call_command("migrate", verbosity=0)
        print("| Ten times the | Work | Usual | Ten times | Ratio | Target |\n|---|---|---:|---:|---:|---:|")
        ratios = []
        for subject in subjects or SUBJECTS:
            for grown, usual, large in getattr(import_module(f"benchmarks.{SUBJECTS[subject]}"), subject)():
                for work in usual:
                    ratios.append(large[work] / usual[work])
                    figures = f"{usual[work]:,.1f} ms | {large[work]:,.1f} ms | {ratios[-1]:.1f}× | {MOST}×"
                    print(f"| {grown} | {work} | {figures} |", flush=True)
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
