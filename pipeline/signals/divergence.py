"""The largest Lyapunov exponent of a recording, from how fast neighbours part (after Rosenstein et al.)."""

from dataclasses import dataclass

import numpy as np

from pipeline.signals.neighbours import delayed, nearest, spread_over
from pipeline.signals.preparation import Prepared

QUERIES = 1000
FITTED_SHARE = 0.38  # of the rise
LEAST_GROWTH = 0.6  # in e-foldings; over less, a slope says nothing


@dataclass(frozen=True)
class Divergence:
    steps: np.ndarray  # in samples before averaging
    separation: np.ndarray  # mean logarithm of the distance, 0 for unrelated states
    exponent: float | None  # per sample before averaging


def divergence(prepared: Prepared) -> Divergence:
    signal, lag, cycle = prepared.smooth, prepared.lag, prepared.cycle
    is_map = cycle < 5
    offsets = lag * np.arange(2 if is_map else 6)
    horizon = int(min(len(signal) // 4, max(40, 25 * cycle)))
    vectors = delayed(signal, np.arange(len(signal) - offsets[-1]), offsets).astype(np.float32)
    library = vectors[:-horizon]
    queries = spread_over(len(library), QUERIES)
    partners = nearest(library, queries, 1, min(round(2 * cycle), len(library) // 8))[:, 0]
    steps = np.arange(0, horizon, lag)
    apart = delayed(signal, queries, lag * np.arange(len(steps) + len(offsets) - 1))
    apart -= delayed(signal, partners, lag * np.arange(len(steps) + len(offsets) - 1))
    squares = sum(apart[:, first : first + len(steps)] ** 2 for first in range(len(offsets))) / len(offsets)
    separation = 0.5 * np.log(squares / 2 + 1e-12).mean(axis=0)

    # Neighbours are chosen partly for their noise, which flatters the first distances. Late ones saturate.
    first = 2 if is_map else 3
    rise = separation.max() - separation[first]
    last = max(first + 1, int(np.argmax(separation > separation[first] + FITTED_SHARE * rise)))
    slope = np.polyfit(steps[first : last + 1], separation[first : last + 1], 1)[0] / prepared.factor
    return Divergence(
        steps * prepared.factor, separation, float(slope) if rise > LEAST_GROWTH and slope > 0 else None
    )
