"""Exponents, their error and their running estimate, from the growth of each segment of a run.

Sums over segments use `cumsum`, whose order of addition does not depend on the number of orbits.
"""

from typing import NamedTuple

import numpy as np

from pipeline.dynamics.shape import EIGHTH, HALF, SEGMENTS


class Estimate(NamedTuple):
    """Rates per step, largest first, with the orbit as last axis."""

    exponents: np.ndarray
    errors: np.ndarray
    steps: np.ndarray  # over which they were measured
    running: np.ndarray  # (segments, orbits), NaN-padded
    running_steps: np.ndarray


def estimate(growth: np.ndarray, marks: np.ndarray, first: np.ndarray, lived: np.ndarray) -> Estimate:
    """Uses each orbit's segments from `first` on, as far as it `lived`. The error is that of batch means."""
    segments = np.arange(SEGMENTS)[:, None]
    ends = np.minimum(marks[:, None], lived)
    lengths = np.diff(ends, axis=0) * (segments >= first)
    growth = growth * (lengths > 0)[:, None]
    totals, elapsed, count = growth.cumsum(axis=0), lengths.cumsum(axis=0), (lengths > 0).sum(axis=0)
    exponents = totals[-1] / elapsed[-1]
    scatter = np.square(growth - exponents * lengths[:, None]).cumsum(axis=0)[-1]
    errors = np.sqrt(scatter * count / (count - 1)) / elapsed[-1]
    order, orbit = np.argsort(-exponents, axis=0, kind="stable"), np.arange(len(first))
    rows = np.argsort(lengths == 0, axis=0, kind="stable")
    padding = np.where(segments < count, 1.0, np.nan)
    return Estimate(
        exponents[order, orbit],
        np.where(count > 1, errors[order, orbit], np.nan),
        elapsed[-1],
        totals[rows, order[0], orbit] / elapsed[rows, orbit] * padding,
        ends[1:][rows, orbit] * padding,
    )


def sharpened(plain: Estimate, tapered: np.ndarray, regular: np.ndarray) -> Estimate:
    """Gives `regular` orbits their tapered rates, with the gap between the two tapers as their error."""
    soft, sharp = -np.sort(-tapered[:, :-1] / tapered[:, -1:], axis=1)
    return plain._replace(
        exponents=np.where(regular, sharp, plain.exponents),
        errors=np.where(
            regular, np.maximum(np.abs(sharp - soft), np.abs(sharp - plain.exponents) / 4), plain.errors
        ),
    )


def end_of_transient(growth: np.ndarray, marks: np.ndarray, earliest: int) -> np.ndarray:
    """The first segment from which every vector grows as it does in the second half."""
    lengths = np.diff(marks)[:, None, None]
    rate = growth[HALF:].cumsum(axis=0)[-1] / (marks[-1] - marks[HALF])
    surplus = growth - rate * lengths
    spread = np.sqrt(np.square(surplus[HALF:]).cumsum(axis=0)[-1] / (HALF - 1))
    first = np.full(growth.shape[-1], HALF)
    for candidate in (2 * EIGHTH, EIGHTH, 0):
        if candidate >= earliest:
            count = HALF - candidate
            allowed = 3 * spread * np.sqrt(count * (1 + count / HALF))
            alike = (np.abs(surplus[candidate:HALF].cumsum(axis=0)[-1]) <= allowed).all(axis=0)
            first[alike] = candidate
    return first


def kaplan_yorke(exponents: np.ndarray) -> np.ndarray:
    """The dimension at which the summed exponents, (variables, orbits) largest first, pass through zero."""
    sums = exponents.cumsum(axis=0)
    share = np.clip(1 + sums / np.abs(exponents), 0, 1)
    return np.where(sums >= 0, 1.0, share).cumsum(axis=0)[-1]
