"""Whether an orbit repeats: its state must recur at the maxima of some variable, or at a map's iterates."""

import numpy as np

from pipeline.dynamics.kernels import entry_point, kernel

# A cycle must fit this much better than its divisors, or it may be a shorter one, still ringing.
_SEPARATION = 20.0
_LEAST_EVENTS = 6


@entry_point
def find_periods(
    events: np.ndarray, counts: np.ndarray, tolerance: np.ndarray, adjacent: bool, periods: np.ndarray
) -> None:
    """Sets `periods`, (orbits), to the shortest period in steps that any ring of events shows, or NaN.

    `events` is (orbits, rings, kept, 1 + variables), time first, and `counts` is (orbits, rings).
    `tolerance` is (orbits, 1 + variables). A negative one marks a column that accumulates: its gain per
    period must then repeat, within that share. `adjacent` compares each period with the next alone, which
    forgives a slow drift; otherwise all are compared with the last, which exposes a torus near resonance.
    """
    for orbit in range(len(events)):
        periods[orbit] = np.nan
        for ring in range(events.shape[1]):
            period = _period(events[orbit, ring], counts[orbit, ring], tolerance[orbit], adjacent)
            if period < periods[orbit] or np.isnan(periods[orbit]):
                periods[orbit] = period


@kernel
def _period(events: np.ndarray, count: int, tolerance: np.ndarray, adjacent: bool) -> float:
    size = len(events)
    kept = min(count, size)
    for cycle in range(1, (kept - 1) // 3 + 1 if kept >= _LEAST_EVENTS else 0):
        mismatch = _mismatch(events, count, cycle, tolerance, adjacent, 1.0)
        if mismatch > 1:
            continue
        bound = _SEPARATION * mismatch
        for divisor in range(1, cycle // 2 + 1):
            if cycle % divisor == 0 and _mismatch(events, count, divisor, tolerance, adjacent, bound) < bound:
                return np.nan
        laps = (kept - 1) // cycle
        return (events[(count - 1) % size, 0] - events[(count - 1 - laps * cycle) % size, 0]) / laps
    return np.nan


@kernel
def _mismatch(
    events: np.ndarray, count: int, cycle: int, tolerance: np.ndarray, adjacent: bool, enough: float
) -> float:
    """The worst failure to repeat after `cycle` events, in tolerances; it stops once beyond `enough`."""
    size, worst = len(events), 0.0
    # The size is a power of two, so a mask finds an event's place in the ring.
    last, lap_before = events[(count - 1) & (size - 1)], events[(count - 1 - cycle) & (size - 1)]
    for first in range(count - 1, count - 1 - cycle, -1):
        for index in range(first - cycle, max(count - size, 0) - 1, -cycle):
            event, following = events[index & (size - 1)], events[(index + cycle) & (size - 1)]
            reference = following if adjacent else events[first & (size - 1)]
            for i in range(len(tolerance)):
                if tolerance[i] < 0:
                    miss = abs((following[i] - event[i]) / (last[i] - lap_before[i]) - 1) / -tolerance[i]
                else:
                    miss = abs(event[i] - reference[i]) / tolerance[i]
                if not miss <= enough:
                    return np.inf
                worst = max(worst, miss)
    return worst
