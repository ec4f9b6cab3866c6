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
    `tolerance` is (orbits, 1 + variables). The time's is a share of the period. A negative one marks
    a variable that accumulates, whose mean gain per period is allowed for. `adjacent` compares each period with the next alone, which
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
    # The ring's size is a power of two, so a mask finds an event's place.
    mask, oldest, worst = len(events) - 1, max(count - len(events), 0), 0.0
    all_laps = (count - 1 - oldest) // cycle
    last, earliest = events[(count - 1) & mask], events[(count - 1 - all_laps * cycle) & mask]
    for first in range(count - 1, count - 1 - cycle, -1):
        laps = 0
        for index in range(first - cycle, oldest - 1, -cycle):
            event, following = events[index & mask], events[(index + cycle) & mask]
            reference, laps = (following, 1) if adjacent else (events[first & mask], laps + 1)
            for i in range(len(tolerance)):
                if i == 0:
                    miss = abs((following[0] - event[0]) * all_laps / (last[0] - earliest[0]) - 1)
                else:
                    gain = laps * (last[i] - earliest[i]) / all_laps if tolerance[i] < 0 else 0.0
                    miss = abs(reference[i] - event[i] - gain)
                miss /= abs(tolerance[i])
                if not miss <= enough:
                    return np.inf
                worst = max(worst, miss)
    return worst
