"""Names the one-dimensional map that a series follows, by fitting each built-in law to its steps."""

from dataclasses import dataclass

import numpy as np

from pipeline.dynamics.catalogue import BUILT_IN
from pipeline.dynamics.system import System

MOST_STEPS = 400
LARGEST_RESIDUAL = 0.015
# The laws are evaluated with numpy, because loading the compiled solvers takes longer than a whole verdict.
_FUNCTIONS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "min": "minimum"}
_CANDIDATES = np.concatenate([np.arange(0.01, 6, 0.02), np.arange(6, 60, 0.25)])
_NUDGE = 1e-7

MAPS = {
    name: entry.system
    for name, entry in BUILT_IN.items()
    if entry.system.kind == "map" and len(entry.system.variables) == 1
}


@dataclass(frozen=True)
class MapFit:
    name: str
    parameter: float
    residual: float  # root-mean-square error of one step, over the spread of the series


def next_values(system: System, x: np.ndarray, a: np.ndarray | float) -> np.ndarray:
    parameters = list((system.parameters | {"a": a}).values())
    results: list[np.ndarray | float] = []
    with np.errstate(all="ignore"):
        for operation, arguments, value in system.program.nodes:
            if arguments:
                function = getattr(np, _FUNCTIONS.get(operation, operation))
                results.append(function(*(results[argument] for argument in arguments)))
            else:
                results.append(
                    parameters[int(value)]
                    if operation == "parameter"
                    else x
                    if operation == "variable"
                    else value
                )
    return np.asarray(results[system.program.outputs[0]])


def fit_law(system: System, x: np.ndarray, following: np.ndarray) -> tuple[float, float]:
    """The parameter, from a coarse search and then Gauss-Newton steps, and the error that remains."""
    # Medians keep the search clear of steps where a law jumps or is infinitely steep.
    misses = np.abs(next_values(system, x[:48], _CANDIDATES[:, None]) - following[:48])
    a = _CANDIDATES[np.median(np.nan_to_num(misses, nan=np.inf), axis=1).argmin()]
    for _ in range(6):
        guess = next_values(system, x, a)
        slope, miss = (next_values(system, x, a + _NUDGE) - guess) / _NUDGE, following - guess
        near = np.abs(miss) <= 4 * np.median(np.abs(miss))
        a += slope[near] @ miss[near] / (slope[near] @ slope[near])
    # Rounded values make a few steps land on the wrong side of a jump, so the worst 3% are left out.
    squares = np.sort((following - next_values(system, x, a)) ** 2)
    return float(a), float(np.sqrt(squares[: len(x) - len(x) // 33].mean()))


def fit_map(signal: np.ndarray) -> MapFit | None:
    """None if no law fits. Gaps are NaN."""
    steps = np.column_stack([signal[:-1], signal[1:]])[: 20 * MOST_STEPS]
    steps = steps[np.isfinite(steps).all(axis=1)][:MOST_STEPS]
    # Each step once, so that the transient of a series that settles isn't outvoted by its end.
    x, following = np.unique(steps.round(9) if np.abs(steps).max(initial=0) < 1e6 else steps[:0], axis=0).T
    if len(x) < 2:
        return None
    mixed = np.random.default_rng(0).permutation(len(x))
    x, following = x[mixed], following[mixed]
    # Any law near the diagonal fits a finely sampled flow, unless the size of the steps is the yardstick.
    spread = min(following.std(), (following - x).std())
    with np.errstate(all="ignore"):
        laws = {name: fit_law(system, x, following) for name, system in MAPS.items()}
        fits = [MapFit(name, a, float(error / spread)) for name, (a, error) in laws.items()]
    # A one-parameter law passes near two or three points by chance, so few points must fit more closely.
    limit = LARGEST_RESIDUAL * min(1, len(x) / 8) ** 4
    return min((fit for fit in fits if fit.residual <= limit), key=lambda fit: fit.residual, default=None)


def law_exponent(fit: MapFit, signal: np.ndarray) -> float:
    """The fitted law's Lyapunov exponent, over orbits that start from the series' own values."""
    system, x = MAPS[fit.name], signal[np.isfinite(signal)][-64:]
    growth = []
    with np.errstate(all="ignore"):
        for _ in range(300):
            x, nudged = next_values(system, np.array([x, x * (1 - _NUDGE)]), fit.parameter), x * _NUDGE
            growth.append(np.log(np.abs((x[1] - x[0]) / nudged) + 1e-12))
            x = x[0]
    rates = np.array(growth[100:]).mean(axis=0)
    return float(np.median(rates[np.isfinite(rates)])) if np.isfinite(rates).any() else float("nan")
