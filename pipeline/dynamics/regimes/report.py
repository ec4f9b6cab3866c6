"""Turns the evidence and the judgement on a group of orbits into their rows of results."""

from typing import NamedTuple

import numpy as np

from pipeline.dynamics.batch import Batch
from pipeline.dynamics.regimes.exponents import (
    Estimate,
    accumulated,
    kaplan_yorke,
    of_vector,
    sharpened,
    spread_of_eighths,
    total,
)
from pipeline.dynamics.regimes.findings import REASON_OF, REGIME_OF, Finding, code
from pipeline.dynamics.regimes.maxima import late_peaks, maxima_per_period
from pipeline.dynamics.regimes.rule import REGULAR_GROWTH, Evidence, Judgement
from pipeline.dynamics.regimes.shape import Envelope
from pipeline.dynamics.results import Results
from pipeline.dynamics.solver.orbits import Orbits, Stretch
from pipeline.dynamics.solver.watch import ANCHOR, EIGHTH, HALF, HIGH, LOW, SQUARES, SUM


class Window(NamedTuple):
    """The run that was asked for, to compare with the long run; its second half unless stated."""

    rate: np.ndarray  # of the tangent vector that grew most, per step
    surge: np.ndarray  # the most e-folds gained in one go, after the first eighth
    range: np.ndarray  # (variables, orbits)
    lively: np.ndarray  # some variable still spans most of its reach
    growing: np.ndarray


def window_of(envelope: Envelope, growth: np.ndarray, marks: np.ndarray, reach: np.ndarray) -> Window:
    path = accumulated(of_vector(growth, total(growth).argmax(axis=0)))[EIGHTH - 1 :]
    late = envelope.range(4, 8)
    return Window(
        rate=(path[-1] - path[-1 - HALF]) / (marks[-1] - marks[HALF]),
        surge=(path - accumulated(path, np.minimum)).max(axis=0),
        range=late,
        lively=(late > 0.5 * reach).all(axis=0),
        growing=(late > 1.2 * envelope.range(2, 4)).any(axis=0),
    )


