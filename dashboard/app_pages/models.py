import json
from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc
import streamlit as st
from streamlit.column_config import NumberColumn

from dashboard.snapshot import snapshot
from dashboard.widgets import address
from dashboard.widgets.charts import chart_card
from dashboard.widgets.gallery import page_of, show_gallery
from dashboard.widgets.messages import explaining_errors
from dashboard.widgets.model_choice import choose_model
from dashboard.widgets.sample import open_sample_dialog
from dashboard.widgets.tables import csv_button, offer_table, records_of, show_table
from dashboard.words import counted, plain
from lake.queries import samples, scores
from lake.queries.fetch import Row
from pipeline.figures.intervals import METRICS
from pipeline.jobs.figures import scores as figures

TITLES = {"macro_f1": "Macro F1", "mcc": "MCC", "auc": "AUC", "f1": "F1"}
CHART_HEIGHT = 330
CELL_PAGE_SIZE = 9


def title_of(metric: str) -> str:
    return TITLES.get(metric, metric.replace("_", " ").capitalize())


def with_interval(record: Row, metric: str) -> str | None:
    if record[metric] is None:
        return None
    low, high = record.get(f"{metric}_low"), record.get(f"{metric}_high")
    return f"{record[metric]:.3f}" + ("" if low is None else f"  ({low:.3f}–{high:.3f})")


def show_ranking(study: str, split: str) -> None:
    table = snapshot().read(figures.metrics_table, study, split)
    records = records_of(table)
    card = st.card("Networks and heads", caption="★ marks the best on validation data.", height="content")
    with card.header_extras:
        offer_table(table, "metrics")
    with card:
        options = ["Every metric", *map(title_of, METRICS)]
        shown = address.switch("Metric", "metric", [*options[1:], options[0]], label_visibility="collapsed")
        if shown == options[0]:
            others = [
                name
                for name in table.columns
                if name == "auc" or name.startswith(("log_", "accuracy_without"))
            ]
            rows = [
                {"Model": record["model"] + " ★" * bool(record["best"])}
                | {title_of(metric): with_interval(record, metric) for metric in (*METRICS, *others)}
                for record in records
            ]
        else:
            rows = network_by_head(study, records, METRICS[options.index(shown) - 1])
        st.dataframe(rows, hide_index=True, placeholder="–", key="ranking")
        curated = [
            f"{count:,} {kind} by the study file."
            for kind in ("relabelled", "excluded")
            if (count := records[0].get(f"{kind}_samples"))
        ]
        st.caption(" ".join([plain(table.caption), *curated]))


def network_by_head(study: str, records: list[Row], metric: str) -> list[Row]:
    bases = {row["model"]: row["base"] for row in snapshot().read(scores.models, study)}
    heads = sorted({record["head"] for record in records}, key=lambda head: (head != "softmax", str(head)))
    rows: dict[str, Row] = {}
    for record in sorted(records, key=lambda record: record["model"]):
        base = bases[record["model"]]
        row = rows.setdefault(base, {"Network": base} | dict.fromkeys(heads))
        row[record["head"]] = (with_interval(record, metric) or "–") + " ★" * bool(record["best"])
    return list(rows.values())


def show_cell(study: str, model: str, split: str) -> None:
    try:
        label, predicted = map(str, json.loads(address.read("cell") or ""))
    except (ValueError, TypeError):
        return
    votes = snapshot().read_large(samples.ranked_votes, study, model, split)
    votes = votes.filter((pc.field("label") == label) & (pc.field("predicted") == predicted))
    title = f"{counted(len(votes), 'sample')} labelled {plain(label)}, predicted {plain(predicted)}"
    card = st.card(title, height="content")
    with card.header_extras:
        page = page_of(votes, CELL_PAGE_SIZE, "cell-page")
        csv_button("cell", lambda: votes)
        st.button("Close", icon=":material/close:", type="tertiary", on_click=address.writer(cell=None))
    with card:
        show_gallery(
            study,
            page.to_pylist(),
            "cell",
            CELL_PAGE_SIZE,
            remark=lambda row: f"{row['confidence']:.0%} sure",
            reveal=True,
        )


