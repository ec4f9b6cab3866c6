"""The figures of one orbit, and the equilibria at its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.dynamics.batch import Batch
from pipeline.dynamics.symmetries import angle_periods, forcing_period
from pipeline.errors import InputError
from pipeline.figures import orbits as figures
from pipeline.figures.colours import REGIME_COLOURS
from pipeline.figures.description import Figure
from pipeline.figures.geometry import wrapped
from pipeline.figures.notation import assignments, coordinates, method_note, sentences, symbol, time_unit
from pipeline.figures.tables import Table
from pipeline.jobs.figures.settings import orders_of, settings_of
from pipeline.jobs.figures.sources import MOST_RECOMPUTED, Orbit
from pipeline.jobs.figures.sweeps import check_choice

_MOST_SERIES = 6
_MOST_IN_PORTRAIT = 40_000
_COBWEB_ITERATES = 120
_SECTION_VALUES = 1_500_000  # a stored orbit crosses a plane too few times to show a pattern
_STROBED_PERIODS = 5000


def _colour(orbit: Orbit) -> str:
    return REGIME_COLOURS[orbit.facts["regime"]]


def _signals(orbit: Orbit, names: Sequence[str], late: bool = False) -> dict[str, np.ndarray]:
    first = orbit.trajectory.shape[1] // 2 if late else 0
    return {name: orbit.trajectory[orbit.variables.index(name), first:] for name in names}


def _series(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    signals = _signals(orbit, chosen or orbit.variables[:_MOST_SERIES])
    return figures.series(signals, orbit.dt, time_unit(orbit.kind), _colour(orbit))


def _projection(
    orbit: Orbit, states: np.ndarray, names: Sequence[str], caption: str, cut_from: np.ndarray | None = None
) -> Figure:
    """Of `states` (variable, time), with each angle within one turn. A section is `cut_from` a run."""
    dots = orbit.kind == "map" or cut_from is not None
    rows = list(map(orbit.variables.index, names))
    turns = angle_periods(orbit.batch.system, orbit.batch.parameters[0])[rows]
    shown = wrapped(states[rows], turns, joined=not dots)
    notes = [
        f"{symbol(name)} is drawn modulo {'2π' if np.isclose(turn, 2 * np.pi) else f'{turn:.6g}'}."
        for name, turn, before, after in zip(names, turns, states[rows], shown, strict=True)
        if np.isfinite(turn) and not np.array_equal(before, after[np.isfinite(after)])
    ]
    around = None
    if cut_from is not None:
        run = wrapped(cut_from[rows][:, np.isfinite(cut_from).all(axis=0)], turns, joined=False)
        around = np.c_[run, shown]
    figure = figures.portrait(dict(zip(names, shown, strict=True)), dots, _colour(orbit), around)
    return replace(figure, caption=sentences(caption, *notes))


def _portrait(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    names = list(dict.fromkeys(chosen or orbit.variables[:3]))
    if len(names) not in (2, 3):
        raise InputError(f"A portrait takes two or three variables, not {', '.join(names)}.")
    late = orbit.facts["regime"] != "equilibrium"  # which would leave a single point
    kept = slice(-_MOST_IN_PORTRAIT, None) if late else slice(_MOST_IN_PORTRAIT)
    states = orbit.trajectory[:, orbit.trajectory.shape[1] // 2 * late :][:, kept]
    caption = sentences("Phase portrait.", "The transient is left out." * late)
    return _projection(orbit, states, names, caption)


def _cobweb(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    from pipeline.dynamics.field import evaluate

    values = orbit.trajectory[0]
    margin = 0.08 * np.ptp(values) or 0.5
    arguments = np.linspace(values.min() - margin, values.max() + margin, 2000)
    images = evaluate(orbit.batch.system, arguments[:, None], orbit.batch.parameters[0])[0][:, 0]
    # No line across a jump, or out to an infinity.
    jumps = np.abs(np.diff(images, prepend=images[0])) > 0.3 * np.ptp(arguments)
    graph = arguments, np.where(jumps | np.isinf(images), np.nan, images)
    return figures.cobweb(values[: _COBWEB_ITERATES + 1], graph, orbit.variables[0], _colour(orbit))


def _scalogram(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    name = (chosen or orbit.variables)[0]
    return figures.scalogram(_signals(orbit, [name])[name], orbit.dt, name, time_unit(orbit.kind))


def _spectrum(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    name = (chosen or orbit.variables)[0]
    values = _signals(orbit, [name], late=True)[name]
    figure = figures.power_spectrum(values, orbit.dt, name, time_unit(orbit.kind), _colour(orbit))
    return replace(figure, caption=sentences(figure.caption, "Welch's method on the second half of the run."))


def _estimates(orbit: Orbit) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    estimates = {}
    for row in orbit.spectra:
        times, running = (np.array(row[key] or (), float) for key in ("running_time", "running"))
        times, running = times[np.isfinite(times)], running[np.isfinite(running)]
        if len(times) == len(running) > 0:
            estimates[row["method"]] = times, running
    return estimates


def _convergence(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    estimates = _estimates(orbit)
    figure = figures.convergence(
        estimates, orbit.facts["lambda1"], orbit.facts["error"], time_unit(orbit.kind)
    )
    return replace(figure, caption=sentences(figure.caption, method_note(orbit.kind, estimates)))


def _long_run(orbit: Orbit, least_time: float = 0) -> tuple[np.ndarray, float, str]:
    """The last four fifths of a longer run, the time at which they begin, and their span in words."""
    from pipeline.dynamics.solve import trajectories

    count = len(orbit.variables)
    steps = max(orbit.batch.steps, _SECTION_VALUES // count, int(least_time / orbit.dt))
    steps = min(steps, MOST_RECOMPUTED // count)
    late, began = trajectories(replace(orbit.batch, steps=steps))[0, :, steps // 5 :], steps // 5 * orbit.dt
    return late, began, f"t = {began:g} to {steps * orbit.dt:g}"


def _section(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    """Through the first chosen variable's mean, seen along the next two."""
    from pipeline.dynamics.sections import poincare_section

    through, *seen = list(dict.fromkeys([*(chosen or orbit.variables[2:3]), *orbit.variables]))[:3]
    plane, (late, _, span) = orbit.variables.index(through), _long_run(orbit)
    if not len(crossings := poincare_section(late, plane)):
        raise InputError(f"The orbit never rises through its mean of {through}. Choose another variable.")
    where = f"{symbol(through)} = {crossings[0, plane]:.4g}"
    caption = f"Poincaré section: {len(crossings):,} upward crossings of {where}, over {span}."
    return _projection(orbit, crossings.T, seen, caption, late)


