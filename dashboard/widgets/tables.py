"""A table with its download."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa
import streamlit as st

from lake.formats import json_safe, write_csv
from lake.queries.fetch import Row
from pipeline.figures.tables import Table
from pipeline.jobs.figures.files import table_file

MOST_ROWS_SHOWN = 5_000
_LIST_ITEMS_SHOWN = 12
_CHARACTERS_SHOWN = 2_000


def file_name(name: str, suffix: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip("-.") + f".{suffix}"


def _rows(data: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in data.to_batches(4096):
        yield from zip(*(column.to_pylist(maps_as_pydicts="lossy") for column in batch), strict=True)


def as_csv(data: pa.Table) -> bytes:
    file = io.StringIO()
    write_csv(file, data.column_names, _rows(data))
    return file.getvalue().encode()


def _brief(cell: pa.Scalar) -> str | None:
    if not cell.is_valid:
        return None
    if pa.types.is_list(cell.type) and len(cell) > _LIST_ITEMS_SHOWN:
        start = json.dumps(json_safe(cell.values[:_LIST_ITEMS_SHOWN].to_pylist()), ensure_ascii=False)
        return f"{start[:-1][:_CHARACTERS_SHOWN]}, … {len(cell):,} in all]"
    value = json_safe(cell.as_py(maps_as_pydicts="lossy"))
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:_CHARACTERS_SHOWN]


def _for_screen(data: pa.Table) -> pa.Table:
    def shown(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
        if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):
            return pa.array(map(_brief, column), pa.string())
        return column

    return pa.table([shown(column) for column in data.slice(0, MOST_ROWS_SHOWN)], names=data.column_names)


def _download(label: str, make_file: Callable[[], bytes], name: str, suffix: str) -> None:
    look: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, make_file, file_name(name, suffix), key=f"{suffix}-{name}", **look)


def csv_button(name: str, make_table: Callable[[], pa.Table]) -> None:
    """The table is made only when the button is pressed."""
    _download("CSV", lambda: as_csv(make_table()), name, "csv")


def show_table(
    rows: pa.Table | list[Row],
    name: str,
    columns: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """`columns` picks, orders and titles the columns on screen; the download has all of them."""
    data = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
    shown = data.select([key for key in columns if key in data.column_names]) if columns else data
    with st.container(gap="xxsmall"):
        st.dataframe(_for_screen(shown), hide_index=True, column_config=columns, placeholder="–", **options)
        with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            if len(data) > MOST_ROWS_SHOWN:
                st.caption(f"The first {MOST_ROWS_SHOWN:,} rows of {len(data):,}; the download has them all.")
            csv_button(name, lambda: data)


def offer_table(table: Table, name: str) -> None:
    """For a table that may go into a paper."""
    for label, suffix in (("CSV", "csv"), ("LaTeX", "tex")):
        _download(label, partial(table_file, table, suffix), name, suffix)  # type: ignore[arg-type]


def records_of(table: Table) -> list[Row]:
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]
