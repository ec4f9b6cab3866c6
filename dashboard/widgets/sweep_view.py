"""The controls that say how a sweep is drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import streamlit as st

from dashboard.snapshot import snapshot
from dashboard.widgets import address
from dashboard.words import plain
from pipeline.figures.notation import symbol
from pipeline.jobs.figures.sources import Source, StoredSweep
from pipeline.jobs.figures.sweeps import MOST_OVERLAID, comparable_sweeps, nearest, ranked_axes

_MOST_SLIDER_STOPS = 2000


@dataclass(frozen=True)
class View:
    x: str  # "" if nothing is swept
    y: str  # "" for a diagram
    held: tuple[tuple[str, float], ...]
    colour: str
    variable: str
    compare: Source | None = None
    measured: bool = False


def _one_of(label: str, key: str, options: list[str], default: str | None = None, width: int = 130) -> str:
    """A choice of one is no choice, and shows no widget."""
    if len(options) < 2:
        return options[0] if options else ""
    clears = ["zoom"] if key != "colour" else []
    index = options.index(default) if default in options else 0
    return st.selectbox(label, options, index, width=width, **address.bound(key, clears))


def _hold(name: str, values: np.ndarray, value: float, move: Callable[..., None]) -> float:
    stops = np.unique(values)
    value = float(stops[nearest(stops, value)])
    options = sorted({*stops[:: 1 + len(stops) // _MOST_SLIDER_STOPS].tolist(), value})
    key = f"held-{name}"
    st.session_state[key] = value
    st.select_slider(
        plain(symbol(name)),
        options,
        format_func=lambda stop: f"{stop + (name == 'start'):.10g}",
        key=key,
        on_change=lambda: move(**{name: st.session_state[key]}),
        width=170,
    )
    return value


def _choose_comparison(source: Source, x: str) -> Source | None:
    if not isinstance(source, StoredSweep):
        return None
    found = snapshot().read(comparable_sweeps, source, x)
    studies = [study for study, _ in found]
    names = {
        study if studies.count(study) == 1 else f"{study}, sweep {sweep}": (study, sweep)
        for study, sweep in found
    }
    if not names:
        return None
    name = st.selectbox(
        "Overlay", list(names), None, placeholder="No other study", width=190, **address.bound("overlay")
    )
    return snapshot().read(StoredSweep, *names[name]) if name else None


def choose_view(
    source: Source, position: Mapping[str, float], move: Callable[..., None], has_recordings: bool
) -> View:
    axes, starts = ranked_axes(source), source.start_axes
    is_map = False
    if len(axes) > 1:
        # A parameter beside a start reads best as a diagram; two of a kind make a map.
        alike = (axes[0] in starts) == (axes[1] in starts) and len(source.axes[axes[1]]) > 2
        is_map = _one_of("Show", "show", ["Diagram", "Map"], "Map" if alike else "Diagram") == "Map"
    x = _one_of("Across", "x", axes)
    y = _one_of("Up", "y", [name for name in axes if name != x]) if is_map else ""
    overlaid = (
        ""
        if is_map
        else next((name for name in starts if name != x and len(source.axes[name]) <= MOST_OVERLAID), "")
    )
    variable = source.variables[0]
    if len(source.variables) > 1:
        variable = st.selectbox("Variable", source.variables, width=110, **address.bound("variable"))
    colours = ["regime", *["lambda1"] * is_map, *["attractor"] * bool(starts), *["start"] * bool(overlaid)]
    colour = _one_of("Colour by", "colour", colours, "attractor" if x in starts and y in starts else None)
    compare = None if is_map else _choose_comparison(source, x)
    held = tuple(
        (name, _hold(name, values, position[name], move))
        for name, values in source.axes.items()
        if name not in (x, y, overlaid)
    )
    measured = has_recordings and not is_map and st.toggle("Recordings", True, **address.bound("bench"))
    return View(x, y, held, colour, variable, compare, measured)