def _forcing_period(orbit: Orbit) -> float:
    """0 unless it is a periodically forced flow."""
    system = orbit.batch.system
    is_forced_flow = system.kind == "flow" and system.forced
    return (forcing_period(system, orbit.batch.parameters[0]) or 0) if is_forced_flow else 0


def _strobe(orbit: Orbit, chosen: Sequence[str]) -> Figure:
    from pipeline.dynamics.sections import stroboscopic_section

    period = _forcing_period(orbit)
    late, began, span = _long_run(orbit, _STROBED_PERIODS * period)
    if period < 2 * orbit.dt or not len(states := stroboscopic_section(late, orbit.dt, period, began)):
        raise InputError(
            f"The run has no state to show once in each forcing period of {period:g}: it diverges, "
            f"or the step of {orbit.dt:g} doesn't suit that period."
        )
    caption = (
        f"Stroboscopic Poincaré section: the state at {len(states):,} whole multiples of the forcing "
        f"period, {period:.6g}, over {span}."
    )
    return _projection(orbit, states.T, list(dict.fromkeys([*chosen, *orbit.variables]))[:2], caption, late)


_VIEWS: dict[str, Callable[[Orbit, Sequence[str]], Figure]] = {
    "series": _series,
    "portrait": _portrait,
    "cobweb": _cobweb,
    "scalogram": _scalogram,
    "convergence": _convergence,
    "section": _section,
    "strobe": _strobe,
    "spectrum": _spectrum,
}


