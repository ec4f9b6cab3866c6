"""The dominant frequency, and the period of a regular signal, from the lines of its spectrum."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.signals.preparation import power_spectrum, standardise

LONGEST_PERIOD = 64  # in cycles of the strongest line
WEAKEST_LINE = 1e-4  # in power, against the strongest
LOBE = 3  # bins on either side of a line that the taper spreads it over
ALIASED_HARMONICS = 40


@dataclass(frozen=True)
class Repetition:
    period: float | None  # in samples; a torus has none
    pattern: str


def line_frequency(power: np.ndarray, at: np.ndarray, count: int) -> np.ndarray:
    """In cycles a sample. A tapered line is nearly a parabola in the logarithm of the power."""
    before, top, after = (np.log(np.pad(power, 1, "reflect")[at + shift]) for shift in range(3))
    return (at + np.clip(0.5 * (after - before) / (2 * top - before - after + 1e-12), -0.5, 0.5)) / count


def dominant_frequency(signal: np.ndarray) -> float:
    power = power_spectrum(signal)
    return float(line_frequency(power, np.asarray(1 + power[1:].argmax()), len(signal)))


def spectral_lines(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies and relative powers, strongest first."""
    power = power_spectrum(signal)
    around = sliding_window_view(np.pad(power, 32, "reflect"), 65)
    highest = around[:, 32 - LOBE + 1 : 32 + LOBE].max(axis=1)
    at = np.flatnonzero((power == highest) & (power > WEAKEST_LINE * power.max()))
    at = at[
        (at > 0) & ((power[at] > 60 * np.quantile(around[at], 0.35, axis=1)) | (power[at] == power.max()))
    ]
    at = at[np.argsort(-power[at])]
    return line_frequency(power, at, len(signal)), power[at] / power.max()


def base_frequency(frequencies: np.ndarray, powers: np.ndarray, count: int) -> float | None:
    """The highest frequency that every line is a harmonic of, allowing for aliasing."""
    strongest = frequencies[0]
    # Drift makes lines near zero, and wander makes weak ones right beside the true lines.
    real = (frequencies > 2.5 / count) & (powers > 0)
    real[0] = True
    frequencies, powers = frequencies[real], powers[real]
    allowed = np.where(powers < 0.01, np.maximum(0.5 / count, 0.004 * frequencies), 0.25 / count)
    for cycles in range(1, LONGEST_PERIOD + 1):
        base = strongest / cycles
        if cycles > 1 and base < 2.9 / count:
            break
        harmonics = np.round(frequencies / base)
        explained = np.abs(frequencies - harmonics * base) <= allowed + 0.02 * harmonics / cycles / count
        if cycles <= 4:  # a harmonic above half the sampling rate folds back, weakened by its order
            orders = np.arange(1, ALIASED_HARMONICS * 8)
            folded = np.abs((orders * base + 0.5) % 1 - 0.5)
            close = np.abs(frequencies[:, None] - folded) <= (0.2 + 0.02 * orders) / count
            explained |= (close & (powers[:, None] <= (3 * cycles / orders) ** 2)).any(axis=1)
        if powers[~explained].sum() < 2 * WEAKEST_LINE:
            return float(base)
    return None


def maxima_in_period(signal: np.ndarray, period: float) -> int:
    """Counted on the average of the last periods, ignoring ripples."""
    recent = signal[-round(max(8 * period, 400)) :]
    phases = np.arange(len(recent)) / period % 1
    bins = (phases * min(len(recent) // 6, 256)).astype(int)
    counts = np.bincount(bins)
    shape = np.bincount(bins, recent)[counts > 0] / counts[counts > 0]
    shape = np.roll(shape, -shape.argmax())
    ripple = max(0.08 * np.ptp(shape), 4 * np.median(np.abs(np.diff(shape, 2))))
    maxima, direction, extreme = 0, -1, shape[0]
    for value in [*shape, shape[0]]:
        if direction * (value - extreme) > 0:
            extreme = value
        elif abs(value - extreme) > min(ripple, 0.4 * np.ptp(shape)):
            direction, extreme = -direction, value
            maxima += direction > 0
    return max(1, maxima)


def repetition(values: np.ndarray) -> Repetition | None:
    """None if the lines neither share a base nor are clear enough to call a torus."""
    signal = standardise(values[len(values) // 4 if len(values) >= 400 else 0 :])  # past any transient
    frequencies, powers = spectral_lines(signal)
    if not len(frequencies):
        return None
    base = base_frequency(frequencies, powers, len(signal))
    if base is None:
        return Repetition(None, "torus") if len(frequencies) > 1 else None
    period, whole = 1 / base, round(1 / base)
    maxima = maxima_in_period(signal, period)
    # A map's period is its number of iterates; it jumps about from sample to sample, where a flow is smooth.
    if abs(period - whole) < 0.1 * period**2 / len(signal) and np.diff(signal).std() > 1.1:
        return Repetition(whole, f"period {whole}")
    return Repetition(period, f"period {maxima}")
