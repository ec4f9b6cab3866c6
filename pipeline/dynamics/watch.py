"""What is noted of an orbit's shape as it goes by, in place of the orbit itself."""

from typing import NamedTuple

import numpy as np

from pipeline.dynamics.block import RECENT, Block
from pipeline.dynamics.kernels import kernel

# Per segment and variable: its range, the range of its change per step, and moments about its first value.
LOW, HIGH, SLOWEST, FASTEST, ANCHOR, SUM, SQUARES = range(7)
STATISTICS = 7
# A rise of less than this share of a variable's size is rounding noise, not a maximum.
_PROMINENCE = 1e-12


class Maxima(NamedTuple):
    """The time, in steps, and the whole state at each variable's latest maxima."""

    events: np.ndarray  # (width, variables, kept, 1 + variables), a ring
    counts: np.ndarray  # (width, variables)
    of_rate: np.ndarray  # (variables * width): 1 where a variable only accumulates, so its rate is watched
    scale: np.ndarray  # the largest magnitude so far; like the rest, per variable and lane
    trough: np.ndarray  # the lowest value since the last maximum
    found: np.ndarray


def new_maxima(events: np.ndarray, counts: np.ndarray, of_rate: np.ndarray, scale: np.ndarray) -> Maxima:
    size = scale.size
    return Maxima(
        events, counts, of_rate.flatten(), scale.flatten(), np.full(size, np.inf), np.zeros(size, np.uint8)
    )


@kernel
def open_segment(block: Block, statistics: np.ndarray) -> None:
    state = block.rows[0]
    for i in range(statistics.shape[1]):
        statistics[LOW, i] = statistics[HIGH, i] = statistics[ANCHOR, i] = state[i]
        statistics[SLOWEST, i], statistics[FASTEST, i] = np.inf, -np.inf
        statistics[SUM, i] = statistics[SQUARES, i] = 0


@kernel
def observe(block: Block, statistics: np.ndarray, n: int) -> None:
    state, previous, latest = block.rows[0], block.recent[(n - 1) % RECENT], block.recent[n % RECENT]
    low, high, slowest, fastest = statistics[LOW], statistics[HIGH], statistics[SLOWEST], statistics[FASTEST]
    anchor, total, squares = statistics[ANCHOR], statistics[SUM], statistics[SQUARES]
    for i in range(len(low)):
        value, change, offset = state[i], state[i] - previous[i], state[i] - anchor[i]
        low[i], high[i] = min(low[i], value), max(high[i], value)
        slowest[i], fastest[i] = min(slowest[i], change), max(fastest[i], change)
        total[i] += offset
        squares[i] += offset * offset
        latest[i] = value


@kernel
def note_scale(maxima: Maxima, statistics: np.ndarray) -> None:
    for i in range(len(maxima.scale)):
        maxima.scale[i] = max(maxima.scale[i], statistics[HIGH, i], -statistics[LOW, i])


@kernel
def note_maxima(block: Block, maxima: Maxima, n: int) -> None:
    """Looks for maxima at step n - 2, the latest with two samples on either side."""
    recent, (_, _, of_rate, scale, trough, found) = block.recent, maxima
    a, b, c, d = (
        recent[(n - 4) % RECENT],
        recent[(n - 3) % RECENT],
        recent[(n - 2) % RECENT],
        recent[(n - 1) % RECENT],
    )
    count = 0
    for i in range(len(found)):
        left, middle, right = b[i] - of_rate[i] * a[i], c[i] - of_rate[i] * b[i], d[i] - of_rate[i] * c[i]
        trough[i] = min(trough[i], left)
        found[i] = (middle > left) & (middle >= right) & (middle - trough[i] > _PROMINENCE * scale[i])
        count += found[i]
    i = 0
    while count:
        if found[i]:
            _note(block, maxima, n - 2, i)
            trough[i] = np.inf
            count -= 1
        i += 1


@kernel
def _note(block: Block, maxima: Maxima, n: int, at: int) -> None:
    _, p1, p2, p3, p4 = _quartic(block.recent, n, at, maxima.of_rate[at])
    shift = 0.0
    for _ in range(3):
        slope = p1 + shift * (2 * p2 + shift * (3 * p3 + shift * 4 * p4))
        bend = 2 * p2 + shift * (6 * p3 + shift * 12 * p4)
        shift = min(max(shift - slope / bend, -1.0), 1.0) if bend < 0 else shift
    variable, lane = divmod(at, block.width)
    event = maxima.events[lane, variable, maxima.counts[lane, variable] % maxima.events.shape[2]]
    maxima.counts[lane, variable] += 1
    event[0] = n + shift
    for i in range(len(event) - 1):
        p0, p1, p2, p3, p4 = _quartic(block.recent, n, i * block.width + lane, 0.0)
        event[1 + i] = p0 + shift * (p1 + shift * (p2 + shift * (p3 + shift * p4)))


@kernel
def _quartic(recent: np.ndarray, n: int, at: int, of_rate: float) -> tuple[float, float, float, float, float]:
    """Coefficients of the polynomial through the five samples around step n."""

    def sample(offset: int) -> float:
        return recent[(n + offset) % RECENT, at] - of_rate * recent[(n + offset - 1) % RECENT, at]

    middle = sample(0)
    near_odd, far_odd = sample(1) - sample(-1), sample(2) - sample(-2)
    near_even, far_even = sample(1) + sample(-1) - 2 * middle, sample(2) + sample(-2) - 2 * middle
    odd = (8 * near_odd - far_odd) / 12, (far_odd - 2 * near_odd) / 12
    even = (16 * near_even - far_even) / 24, (far_even - 4 * near_even) / 24
    return middle, odd[0], even[0], odd[1], even[1]
