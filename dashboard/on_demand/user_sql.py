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
                    return pa.Table.from_batches(batches).combine_chunks(), True
                batches.append(batch)
                rows, size = rows + len(batch), size + batch.nbytes
        except (OSError, pa.ArrowException) as error:  # how an error of DuckDB's arrives through Arrow
            raise InputError(str(error)) from error
        return pa.Table.from_batches(batches, reader.schema).combine_chunks(), False
