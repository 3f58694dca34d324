"""Reading the rows of a dataset, whatever its format and shape."""

from rolecall.requests.shapes import SHAPES, Shape
from rolecall.runs.rows.dataset import DatasetFile, open_dataset
from rolecall.runs.rows.judged import Judged
from rolecall.runs.rows.row import Row
from rolecall.runs.rows.shard_format import Shard, read_judged, read_shard

__all__ = [
    "SHAPES",
    "DatasetFile",
    "Judged",
    "Row",
    "Shape",
    "Shard",
    "open_dataset",
    "read_judged",
    "read_shard",
]
