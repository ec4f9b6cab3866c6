"""Settings that speed up a process of our own, and that we would not impose on a user's."""

import gc
import sys
from importlib.abc import MetaPathFinder
from typing import Any

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from malloc.h


def collect_garbage_rarely() -> None:
    """By default, a quarter of the time that large libraries take to load goes to the cycle collector."""
    gc.set_threshold(100_000)


def keep_freed_memory() -> None:
    """glibc gives each large block back to the system, which zeroes it again for the next training step.

    That is a fifth or more of the ViT's time on a CPU. Call this before any thread starts.
    """
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, 2**30)):
            ctypes.CDLL(None).mallopt(option, value)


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
