"""What reading a file gives: evenly sampled signals, and notes on how they were obtained."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

VERSION = 1


@dataclass(frozen=True, eq=False)
class Channel:
    """One signal, oldest sample first. `values` has NaN at gaps; `dt` is None where time is unknown."""

    name: str
    number: int
    values: NDArray[np.float64]
    dt: float | None = None
    time_unit: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Recording:
    """A file's signals. `notes` concern all of them; a channel's own notes concern it alone."""

    name: str
    channels: tuple[Channel, ...]
    notes: tuple[str, ...] = ()
