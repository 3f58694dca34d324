"""How each kind of token is shown, in a terminal and in a notebook."""

from typing import NamedTuple


class Shade(NamedTuple):
    """Two fills, so that neighbouring tokens can be told apart."""

    fills: tuple[str, str]
    ink: str = "#1a1f2b"
    emphasis: str = ""


SHADES = {
    "control": Shade(("#3b3f8f", "#3b3f8f"), "#ffffff", "bold"),
    "template": Shade(("#e6e8ec", "#c9ced6")),
    "system": Shade(("#f1e4fb", "#d9bff0")),
    "user": Shade(("#dcebfd", "#afd0f7")),
    "assistant": Shade(("#dcf3e1", "#abdfb8")),
    "tool": Shade(("#fde5d8", "#f7c3a6")),
    "input": Shade(("#d6f3f2", "#a3dedb")),
    "neutralized": Shade(("#fdf0cc", "#f7d678"), emphasis="underline"),
    "unknown": Shade(("#ffffff", "#dddddd"), emphasis="italic"),
}


def spelled_out(text: str) -> str:
    """A token's tabs and newlines as signs, and its spaces too if it has nothing else."""
    shown = text.replace("\t", "→").replace("\n", "↵")
    return shown if text.strip() else shown.replace(" ", "·")
