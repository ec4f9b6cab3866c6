"""A sweep's diagram or map beside the orbit chosen in it. The sweep may be stored or just computed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import streamlit as st

from dashboard.on_demand.sweeps import Recipe, affordable, compute_sweep, with_axis
from dashboard.snapshot import snapshot
from dashboard.widgets import address, zoom
from dashboard.widgets.charts import offer_files, show_chart
from dashboard.widgets.messages import explaining_errors
from dashboard.widgets.orbit import show_orbit
from dashboard.widgets.sweep_view import View, choose_view
from dashboard.widgets.waiting import compute
from dashboard.words import counted, plain
from lake.queries.fetch import Row
from lake.queries.sweeps import recordings
from pipeline.figures.description import Figure
from pipeline.jobs.figures.sources import Source, StoredSweep
from pipeline.jobs.figures.sweeps import diagram_figure, held_places, map_figure, nearest

_ZOOMED_DIAGRAM, _ZOOMED_MAP = 600, 160  # the most values along an axis


def _position(source: Source) -> dict[str, float]:
    """The chosen orbit's value on every axis: from the address, else the system's usual values."""
    if len(values := address.read_numbers("orbit")) == len(source.axes):
        return dict(zip(source.axes, values, strict=True))
    return {name: float(source.axes[name][place]) for name, place in held_places(source, (), {}).items()}


def _move(position: Mapping[str, float], **changes: float) -> None:
    address.write(orbit=list({**position, **changes}.values()))


def _on_click(shown: Source, view: View, position: Mapping[str, float], click: Row) -> None:
    if isinstance(click.get("id"), int) and 0 <= click["id"] < np.prod(shown.shape):
        places = zip(shown.axes.items(), np.unravel_index(click["id"], shown.shape), strict=True)
        _move(position, **{name: float(values[place]) for (name, values), place in places})
    elif view.x:
        _move(position, **{view.x: float(click["x"])})


def _zoomed(source: Source, recipe: Recipe, view: View, box: zoom.Box) -> Source:
    """The box at full resolution, with the other axes held as they are in the view."""
    sweep = recipe.sweep
    for name, value in view.held:
        sweep = with_axis(sweep, recipe.system, name, value)
    most, ranges = _ZOOMED_MAP if view.y else _ZOOMED_DIAGRAM, {}
    for name, ends in ((view.x, box[:2]), (view.y, box[2:])):
        if name:
            low, high = np.clip(ends, source.axes[name].min(), source.axes[name].max()).tolist()
            ranges[name] = (low, high, most)
    recipe = replace(recipe, sweep=sweep)
    return compute("Recomputing the box", compute_sweep, recipe, affordable(recipe, ranges))


@lru_cache(maxsize=32)
def _figure(source: Source, shown: Source, view: View, box: zoom.Box | None) -> Figure:
    fixed = {name: value for name, value in view.held if name in shown.axes}
    colour: Any = view.colour
    if view.y:
        return map_figure(shown, x=view.x, y=view.y, fixed=fixed, value=colour)
    window, compare = box and (box[0], box[1]), view.compare
    if window and compare and not any(window[0] <= value <= window[1] for value in compare.axes[view.x]):
        compare = None
    figure = diagram_figure(
        shown,
        x=view.x or None,
        fixed=fixed,
        variable=view.variable,
        colour=colour,
        compare=compare,
        measured=recordings(source.connection, source.name)
        if isinstance(source, StoredSweep) and view.measured
        else (),
        window=window,
    )
    if box and box[2] < box[3]:
        band, diagram, *rest = figure.panels
        figure = replace(figure, panels=[band, replace(diagram, y=replace(diagram.y, limits=box[2:])), *rest])
    return figure


def show_sweep(source: Source, recipe: Recipe, controls: Any) -> None:
    """`controls` is the row that takes the choices of view."""
    position = _position(source)
    with controls:
        has_recordings = isinstance(source, StoredSweep) and bool(snapshot().read(recordings, source.name))
        view = choose_view(source, position, partial(_move, position), has_recordings)
    can_zoom = bool(view.x) and "start" not in (view.x, view.y)
    box, shown = zoom.current() if can_zoom else None, source

    picture_area, orbit_area = st.columns([4, 3])
    hint = "Click for an orbit." + " Drag a box to recompute it in finer steps." * can_zoom
    card = picture_area.card("Map" if view.y else "Bifurcation diagram", caption=hint, height="content")
    handlers: dict[str, Any] = {}
    if can_zoom:
        ends = [
            float(end(source.axes[name])) if name else 0 for name in (view.x, view.y) for end in (min, max)
        ]
        handlers["zoom"] = partial(zoom.push, box or ends, bool(view.y))
        with card.header_extras:
            zoom.show_buttons(ends)
    if box:
        with card.container(), explaining_errors():
            shown = _zoomed(source, recipe, view, box)
    else:
        card.container()  # keeps the chart in its place, so that it is redrawn and not remade
    figure = _figure(source, shown, view, None if shown is source else box)
    places = {name: nearest(values, position[name]) for name, values in shown.axes.items()}
    x, y = (float(shown.axes[name][places[name]]) if name else None for name in (view.x, view.y))
    with card.header_extras:
        offer_files(figure, "sweep")
    with card:
        height = 470 if view.y else round(440 * sum(panel.height for panel in figure.panels)) + 50
        click = partial(_on_click, shown, view, position)
        show_chart(figure, "sweep", "The sweep", height=height, cursor=(x, y), click=click, **handlers)
        recomputed = "" if shown is source else f"Recomputed: {counted(int(np.prod(shown.shape)), 'orbit')}. "
        st.caption(recomputed + plain(figure.caption))
    with orbit_area, explaining_errors():
        show_orbit(
            shown,
            int(np.ravel_multi_index(tuple(places.values()), shown.shape)) if places else 0,
            view.variable,
        )
