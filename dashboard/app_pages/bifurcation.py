import json

import streamlit as st

from dashboard.figures import measured_figure
from dashboard.on_demand.sweeps import Recipe
from dashboard.snapshot import snapshot
from dashboard.widgets import address
from dashboard.widgets.charts import chart_card
from dashboard.widgets.studies import studies_with, study_with
from dashboard.widgets.sweep import show_sweep
from dashboard.widgets.tables import show_table
from dashboard.words import sweep_name
from lake.queries.fetch import Row
from lake.queries.sweeps import recordings, study_settings, sweeps
from pipeline.dynamics.batch import Analysis
from pipeline.jobs.figures.sources import StoredSweep


def recipe_of(source: StoredSweep) -> Recipe:
    """With the study's first Lyapunov method and its own rule for labels."""
    study = json.loads(snapshot().read(study_settings)[source.name])
    lyapunov, labels = study["lyapunov"], study["labels"]
    method, converge = lyapunov["method"][0], labels["rule"] == "converged"
    interval = lyapunov["interval"] if method == "restart" or len(lyapunov["method"]) == 1 else None
    analysis = Analysis(method, interval, converge, converge and labels["check_step"])
    return Recipe(source.system, source.settings, analysis, None if converge else labels["threshold"])


def show_stored_sweep(study: str) -> None:
    numbers = {sweep_name(row): row["sweep"] for row in snapshot().read(sweeps, study)}
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    name = next(iter(numbers))
    if len(numbers) > 1:
        name = controls.selectbox(
            "Sweep", list(numbers), width=190, **address.bound("sweep", ["orbit", "zoom"])
        )
    source = snapshot().read(StoredSweep, study, numbers[name])
    show_sweep(source, recipe_of(source), controls)


def show_measured_diagram(rows: list[Row]) -> None:
    values: dict[str, set[float]] = {}
    for row in rows:
        for name, value in (row["params"] or {}).items():
            values.setdefault(name, set()).add(value)
    if names := sorted(values, key=lambda name: -len(values[name])):
        name = st.selectbox("Across", names, width=190, **address.bound("x")) if len(names) > 1 else names[0]
        chart_card("Measured bifurcation diagram", measured_figure(rows, name), "measured", height=420)


study = st.session_state.get("chosen_study", "")
measured = snapshot().read(recordings, study) if study in studies_with("recordings") else []
if measured and study not in studies_with("orbits"):
    show_measured_diagram(measured)
else:
    show_stored_sweep(study_with("orbits", "orbits", "Add `[[sweeps]]` to its study file."))
if measured:
    with st.card("Recordings", height="content"):
        titles = {
            "file": "File",
            "column": "Column",
            "params": "Parameters",
            "verdict": "Verdict",
            "label": "Your label",
        }
        show_table(measured, "recordings", titles | {"notes": "Notes", "error": "Error"})
