"""The fastest script that we know for a dataset: Jinja, fastokens and pyarrow. It writes only IDs.

python -m benchmarks.dataset_peer FOLDER ROWS.jsonl OUT.parquet
"""

import json
import sys
from itertools import islice
from pathlib import Path

BATCH = 256


def main(folder: str, rows: str, out: str) -> None:
    sys.modules["torch"] = None  # type: ignore[assignment]  # As if it were not installed.
    import fastokens
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from transformers.utils.chat_template_utils import _compile_jinja_template

    config = json.loads(Path(folder, "config.json").read_text())
    template = _compile_jinja_template(config.pop("source"))
    tokenizer = fastokens.Tokenizer.from_json_str(Path(folder, "tokenizer.json").read_text())
    schema = pa.schema({"input_ids": pa.list_(pa.int32())})
    with Path(rows).open() as file, pq.ParquetWriter(out, schema) as writer:
        while lines := list(islice(file, BATCH)):
            texts = [template.render(config | json.loads(line)) for line in lines]
            ids, offsets = tokenizer.encode_batch_flat(texts)
            starts = np.frombuffer(offsets, np.int64).astype(np.int32)
            lists = pa.ListArray.from_arrays(starts, np.frombuffer(ids, np.int32))
            writer.write_batch(pa.record_batch([lists], schema=schema))


if __name__ == "__main__":
    main(*sys.argv[1:])
