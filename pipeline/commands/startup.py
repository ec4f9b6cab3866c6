"""Shortening the start of a command."""

import sys
from importlib.abc import MetaPathFinder
from typing import Any


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out_of_arrow() -> None:
    """PyArrow imports pandas, for half a second, just to see whether a value is one of its types.

    It asks once, so a process that will hand it no pandas object can let that one attempt fail.
    """
    import pyarrow

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pyarrow.array([0])
    finally:
        sys.meta_path.remove(finder)
