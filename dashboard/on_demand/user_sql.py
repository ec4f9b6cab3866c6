"""A viewer's query, within its limits."""

import warnings
from pathlib import Path

import pyarrow as pa

from dashboard.on_demand.worker import Cap
from lake.sql import reading
from lake.views import Limits, connect_confined
from pipeline.errors import InputError

SECONDS, GIGABYTES, MOST_ROWS, MOST_BYTES = 10, 1, 100_000, 50_000_000
_ADVICE = "Narrow the query, or run it with `lyapscope sql`."
# DuckDB's own limits miss some functions, so the worker is also ended from outside.
CAP = Cap(SECONDS + 5, GIGABYTES + 1, _ADVICE)
_ROWS_PER_BATCH = 512


def run_query(root: Path, query: str, _lake_version: object) -> tuple[pa.Table, bool]:
    """The result, and whether it was cut short. The version keeps an old result from being reused."""
    limits = Limits(SECONDS, f"{GIGABYTES}GB")
    with connect_confined(root, limits) as connection, reading(connection, query) as cursor:
        with warnings.catch_warnings(action="ignore"):  # about a copy, which is small here
            reader = cursor.to_arrow_reader(_ROWS_PER_BATCH)
        batches, rows, size = [], 0, 0
        try:
            for batch in reader:
                room = min(MOST_ROWS - rows, len(batch) * (MOST_BYTES - size) // max(batch.nbytes, 1))
                if room < len(batch):
                    # `take` copies, where a slice would carry the whole batch along.
                    batches.append(batch.take(pa.array(range(room), pa.int32())))
                    return _joined(batches, reader.schema), True
                batches.append(batch)
                rows, size = rows + len(batch), size + batch.nbytes
        except (OSError, pa.ArrowException) as error:  # how an error of DuckDB's arrives through Arrow
            raise InputError(str(error)) from error
        return _joined(batches, reader.schema), False


def _joined(batches: list[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """Dates become text, since DuckDB's reach further than Python's."""
    table = pa.Table.from_batches(batches, schema).combine_chunks()
    is_dated = (pa.types.is_date(field.type) or pa.types.is_timestamp(field.type) for field in schema)
    columns = [
        column.cast(pa.string()) if dated else column for column, dated in zip(table, is_dated, strict=True)
    ]
    return pa.table(columns, names=table.column_names)
