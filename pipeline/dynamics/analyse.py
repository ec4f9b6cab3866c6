"""Lyapunov spectra and labels. Each orbit's result depends on its own settings alone."""

from dataclasses import replace

import numpy as np

from pipeline.dynamics.batch import MAX_STEPS, Analysis, Batch
from pipeline.dynamics.regimes.follow import Expected, follow
from pipeline.dynamics.regimes.rule import Finding, contradicts
from pipeline.dynamics.regimes.stiffness import TOO_STIFF, lost_to_stiffness
from pipeline.dynamics.results import Results
from pipeline.dynamics.solve import trajectories
from pipeline.dynamics.solver.orbits import RENORMALISE_EVERY, Orbits, in_groups, longest_horizon
from pipeline.dynamics.solver.tangents import slanted
from pipeline.dynamics.solver.watch import SEGMENTS
from pipeline.dynamics.symmetries import forcing_periods
from pipeline.errors import InputError

_SPECTRUM = ("exponents", "error", "running", "running_time")
_REFINEMENT = 4
# An orbit that overflows within this many steps may be stiff, and is tried at finer steps still.
_SUDDEN = 2**12
_FINEST = 64
# An orbit that repeats before rounding errors can have grown this much was led there by its start.
_EXACT_GROWTH, _EXACT_ITERATES = 20.0, 32


def analyse(batch: Batch, analysis: Analysis, threads: int = 1) -> Results:
    interval = _interval_steps(batch, analysis)
    dimension, longest = len(batch.system.variables), longest_horizon(batch.steps)
    restarts = analysis.method == "restart" and batch.orders is not None
    every = min(interval or RENORMALISE_EVERY, RENORMALISE_EVERY)
    # A slanted vector would pick up the slow tail of a fractional variable that it is not coupled to.
    frame = slanted(dimension) if batch.orders is None else np.eye(dimension)
    results = Results.allocate(len(batch), dimension, SEGMENTS)

    def analyse_group(group: slice) -> None:
        part = batch.take(group)
        if restarts or not analysis.converge:
            as_asked = follow(
                part, Orbits(part, np.eye(dimension), longest, interval if restarts else None, every), None
            )
        if not analysis.converge:
            results.put(group, as_asked)
            return
        found = follow(part, Orbits(part, frame, longest, None, every), longest)
        if batch.system.kind == "map":
            _see_past_rounding(part, found)
        if analysis.check_step:
            found.step_sensitive[:] = batch.system.kind == "flow" and _changes_at_finer_step(
                part, found.regime
            )
        if analysis.check_step and batch.system.kind == "flow":
            rows = np.flatnonzero(found.reason == Finding.OVERFLOW.value[1])
            found.reason[rows[lost_to_stiffness(part.take(rows), found.horizon[rows])]] = TOO_STIFF
        if restarts:
            found.put(slice(None), as_asked, _SPECTRUM)
        results.put(group, found)

    in_groups(batch, threads, analyse_group)
    if batch.system.forced and batch.system.kind == "flow":
        # "Period k" then means k periods of the forcing, however many maxima they hold.
        forcings = np.rint(results.period / forcing_periods(batch.system, batch.parameters))
        results.cycle[forcings >= 1] = forcings[forcings >= 1]
    return results


def _interval_steps(batch: Batch, analysis: Analysis) -> int | None:
    if analysis.interval is None or batch.system.kind == "map":
        return None
    steps = round(analysis.interval / batch.step)
    if analysis.method == "restart" and not (
        steps and abs(steps * batch.step / analysis.interval - 1) < 1e-6
    ):
        raise InputError(
            f"The interval {analysis.interval:g} is not a whole number of steps of {batch.step:g}. "
            f"Use {max(steps, 1) * batch.step:g}, for example."
        )
    return min(max(steps, 1), batch.steps)


def _changes_at_finer_step(batch: Batch, regime: np.ndarray, refinement: int = _REFINEMENT) -> np.ndarray:
    """Whether each orbit stops or starts being chaotic, or diverged, at a fraction of the step."""
    stretch = min(refinement, MAX_STEPS // batch.steps)
    frame, longest = slanted(len(batch.system.variables))[:1], longest_horizon(batch.steps * stretch)
    # A short run that confirms the label is enough. One that doesn't goes on for the whole duration at
    # least, and until the half that is judged lies beyond the transient.
    expected = Expected(regime, stretch * max(batch.steps, 2 * (batch.discard or 0)))
    finer = replace(batch, step=batch.step / refinement, discard=None)
    again = follow(finer, Orbits(finer, frame, longest), longest, expected)
    changed = contradicts(regime, again.regime)
    stiff = np.flatnonzero(
        ~changed & (again.horizon < _SUDDEN * batch.step / refinement) & (again.regime == "diverged")
    )
    if len(stiff) and refinement < _FINEST:
        changed[stiff] = _changes_at_finer_step(batch.take(stiff), regime[stiff], refinement * _REFINEMENT)
    return changed


def _see_past_rounding(batch: Batch, found: Results) -> None:
    """Relabels orbits that binary arithmetic drains of digits, as it does the tent map at a = 2."""
    unstable = (Finding.UNSTABLE_POINT.value[1], Finding.UNSTABLE_CYCLE.value[1])
    rows = np.flatnonzero((found.reason == unstable[0]) | (found.reason == unstable[1]))
    if not len(rows):
        return
    early = trajectories(replace(batch.take(rows), steps=_EXACT_ITERATES, discard=None))
    repeats = np.tril((early[..., None] == early[:, :, None]).all(axis=1), -1).any(axis=2)
    rows = rows[~(repeats.any(axis=1) & (repeats.argmax(axis=1) * found.lambda1[rows] < _EXACT_GROWTH))]
    if not len(rows):
        return
    equations = {
        name: f"({text})*(1 - 1e-13*sin({name}*1e9)^2)" for name, text in batch.system.equations.items()
    }
    longest = longest_horizon(batch.steps)
    shaken = replace(batch.take(rows), system=replace(batch.system, equations=equations))
    again = follow(shaken, Orbits(shaken, slanted(len(equations)), longest), longest)
    chaotic = again.regime == "chaotic"
    again.reason[:], again.transient[:] = Finding.ROUNDED_AWAY.value[1], True
    found.put(rows[chaotic], again.take(chaotic))
    if len(equations) == 1:
        # On a line, only chaos can hold a shaken orbit close to an unstable cycle.
        banded = rows[(again.regime == "periodic") & (again.lambda1 > 0)]
        found.regime[banded], found.reason[banded] = Finding.THIN_BANDS.value
        found.period[banded], found.cycle[banded] = np.nan, 0
