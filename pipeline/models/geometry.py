"""Distances between feature rows that come out the same, to the bit, on any number of threads."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

# Rows are rounded to a grid on which the longest spans this many bits. Every product and partial sum of a
# dot product is then exact in float64, so the order in which BLAS adds them cannot matter.
GRID_BITS = 24
# A feature that was nearly always zero in training must not outweigh all others when it is not.
MOST_DEVIATIONS = 10
BLOCK_VALUES = 2**22


@dataclass
class Scaler:
    """Centres rows, optionally divides each feature by its standard deviation, and rounds to the grid."""

    centre: np.ndarray
    deviation: np.ndarray | None
    spacing: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rows = _centred(x, self.centre, self.deviation)
        rows /= self.spacing
        return np.multiply(np.rint(rows, out=rows), self.spacing, out=rows)


def fit_scaler(x: np.ndarray, standardize: bool) -> Scaler:
    centre = x.mean(axis=0, dtype=np.float64)
    deviation = None
    if standardize:
        deviation = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, dtype=np.float64), 1)
    longest = math.sqrt(squared_lengths(_centred(x, centre, deviation)).max())
    return Scaler(centre, deviation, 2.0 ** (math.frexp(longest)[1] - GRID_BITS))


def _centred(x: np.ndarray, centre: np.ndarray, deviation: np.ndarray | None) -> np.ndarray:
    rows = x - centre
    if deviation is not None:
        rows /= deviation
        rows.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS, out=rows)
    return rows


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def row_blocks(x: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """`x` in pieces for which a matrix of `width` columns stays small."""
    rows = max(64, BLOCK_VALUES // max(width, x.shape[1]))
    return (x[first : first + rows] for first in range(0, len(x), rows))


def nearest(known: np.ndarray, blocks: Iterable[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices of, and distances to, the `count` nearest scaled rows. Only the last is in its sorted place."""
    known_squares = squared_lengths(known)
    indices, distances = [], []
    for rows in blocks:
        # A row's own length can't change its order of neighbours, so it is added to the chosen few.
        squares = (-2 * rows) @ known.T
        squares += known_squares
        indices.append(np.argpartition(squares, count - 1, axis=1)[:, :count].copy())
        chosen = np.take_along_axis(squares, indices[-1], axis=1) + squared_lengths(rows)[:, None]
        distances.append(np.sqrt(chosen.clip(0)))
    return np.concatenate(indices), np.concatenate(distances)


def sample_rows(x: np.ndarray, most: int) -> np.ndarray:
    """All rows, or a seeded sample of `most` of them."""
    return x if len(x) <= most else x[np.sort(np.random.default_rng(0).choice(len(x), most, replace=False))]
