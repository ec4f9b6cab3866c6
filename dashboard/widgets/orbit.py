"""One orbit: its label with the evidence, and its figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard.widgets import address
from dashboard.widgets.charts import offer_files, show_chart
from dashboard.widgets.regimes import tag
from dashboard.widgets.studies import studies_with
from dashboard.widgets.tables import offer_table, records_of
from dashboard.widgets.waiting import compute
from dashboard.words import listed, number, plain
from pipeline.figures.description import Figure
from pipeline.figures.notation import assignments, symbol
from pipeline.jobs.figures.orbits import equilibria_table, orbit_figure, orbit_views
from pipeline.jobs.figures.sources import Orbit, Source, StoredSweep

Result = TypeVar("Result")

_CHART_HEIGHT = 340
_MOST_STEPS_HERE = 200_000  # a longer orbit is drawn by a worker
_MOST_EXPONENTS = 8
_VIEW_NAMES = {"spectrum": "Power"}  # not to be taken for the Lyapunov spectrum
_FLAGS = {
    "transient": ":orange-badge[transient]",
    "step_sensitive": ":orange-badge[step-sensitive]",
    "hyperchaotic": ":red-badge[hyperchaotic]",
}
_FLAG_HELP = (
    "**Transient:** the stored stretch behaves unlike the long run.  \n"
    "**Step-sensitive:** chaotic or not changes at a smaller step.  \n"
    "**Hyperchaotic:** two exponents are positive."
)


def _headline(orbit: Orbit) -> str:
    facts = orbit.facts
    parts = [tag(facts["regime"])]
    parts += [f":gray-badge[period {facts['cycle']}]"] if facts["cycle"] else []
    parts += [f":gray-badge[attractor {facts['attractor'] + 1}]"] if facts["attractor"] is not None else []
    return " ".join(parts + [badge for flag, badge in _FLAGS.items() if facts[flag]])


def _details(orbit: Orbit) -> list[tuple[str, str]]:
    facts, details = orbit.facts, []
    if facts["lambda1"] is not None:
        details.append(
            ("λ₁", number(facts["lambda1"]) + f" ± {number(facts['error'], 2)}" * bool(facts["error"]))
        )
    for row in orbit.spectra:
        exponents = row["exponents"] or ()
        if len(exponents) > 1 or len(orbit.spectra) > 1:
            name = f"Spectrum, {row['method']}" if orbit.kind == "fractional" else "Spectrum"
            details.append(
                (name, listed(exponents[:_MOST_EXPONENTS]) + ", …" * (len(exponents) > _MOST_EXPONENTS))
            )
    for name, key in (("Period", "period"), ("Kaplan-Yorke dimension", "kaplan_yorke")):
        details += [(name, number(facts[key]))] if facts[key] is not None else []
    return details


def _show_details(orbit: Orbit) -> None:
    with st.container(horizontal=True, gap="small"):
        for name, text in _details(orbit):
            st.markdown(f":small[:gray[{plain(name)}]]  \n{text}", width="content")


def _reason(orbit: Orbit) -> str:
    return plain(f"Why: {orbit.facts['reason']}.") if orbit.facts["reason"] else ""


def show_facts(orbit: Orbit) -> None:
    st.markdown(_headline(orbit))
    st.caption(f"{plain(assignments(orbit.facts['params'] or {}))}  \n{_reason(orbit)}")
    _show_details(orbit)


@lru_cache(maxsize=16)
def _orbit_at(source: Source, point: int) -> Orbit:
    return source.orbit(point)


def _in_worker(doing: str, function: Callable[..., Result], orbit: Orbit, *arguments: Any) -> Result:
    """The worker integrates the orbit again, which gives the stored one bit for bit."""
    batch = orbit.batch
    settings = [np.asarray(table).tolist() for table in (batch.parameters, batch.starts, batch.orders)]
    identity = repr(batch.system), settings, batch.step, batch.steps, orbit.facts["regime"], arguments
    return compute(doing, function, Orbit(batch, orbit.facts, orbit.spectra), *arguments, identity=identity)


def _figure(source: Source, orbit: Orbit, view: str, variables: tuple[str, ...]) -> Figure:
    is_stored = isinstance(source, StoredSweep) and source.settings.trajectories
    is_stored = is_stored and source.name in studies_with(
        "trajectories"
    )  # they are published after the labels
    needs_solver = view in ("cobweb", "section") or not is_stored or orbit.batch.steps > _MOST_STEPS_HERE
    if view != "convergence" and needs_solver:
        return _in_worker("Integrating", orbit_figure, orbit, view, variables)
    return orbit_figure(orbit, view, variables)


def _views(orbit: Orbit) -> dict[str, str]:
    """The same for every orbit of a sweep, so that the choice holds from click to click."""
    possible = orbit_views(replace(orbit, facts=orbit.facts | {"regime": "chaotic"}))
    return {_VIEW_NAMES.get(view, view.capitalize()): view for view in (*possible, "equilibria")}


def _choose_variables(orbit: Orbit, view: str, variable: str) -> tuple[str, ...]:
    if view in ("scalogram", "spectrum"):
        return (variable,)
    look: dict[str, Any] = {"label_visibility": "collapsed"}
    if view == "section":
        planes = {f"Through the mean of {name}": name for name in orbit.variables}
        return (planes[st.selectbox("Plane", list(planes), 2, **look, **address.bound("plane"))],)
    if view == "portrait" and len(orbit.variables) > 2:
        names = orbit.variables
        chosen = st.multiselect(
            "Variables", names, names[:3], max_selections=3, **look, **address.bound("portrait")
        )
        return tuple(chosen) if len(chosen) > 1 else ()
    return ()


def _show_equilibria(card: Any, orbit: Orbit) -> None:
    table = _in_worker("Solving", equilibria_table, orbit)
    if not table.rows:
        reason = (
            "A forced system has no equilibria." if orbit.batch.system.forced else "No equilibrium was found."
        )
        st.info(reason, icon=":material/info:")
        return
    with card.header_extras:
        offer_table(table, "equilibria")
    states = {
        name: NumberColumn(f"{symbol(name[:-1])}*", format="%.5g")
        for name in table.columns
        if name.endswith("*")
    }
    columns: dict[str, Any] = states | {
        "stable": "Stable",
        "critical_order": NumberColumn("Stable below order", format="%.5f"),
    }
    columns |= {name: name.capitalize() for name in ("eigenvalues", "multipliers", "isolated")}
    st.dataframe(
        records_of(table), hide_index=True, column_config=columns, column_order=list(columns), placeholder="–"
    )
    st.caption(plain(table.caption))


def show_orbit(source: Source, point: int, variable: str) -> None:
    orbit = _orbit_at(source, point)
    places = zip(source.axes.items(), np.unravel_index(point, source.shape), strict=True)
    where = assignments({name: values[place] + (name == "start") for (name, values), place in places})
    card = st.card(plain(f"Orbit at {where}" if where else "Orbit"), height="content", key="orbit-card")
    with card:
        with st.container(gap="xxsmall"):
            st.markdown(_headline(orbit), help=_FLAG_HELP if any(map(orbit.facts.get, _FLAGS)) else None)
            st.caption(_reason(orbit))
            _show_details(orbit)
        views = _views(orbit)
        view = views[
            address.switch("Figure", "view", list(views), label_visibility="collapsed", size="small")
        ]
        if view == "equilibria":
            _show_equilibria(card, orbit)
        elif view not in orbit_views(orbit):
            st.info(
                f"This orbit has no {view}, since its regime is {plain(orbit.facts['regime'])}.",
                icon=":material/info:",
            )
        else:
            with st.container():
                figure = _figure(source, orbit, view, _choose_variables(orbit, view, variable))
            with card.header_extras:
                offer_files(figure, "orbit")
            show_chart(figure, "orbit", f"The orbit's {view}", height=_CHART_HEIGHT)
            st.caption(plain(figure.caption))
