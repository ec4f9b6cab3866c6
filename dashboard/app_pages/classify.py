from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from dashboard.on_demand.sweeps import affordable, compute_sweep
from dashboard.on_demand.verdicts import Read, evidence_figures, judge_recording, signal_recording, simulated
from dashboard.snapshot import snapshot
from dashboard.widgets import address
from dashboard.widgets.messages import show_error
from dashboard.widgets.sample import signal_of
from dashboard.widgets.sample_choice import choose_sample
from dashboard.widgets.system_form import choose_system
from dashboard.widgets.tables import show_table
from dashboard.widgets.verdict import show_evidence, show_verdict
from dashboard.widgets.waiting import compute
from lake.queries.fetch import Row
from lake.queries.overview import model_names
from pipeline.errors import InputError
from pipeline.signals.reading import read_bytes

LONGEST_PASTE = 5_000_000  # characters


class Signal(NamedTuple):
    name: str
    read: Read  # runs in a worker
    identity: Any  # tells it from every other signal
    orbit: Row | None = None  # its Lyapunov label, if it was simulated


def moment(text: str) -> float | str | None:
    try:
        return float(text)
    except ValueError:
        return text.strip() or None


def ask_how_to_read() -> dict[str, Any]:
    with st.container(horizontal=True, wrap=False):
        column = st.text_input(
            "Column", placeholder="all", help="A name, or a number from 1.", **address.bound("column")
        )
        dt = st.number_input(
            "Time step", value=None, format="%g", placeholder="the file's", **address.bound("dt")
        )
    with st.container(horizontal=True, wrap=False):
        start = st.text_input(
            "From", placeholder="the start", help="In the recording's own time.", **address.bound("from")
        )
        stop = st.text_input("To", placeholder="the end", **address.bound("to"))
    return {"column": column.strip() or None, "dt": dt, "start": moment(start), "stop": moment(stop)}


def uploads() -> list[Signal]:
    formats = "Text as instruments and spreadsheets save it, xlsx, npy, mat, wav or Parquet; gzip too."
    files = st.file_uploader("Recordings", accept_multiple_files=True, help=formats)
    how = ask_how_to_read()
    return [
        Signal(file.name, partial(read_bytes, file.getvalue(), file.name, **how), (file.file_id, how))
        for file in files
    ]


def pasted() -> list[Signal]:
    text = st.text_area(
        "Numbers", height=150, max_chars=LONGEST_PASTE, placeholder="A column, a row or a table", key="pasted"
    )
    how = ask_how_to_read()
    st.button("Classify", type="primary")  # leaving the text box sends it
    return (
        [Signal("pasted numbers", partial(read_bytes, text, "pasted numbers", **how), (text, how))]
        if text.strip()
        else []
    )


def lake_sample() -> list[Signal]:
    if not (chosen := choose_sample()):
        return []
    study, sample = chosen
    orbit, values = signal_of(study, sample)
    name = f"{study}, sample {sample['sample_id']}"
    read = partial(signal_recording, name, sample["variable"], values, orbit.dt, orbit.kind)
    return [Signal(name, read, name, orbit.facts)]


def simulation() -> list[Signal]:
    form = choose_system()
    system = form.ask_equations()
    with st.grid(2, min_column_width=110):
        recipe = form.ask_integration(system)
        variable = st.selectbox("Variable", system.variables, **address.bound("observed"))
    if isinstance(recipe.sweep.start[0], list):
        raise InputError("Several starts make several signals. Give one here; Explore takes more.")
    with result_area:
        facts = compute("Simulating", compute_sweep, recipe, affordable(recipe, {})).orbit(0).facts
    return [Signal(system.name, partial(simulated, recipe, variable), (repr(recipe), variable), facts)]


def verdicts_on(signal: Signal, model: str | None) -> list[Row]:
    identity = signal.identity, model, model and snapshot().version
    try:
        return compute("Classifying", judge_recording, signal.read, model, snapshot().root, identity=identity)
    except InputError as error:
        return [{"file": signal.name, "error": str(error)}]


def choose_result(found: list[tuple[Signal, Row]]) -> tuple[Signal, Row]:
    if len(found) == 1:
        return found[0]
    names = [f"{number}. {result['file']}: {result['column']}" for number, (_, result) in enumerate(found, 1)]
    return found[names.index(st.selectbox("Show the evidence for", names, key="shown"))]


SOURCES = {"Upload": uploads, "Paste": pasted, "Sample": lake_sample, "Simulate": simulation}
COLUMNS = {
    "file": "File",
    "column": "Column",
    "verdict": "Verdict",
    "predicted": "Model says",
    "pattern": "Pattern",
    "samples": "Values",
}

form_area, result_area = st.columns([1, 2.6])
evidence_area = st.container()
with form_area.container(border=True):
    source = address.switch(
        "Signal from", "source", list(SOURCES), label_visibility="collapsed", width="stretch"
    )
    signal_form, model = st.container(), None
    if models := snapshot().read(model_names):
        model = st.selectbox(
            "Also ask a model of the lake", models, None, placeholder="None", **address.bound("ask")
        )
    with signal_form:
        signals = SOURCES[source]()

with result_area:
    if not signals:
        st.info(
            "Give a signal on the left. It gets a verdict with its evidence: a scalogram, a delay embedding, "
            "prediction against surrogates, and more. Nothing is stored.",
            icon=":material/vital_signs:",
        )
        st.stop()
    with st.container():
        results = [(signal, result) for signal in signals for result in verdicts_on(signal, model)]
        for _, result in results:
            if "error" in result:
                show_error(
                    f"{', '.join(filter(None, [result['file'], result.get('column')]))}: {result['error']}"
                )
    if judged := [(signal, result) for signal, result in results if "error" not in result]:
        if len(results) > 1:
            show_table([result for _, result in results], "verdicts", COLUMNS)
        signal, result = choose_result(judged)
        show_verdict(result, signal.orbit)
        identity = signal.identity, result["column_number"], result["verdict"]
        with st.container():
            figures = compute(
                "Gathering the evidence", evidence_figures, signal.read, result, identity=identity
            )
        show_evidence(figures, evidence_area)
