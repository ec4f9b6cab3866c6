"""A viewer's query, within its limits."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from dashboard.cells import as_cell, column_of
from dashboard.on_demand.worker import Cap
from lake.sql import column_names, reading
from lake.views import Limits, connect_confined

SECONDS, GIGABYTES, MOST_ROWS, MOST_BYTES = 10, 1, 100_000, 20_000_000
# DuckDB's own limits miss some functions, so the worker is also ended from outside.
CAP = Cap(SECONDS + 5, GIGABYTES + 1, "Narrow the query, or run it with `lyapscope sql`.")


def run_query(root: Path, query: str, _lake_version: object) -> tuple[pa.Table, bool]:
    """The result, and whether it was cut short. The version keeps an old result from being reused."""
    limits = Limits(SECONDS, f"{GIGABYTES}GB")
    rows: list[list[Any]] = []
    size = 0
    with connect_confined(root, limits) as connection, reading(connection, query) as cursor:
        names = column_names(cursor)
        while (row := cursor.fetchone()) is not None and len(rows) < MOST_ROWS:
            cells = list(map(as_cell, row))
            if (size := size + sum(len(cell) if isinstance(cell, str) else 8 for cell in cells)) > MOST_BYTES:
                break
            rows.append(cells)
    columns = [column_of([cells[place] for cells in rows]) for place in range(len(names))]
    return pa.table(columns, names=names), row is not None
