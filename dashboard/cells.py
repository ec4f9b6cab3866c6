"""Any value as a table's cell."""

import json
from typing import Any

import pyarrow as pa

from lake.formats import json_safe


def as_cell(value: Any) -> Any:
    """Numbers stay numbers, and everything else becomes text."""
    if value is None or isinstance(value, str | int | float):
        return value
    value = json_safe(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def column_of(cells: list[Any]) -> pa.Array:
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError):  # a union's mixed types, or an integer beyond 64 bits
        return pa.array([None if cell is None else str(cell) for cell in cells])
