"""Shortening the start of a command."""

import sys


def keep_pandas_out_of_arrow() -> None:
    """PyArrow imports pandas, for half a second, just to see whether a value is one of its types.

    It asks once, so a process that will hand it no pandas object can let that one attempt fail.
    """
    import pyarrow

    if "pandas" not in sys.modules:
        sys.modules["pandas"] = None  # type: ignore[assignment]
        pyarrow.array([0])
        del sys.modules["pandas"]
