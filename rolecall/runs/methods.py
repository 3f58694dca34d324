"""The training methods that a dataset run writes for. It imports no numpy, so a command's help can use it."""

from collections.abc import Mapping
from typing import Literal

from rolecall.io.wording import counted
from rolecall.requests.preferences import Kind

Method = Literal["sft", "dpo", "kto"]
MethodChoice = Literal["auto", Method]

COLUMNS: Mapping[Method, tuple[str, ...]] = {
    "sft": ("input_ids", "assistant_masks", "labels", "row"),
    "dpo": ("prompt_ids", "chosen_ids", "rejected_ids", "row"),
    "kto": ("prompt_ids", "completion_ids", "label", "row"),
}
"""By the names that TRL's collators read."""

_USES: Mapping[Method, str] = {
    "sft": "The examples are for SFT, and none has a rejected or bad answer.",
    "dpo": "The examples are for DPO: each has a prompt, a chosen answer and a rejected one.",
    "kto": "The examples are for KTO: each has a prompt, an answer and its label.",
}


def account_of(method: Method, rows: int, judged: Mapping[Kind, int]) -> str:
    if method == "sft" and not judged:
        return ""
    kinds = (
        (judged.get("pair", 0), "preference pair", ""),
        (judged.get("good", 0), "answer", " labelled good"),
        (judged.get("bad", 0), "answer", " labelled bad"),
        (rows - sum(judged.values()), "other row" if judged else "plain row", ""),
    )
    *most, last = [counted(count, noun) + label for count, noun, label in kinds if count] or ["no rows"]
    found = f"{', '.join(most)} and {last}" if most else last
    advice = " No answer is bad, so SFT may suit it better." * (method == "kto" and set(judged) == {"good"})
    return f"The file has {found}. {_USES[method]}{advice}"


Replies = Literal["fewest", "all", "last", "each"]
"""Train on all replies in the fewest examples that have each as the newest reply is written,
on all in one example, on the last one only, or on each in an example of its own."""