def flattened(settings: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(settings, dict):
        for key, value in settings.items():
            yield from flattened(value, f"{prefix}.{key}" if prefix else key)
    elif settings is not None:
        yield prefix, settings if isinstance(settings, str) else json.dumps(settings)


def show_comparison(study: str, split: str, pair: list[Row]) -> None:
    first, second = (model["model"] for model in pair)
    counts = snapshot().read(samples.agreement, study, split, first, second)
    ours, theirs = (
        dict(
            flattened(
                {"model": {key: model[key] for key in ("network", "head", "image")}}
                | json.loads(model["settings"] or "{}")
            )
        )
        for model in pair
    )
    with st.card(f"{plain(first)} against {plain(second)}", height="content"):
        with st.grid(4, min_column_width=140):
            st.metric("Both right", f"{counts['both']:,}")
            st.metric(f"Only {plain(first)} right", f"{counts['first']:,}")
            st.metric(f"Only {plain(second)} right", f"{counts['second']:,}")
            st.metric("Both wrong", f"{counts['neither']:,}")
        differing = [
            {"Setting that differs": key, first: ours.get(key), second: theirs.get(key)}
            for key in ours | theirs
            if ours.get(key) != theirs.get(key)
        ]
        if differing:
            show_table(differing, "settings")


def show_classes(study: str, split: str, names: tuple[str, ...]) -> None:
    table = snapshot().read(figures.class_table, study, split, names[0] if len(names) == 1 else None)
    card = st.card("By class")
    with card.header_extras:
        offer_table(table, "classes")
    columns = {name: NumberColumn(title_of(name), format="%.3f") for name in table.columns[2:]}
    card.dataframe(
        sorted((row for row in records_of(table) if row["model"] in names), key=lambda row: row["class"]),
        hide_index=True,
        column_config={"model": "Model" if len(names) > 1 else None, "class": "Class", **columns},
        placeholder="–",
    )


controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls:
    study, model, split = choose_model(["cell"])
    lake = snapshot()
    others = {row["model"]: row for row in lake.read(scores.models, study) if row != model}
    other = st.selectbox(
        "Compare with", list(others), None, placeholder="Nothing", width=260, **address.bound("other")
    )
chosen = [model, others[other]] if other else [model]
names = tuple(row["model"] for row in chosen)

show_ranking(study, split)
if other:
    show_comparison(study, split, chosen)
with st.grid(3, min_column_width=330):
    with explaining_errors():
        chart_card(
            "Confusion matrix",
            lake.read(figures.confusion_figure, study, names[0], split),
            "confusion",
            "Click a cell for its samples.",
            height=CHART_HEIGHT,
            click=lambda point: address.write(cell=json.dumps(point.get("id"))),
        )
    with explaining_errors():
        chart_card(
            "ROC",
            lake.read(figures.roc_figure, study, names, split),
            "roc",
            "Nearer the top left is better.",
            height=CHART_HEIGHT,
        )
    with explaining_errors():
        calibration = lake.read(figures.calibration_figure, study, names, split)
        chart_card(
            "Calibration",
            calibration,
            "calibration",
            "Is it right as often as it is sure?",
            height=CHART_HEIGHT,
        )
with st.container():
    show_cell(study, names[0], split)
bases = tuple(
    dict.fromkeys(row["base"] for row in chosen if len(lake.read(scores.history, study, row["base"])))
)
with st.grid(2 if bases else 1, min_column_width=400):
    with explaining_errors():
        show_classes(study, split, names)
    if bases:
        chart_card(
            "Training", lake.read(figures.training_figure, study, bases), "training", height=CHART_HEIGHT
        )
curated = [row for row in lake.read(scores.curation_counts, study) if row["curation"]]
if curated:
    with st.card("Curation", caption="Samples that the study file excludes or relabels.", height="content"):
        show_table(curated, "curation", {"curation": "Reason", "excluded": "Excluded", "samples": "Samples"})
open_sample_dialog(study, model, split)
