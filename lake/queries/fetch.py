"""Running a named query. Values are always bound, and each call has its own cursor, so threads can share."""

from typing import Any

import duckdb
import pyarrow as pa

from lake.errors import LakeError

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]


def fetch_table(connection: Connection, query: str, **values: Any) -> pa.Table:
    """`$name` in the query stands for the keyword `name`."""
    try:
        with connection.cursor() as cursor:
            return cursor.sql(query, params=values).to_arrow_table()
    except duckdb.Error as error:
        raise LakeError(f"Can't read the lake: {error}") from error


def fetch_rows(connection: Connection, query: str, **values: Any) -> list[Row]:
    return fetch_table(connection, query, **values).to_pylist(maps_as_pydicts="strict")
