"""What a turn says about being trained."""

from typing import Any

from rolecall.errors import ConversationError
from rolecall.requests.notes import Reading
from rolecall.requests.values import truth_of

TRAINING_FLAGS = (
    *("weight", "train", "trainable", "training"),
    *("loss", "loss_weight", "loss_scale", "loss_mask", "step_loss_mask"),
)
_OTHER_FLAGS = frozenset({*TRAINING_FLAGS, "label", "masked"} - {"weight"})
_UNFINISHED = (
    *(("finish_reason", "length"), ("finish_reason", "content_filter"), ("stop_reason", "max_tokens")),
    *(("stop_reason", "model_context_window_exceeded"), ("status", "incomplete"), ("status", "in_progress")),
)


def read_flags(message: dict[str, Any], is_reply: bool, reading: Reading) -> None:
    """Each way to say that a turn is not trained becomes OpenAI's."""
    if "weight" in message and message["weight"] not in (0, 1):
        raise ConversationError(f"weight must be 0 or 1, not {message['weight']!r:.40}.")
    for flag in [key for key in message if key in _OTHER_FLAGS]:
        if (truth := truth_of(message[flag])) is not None:
            del message[flag]
            if truth == (flag == "masked"):
                message |= {"weight": 0} if is_reply else {}
            elif not is_reply:
                reading.doubt(f"Its field {flag!r} asks to train it, and only replies are trained.")
    if is_reply and message.get("weight") != 0:
        doubt_unfinished(message, reading)


def without_weights(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value for key, value in message.items() if key != "weight"} for message in messages]


def doubt_row_flags(unread: dict[str, Any], reading: Reading) -> None:
    for name, value in unread.items():
        if name.lower() in TRAINING_FLAGS and truth_of(value) is False and reading.is_strict:
            reading.doubt(f"Its column {name!r} is {value!r}, which may say not to train it.")


def doubt_unfinished(logged: dict[str, Any], reading: Reading) -> None:
    """Training on a reply that a server cut off teaches a model to stop there."""
    for key, value in _UNFINISHED:
        if logged.get(key) == value and reading.is_strict:
            reading.doubt(f"Its {key} is {value!r}, so the reply was cut off.")