def report(
    batch: Batch,
    evidence: Evidence,
    judgement: Judgement,
    window: Window,
    seen: Stretch,
    marks: np.ndarray,
    orbits: Orbits,
) -> Results:
    regime = REGIME_OF[judgement.finding]
    autonomous = not (orbits.is_map or batch.system.forced)
    estimate, error = _refined(evidence, judgement, seen.tapered, marks, autonomous)
    chaotic, diverged = regime == "chaotic", regime == "diverged"
    period = np.where(regime == "periodic", judgement.period, np.nan)
    peaks = late_peaks(orbits.is_map, evidence)
    peaks[judgement.settled.T] = np.nan
    peaks[:, :, 0] = np.where(judgement.settled, orbits.state[0, 0], peaks[:, :, 0].T).T
    extent = _extent(seen.statistics[:, -HALF // EIGHTH :], np.diff(marks[HALF::EIGHTH]))
    peaks[diverged] = extent[diverged] = np.nan

    # An autonomous flow has one exponent that is zero by construction; a torus has more.
    growth = estimate.exponents * estimate.steps
    along_flow = np.arange(len(growth))[:, None] == np.abs(growth).argmin(axis=0)
    along_flow &= autonomous and (regime != "equilibrium")
    positive = (growth > 2 * REGULAR_GROWTH) & (estimate.exponents > 3 * estimate.errors) & ~along_flow
    zero = along_flow | (~chaotic & (growth > -REGULAR_GROWTH))
    dimension = kaplan_yorke(np.where(zero, 0, estimate.exponents))
    points = (regime == "equilibrium") | ((regime == "periodic") & (not autonomous))
    meaningless = evidence.fractional | diverged | (regime == "undecided")
    cycle = period if orbits.is_map else maxima_per_period(evidence, judgement, period)
    return Results(
        exponents=estimate.exponents.T / batch.step,
        error=error / batch.step,
        running=estimate.running.T / batch.step,
        running_time=estimate.running_steps.T * batch.step,
        horizon=orbits.lived * batch.step,
        regime=regime,
        reason=REASON_OF[judgement.finding],
        period=period * batch.step,
        cycle=np.nan_to_num(cycle).round().astype(np.int64),
        transient=_transient(batch, evidence, regime, window, orbits.lived),
        step_sensitive=np.full(len(regime), -1, np.int8),
        hyperchaotic=chaotic & (positive.sum(axis=0) > 1),
        kaplan_yorke=np.where(meaningless, np.nan, np.where(points, 0, dimension)),
        peaks=peaks,
        extent=extent,
    )


def _refined(
    evidence: Evidence, judgement: Judgement, tapered: np.ndarray, marks: np.ndarray, autonomous: bool
) -> tuple[Estimate, np.ndarray]:
    """The exponents, and the error of the largest, in the light of the regime."""
    regime = REGIME_OF[judgement.finding]
    regular = np.isin(regime, ("equilibrium", "periodic", "quasiperiodic"))
    estimate = sharpened(evidence.estimate, tapered, regular & evidence.continued)
    # On the way to a stable equilibrium, a Caputo tangent can pass through zero and seem to grow after it.
    stable = np.isin(judgement.finding, (code(Finding.AT_REST), code(Finding.SETTLING)))
    misled = stable & evidence.fractional & evidence.continued & (estimate.exponents[0] > 0)
    estimate.exponents[:, misled] = np.minimum(evidence.estimate.exponents[:, misled], 0)
    # A Caputo system's exponents come to their limits like 1 / time, which no scatter shows.
    error = np.fmax(estimate.errors[0], np.where(evidence.fractional, 1 / estimate.steps, np.nan))
    # So does the shear between neighbouring cycles or tori, which looks like slight growth.
    shear = regular & (estimate.exponents[0] * estimate.steps < REGULAR_GROWTH)
    # An autonomous flow's cycle has one exponent of zero. If that is the largest, any more is the solver's.
    shear |= autonomous & (regime == "periodic") & (np.abs(estimate.exponents).argmin(axis=0) == 0)
    error = np.where(shear, np.maximum(error, estimate.exponents[0]), error)
    if evidence.in_sea.any():
        # Spells near a torus come in all lengths, so the stretches of a run can't be taken to average out.
        sticky = evidence.in_sea & (regime == "chaotic")
        error = np.where(sticky, spread_of_eighths(evidence.growth, marks), error)
    return estimate, error


def _extent(statistics: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Pools the eighths' moments about the last one's anchor, which keeps a small spread accurate."""
    weights, origin = lengths[:, None, None], statistics[ANCHOR, -1]
    shift, sums = statistics[ANCHOR] - origin, statistics[SUM]
    mean = total(sums + weights * shift) / lengths.sum()
    square = total(statistics[SQUARES] + shift * (2 * sums + weights * shift)) / lengths.sum()
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    return np.stack([origin + mean, deviation, statistics[LOW].min(axis=0), statistics[HIGH].max(axis=0)]).T


def _transient(
    batch: Batch, evidence: Evidence, regime: np.ndarray, window: Window, lived: np.ndarray
) -> np.ndarray:
    leading, steps = evidence.estimate.exponents[0], (batch.steps - (batch.discard or 0)) / 2
    resized = (window.range < 0.1 * evidence.shape.range).all(axis=0) & ~evidence.shape.accumulating.any(
        axis=0
    )
    quiet = (window.rate < 0.25 * leading) & (leading * steps > 2 * REGULAR_GROWTH)
    # How far the tangent swings in the long run, at its finest resolution.
    swing = np.maximum(evidence.growth[-HALF // 2 :].max(axis=0), 0)
    stormy = window.surge > REGULAR_GROWTH + 2 * (
        np.minimum(swing, REGULAR_GROWTH) + np.maximum(leading, 0) * steps
    )
    flags = {
        "equilibrium": stormy | window.lively,
        "periodic": stormy | resized,
        "quasiperiodic": stormy | resized,
        "chaotic": quiet | resized,
        "diverged": (lived >= batch.steps) & ~window.growing,
    }
    return np.select([regime == name for name in flags], list(flags.values()), False)
