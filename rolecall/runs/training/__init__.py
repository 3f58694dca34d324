"""Rows to training examples: IDs, loss masks, and what is wrong with each row."""

from rolecall.runs.flags import FLAGS, KEEPABLE, NEVER_WRITTEN, Flag, Flagged, Keepable
from rolecall.runs.methods import Replies
from rolecall.runs.training.encoder import RowEncoder
from rolecall.runs.training.examples import Examples

__all__ = [
    "FLAGS",
    "KEEPABLE",
    "NEVER_WRITTEN",
    "Examples",
    "Flag",
    "Flagged",
    "Keepable",
    "Replies",
    "RowEncoder",
]
