import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rolecall.runs.datasets import parquet_join


def table(seed, rows):
    chance = np.random.default_rng(seed)
    lists = [chance.integers(0, 200_000, size).tolist() for size in chance.integers(1, 50, rows)]
    return pa.table({"ids": lists, "row": chance.integers(0, 2**40, rows), "even": np.arange(rows) % 2 == 0})


def file_of(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}, {"row_group_size": 100}])
def test_joined_files_read_as_their_rows_in_order(options):
    tables = [table(seed, rows) for seed, rows in enumerate([1, 3000, 2, 20_000, 7])]
    parquet_join.join((file_of(each, **options) for each in tables), out := io.BytesIO())
    assert pq.read_table(out).equals(pa.concat_tables(tables))


def test_the_footer_is_the_one_that_a_single_writer_gives():
    """So no place is missed that pyarrow's reader ignores and another reader uses."""
    tables = [table(seed, 500) for seed in range(20)]
    parquet_join.join(map(file_of, tables), joined := io.BytesIO())
    with pq.ParquetWriter(whole := io.BytesIO(), tables[0].schema) as writer:
        for each in tables:
            writer.write_table(each)
    assert joined.getvalue() == whole.getvalue()
