"""The part of a sweep that one figure shows."""

from dataclasses import dataclass

import numpy as np

from pipeline.figures.colours import GREY, LABEL_COLOURS, NEUTRAL, colours_of
from pipeline.figures.description import Axis
from pipeline.figures.notation import symbol


@dataclass(frozen=True)
class Outcomes:
    """What became of some orbits. Each array has their shape, then its own last dimension."""

    regime: np.ndarray  # "" for an orbit that isn't computed
    attractor: np.ndarray  # from 0, among the starts at the same parameters; -1 for none
    exponents: dict[str, np.ndarray]  # by method; the study's first method comes first
    peaks: np.ndarray  # of one variable, padded with NaN


@dataclass(frozen=True)
class Cut:
    """Orbits on a grid of rows and columns. A diagram's rows are starts, and it may have only one."""

    name: str  # of the study
    subject: str  # the system and the axes, as in "lorenz over ρ"
    kind: str  # "fractional", "ode" or "map"
    x_axis: str  # "" where nothing is swept
    x: np.ndarray  # ascending
    y_axis: str
    y: np.ndarray
    ids: np.ndarray  # (len(y), len(x))
    outcomes: Outcomes
    note: str = ""  # on the values held fixed, and on thinning


@dataclass(frozen=True)
class Measured:
    """Recordings, each at its value of the swept parameter."""

    x: np.ndarray
    peaks: np.ndarray  # (recording, peak), padded with NaN
    verdict: np.ndarray
    label: np.ndarray  # the user's own, or ""


def swept_axis(name: str, values: np.ndarray) -> Axis:
    if not name:
        return Axis(names=[""], limits=(-0.5, 0.5))
    if name == "start":
        return Axis("start", names=[str(index + 1) for index in range(int(values[-1]) + 1)])
    # A list such as 0.001, 0.01, 0.1, 1 would crowd into one corner of a linear axis.
    steps = np.diff(np.log(values)) if len(values) > 3 and values[0] > 0 else np.zeros(1)
    return Axis(symbol(name), log=bool(steps.sum() > np.log(50) and steps.max() < 2 * steps.min()))


def coded(labels: np.ndarray, colours: dict[str, str] | None = None) -> tuple[np.ndarray, dict[str, str]]:
    """Labels as positions among those present, NaN for "", and the colours of those present."""
    colours = colours or colours_of(sorted(set(labels.ravel().tolist()) - {""}))
    codes = np.full(labels.shape, np.nan)
    present: dict[str, str] = {}
    for name, colour in colours.items():
        if (where := labels == name).any():
            codes[where] = len(present)
            present[name] = colour
    return codes, present


def coded_attractors(outcomes: Outcomes, with_regime: bool) -> tuple[np.ndarray, dict[str, str]]:
    """The commonest attractors get a colour each. A memristor can have a continuum of them."""
    numbers, counts = np.unique(outcomes.attractor[outcomes.attractor >= 0], return_counts=True)
    commonest = np.sort(numbers[np.argsort(-counts, kind="stable")[: len(NEUTRAL)]])
    labels = np.where(outcomes.attractor >= 0, "other attractors", outcomes.regime).astype(object)
    colours = {}
    for number, colour in zip(commonest.tolist(), NEUTRAL, strict=False):
        members = outcomes.attractor == number
        regimes = set(outcomes.regime[members].tolist())
        name = f"attractor {number + 1}" + (
            f" ({regimes.pop()})" if with_regime and len(regimes) == 1 else ""
        )
        labels[members], colours[name] = name, colour
    return coded(labels, colours | {"other attractors": GREY} | LABEL_COLOURS)