def orbit_views(orbit: Orbit) -> list[str]:
    """Those that mean something for this orbit."""
    dimension, is_map = len(orbit.variables), orbit.kind == "map"
    bounded = orbit.facts["regime"] != "diverged"
    moving = bounded and orbit.facts["regime"] != "equilibrium"
    strobed = _forcing_period(orbit) > 0
    applies = {
        "portrait": bounded and dimension > 1,
        "cobweb": bounded and is_map and dimension == 1 and not orbit.batch.system.forced,
        "scalogram": bounded,
        "convergence": bool(_estimates(orbit)),
        "section": moving and not is_map and dimension > 2 and not strobed,
        "strobe": moving and dimension > 1 and strobed,
        "spectrum": moving,
    }
    return [view for view in _VIEWS if applies.get(view, True)]


def orbit_figure(orbit: Orbit, view: str, variables: Sequence[str] = ()) -> Figure:
    check_choice("view of this orbit,", view, orbit_views(orbit))
    for name in variables:
        check_choice("variable", name, orbit.variables)
    figure, batch = _VIEWS[view](orbit, variables), orbit.batch
    settings, start = settings_of(batch), coordinates(batch.starts[0])
    which = f"{orbit.facts['regime'].capitalize()} orbit of {batch.system.name} from {start}"
    which += f", at {assignments(settings)}." if settings else "."
    return replace(figure, caption=sentences(figure.caption, which))


def _complex(value: complex) -> str:
    return f"{value.real:.5g}" + (f"{value.imag:+.5g}i" if value.imag else "")


def equilibria_at(batch: Batch, parameters: Sequence[str]) -> Table:
    """A row per equilibrium at each distinct setting of the batch, led by these parameters and the orders."""
    from pipeline.dynamics.equilibria import find_equilibria_along

    settings = batch.parameters if batch.orders is None else np.c_[batch.parameters, batch.orders]
    batch = batch.take(np.sort(np.unique(settings, axis=0, return_index=True)[1]))
    system, is_map, records = batch.system, batch.system.kind == "map", []
    for row, found in enumerate(find_equilibria_along(system, batch.parameters, batch.starts, batch.orders)):
        values = dict(zip(system.parameters, batch.parameters[row].tolist(), strict=True))
        records += [
            {name: values[name] for name in parameters if name in values}
            | orders_of(batch, row)
            | {f"{name}*": value for name, value in zip(system.variables, point.state.tolist(), strict=True)}
            | {"multipliers" if is_map else "eigenvalues": f"({', '.join(map(_complex, point.eigenvalues))})"}
            | ({} if is_map else {"critical_order": point.critical_order})
            | {"stable": point.stable, "isolated": point.isolated}
            for point in found
        ]
    first = zip(system.parameters, batch.parameters[0], strict=True)
    held = assignments({name: value for name, value in first if name not in parameters})
    criterion = (
        "With one order for all variables, each is stable below its critical order (Matignon's criterion)."
    )
    caption = sentences(
        f"{'Fixed points' if is_map else 'Equilibria'} of {system.name} found by Newton's method.",
        f"At {held}." * bool(held),
        criterion * (not is_map),
        "One that is not isolated stands for a line of them." * any(not row["isolated"] for row in records),
    )
    return Table.of(records, caption)


def equilibria_table(orbit: Orbit) -> Table:
    """It has no rows for a forced system, or if none is found."""
    return equilibria_at(orbit.batch, ())
