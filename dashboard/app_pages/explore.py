from dataclasses import replace

import streamlit as st

from dashboard.on_demand.sweeps import Recipe, compute_sweep, over_ranges
from dashboard.typed_systems import study_file, study_name
from dashboard.widgets.sweep import show_sweep
from dashboard.widgets.system_form import SystemForm, choose_system
from dashboard.widgets.waiting import compute, within_budget
from pipeline.dynamics.ranges import MOST_ORBITS
from pipeline.dynamics.typeset import latex

MOST_TYPESET = 12  # lines


def usual_ranges(form: SystemForm, recipe: Recipe) -> dict[str, tuple[float, float, int]]:
    """What can be swept, each with a range to start from; the system's own sweep comes first."""
    system, sweep = recipe.system, recipe.sweep
    own = {
        name: (span["from"], span["to"], span["count"]) for name, span in form.defaults["parameters"].items()
    }
    ranges = {name: span for name, span in own.items() if name in system.parameters}
    for name, value in system.parameters.items():
        ranges.setdefault(
            name, (min(0.5 * value, 1.5 * value), max(0.5 * value, 1.5 * value) if value else 1, 101)
        )
    if system.kind == "flow":
        orders = (
            [f"order.{name}" for name in system.variables] if isinstance(sweep.order, dict) else ["order"]
        )
        ranges |= {name: (0.8, 1, 101) for name in orders if name not in ranges}
    if not isinstance(sweep.start[0], list):
        ranges |= {
            f"start.{name}": (value - 1, value + 1, 101)
            for name, value in zip(system.variables, sweep.start, strict=False)
        }
    return ranges


def ask_range(
    form: SystemForm, name: str | None, usual: dict[str, tuple[float, float, int]]
) -> dict[str, tuple[float, float, int]]:
    if name is None:
        return {}
    first, last, count = usual[name]
    return {
        name: (
            st.number_input("From", value=float(first), format="%g", **form.field(f"{name}.from")),
            st.number_input("To", value=float(last), format="%g", **form.field(f"{name}.to")),
            st.number_input("Values", 2, MOST_ORBITS, count, **form.field(f"{name}.count")),
        )
    }


def ask_ranges(form: SystemForm, recipe: Recipe) -> dict[str, tuple[float, float, int]]:
    usual = usual_ranges(form, recipe)
    with st.container(horizontal=True, wrap=False):
        first = st.selectbox("Sweep", list(usual), placeholder="Nothing", **form.field("sweep"))
        ranges = ask_range(form, first, usual)
    with st.container(horizontal=True, wrap=False):
        others = [name for name in usual if name != first]
        second = st.selectbox("Second axis", others, None, placeholder="Nothing", **form.field("and"))
        return ranges | ask_range(form, second, usual)


typed_area, typeset_area, sweep_area = st.container(border=True).columns([4, 4, 6], gap="medium")
with typed_area:
    form = choose_system()
    system = form.ask_equations()
with sweep_area:
    with st.container(horizontal=True, wrap=False):
        recipe = form.ask_integration(system)
    ranges = ask_ranges(form, recipe)

whole = over_ranges(recipe.sweep, system, ranges)
corner = (
    over_ranges(recipe.sweep, system, {name: (*span[:2], 2) for name, span in ranges.items()})
    .expand(system)
    .batch
)
with typeset_area:
    st.space("stretch")
    lines = latex(system, None if corner.orders is None else corner.orders[-1].tolist())
    st.latex(
        "\\begin{aligned}"
        + " \\\\[0.3em] ".join(line.replace(" = ", " &= ", 1) for line in lines[:MOST_TYPESET])
        + "\\end{aligned}"
    )
    st.space("stretch")
    name = study_name(system)
    with st.container(horizontal_alignment="center"):
        st.download_button(
            "Download as a study file",
            study_file(system, whole),
            f"{name}.toml",
            help=f"Then `lyapscope run {name}.toml` computes all of it and keeps the results.",
            icon=":material/download:",
            on_click="ignore",
        )

# Checking the step would treble the wait; the study file does check it.
recipe = replace(recipe, analysis=replace(recipe.analysis, check_step=False))
with st.container():
    preview = within_budget(recipe, ranges)
    source = compute("Sweeping", compute_sweep, recipe, preview)
controls = st.container(horizontal=True, vertical_alignment="bottom")
show_sweep(source, replace(recipe, sweep=over_ranges(recipe.sweep, system, preview)), controls)
if preview != ranges:
    counts = (" × ".join(str(count) for _, _, count in each.values()) for each in (preview, ranges))
    controls.caption(
        "To keep it quick, this preview has {} values. The study file has all {}.".format(*counts)
    )
