"""Shortening the start of a process of our own."""

import gc
import sys
from importlib.abc import MetaPathFinder
from typing import Any


def collect_garbage_rarely() -> None:
    """By default, a quarter of the time that large libraries take to load goes to the cycle collector."""
    gc.set_threshold(100_000)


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
