"""The one grid of samples that every selection feeds: filters, a lasso, a matrix cell, a ranking."""

import math
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

import pyarrow as pa
import streamlit as st

from dashboard.paths import ASSETS, IMAGES_URL
from dashboard.snapshot import snapshot
from dashboard.widgets import address
from lake.queries.fetch import Row
from lake.queries.samples import describe, facets
from pipeline.figures.colours import GREY, colours_of
from pipeline.figures.notation import assignments, symbol

_mount = st.components.v2.component(
    "gallery",
    js=(ASSETS / "gallery.js").read_text(encoding="utf-8"),
    css=(ASSETS / "gallery.css").read_text(encoding="utf-8"),
)


def class_colours(study: str) -> dict[str, str]:
    return colours_of(snapshot().read(facets, study)["labels"])


def place_of(sample: Row) -> str:
    """What tells a sample from the rest of its sweep."""
    swept = dict(zip(sample["axes"], sample["coordinates"] or (), strict=True))
    listed_start = [f"start {swept.pop('start') + 1:g}"] if "start" in swept else []
    return ", ".join(filter(None, [assignments(swept), *listed_start]))


def flags_of(sample: Row) -> list[str]:
    relabelled = sample["curation"] is not None and not sample["excluded"]
    flags = {"transient": sample["transient"], "step-sensitive": sample["step_sensitive"]}
    return [
        name
        for name, on in (flags | {"relabelled": relabelled, "excluded": sample["excluded"]}).items()
        if on
    ]


def image_url(path: str) -> str:
    return f"{IMAGES_URL}/{quote(path, safe='/')}"


def page_of(rows: pa.Table, size: int, key: str) -> pa.Table:
    """Shows the pager, and returns the page that it is on. Other rows start from their first page."""
    pages = math.ceil(len(rows) / size)
    listing = len(rows), rows["sample_id"][:size].to_pylist()
    if st.session_state.get(f"{key}-of", listing) != listing:
        st.session_state[key] = 1
    st.session_state[f"{key}-of"] = listing
    page = st.pagination(pages, max_visible_pages=5, **address.bound(key)) if pages > 1 else 1
    return rows.slice((page - 1) * size, size)


def show_gallery(
    study: str,
    rows: Sequence[Row],
    key: str,
    across: int,
    kind: str | None = None,
    remark: Callable[[Row], str] | None = None,
    selected: str | None = None,
    reveal: bool = False,
) -> None:
    """A tile for each row's `sample_id`. A click puts the sample in the address. `reveal` scrolls to them."""
    described = snapshot().read(describe, study, tuple(row["sample_id"] for row in rows))
    colours = class_colours(study) or colours_of(row["label"] for row in rows)
    varying = snapshot().read(facets, study)["varying"]
    tiles = [_tile(row, described.get(row["sample_id"]), colours, varying, kind, remark) for row in rows]
    _mount(
        key=f"gallery-{key}",
        data={"samples": tiles, "selected": selected, "across": across, "reveal": reveal},
        on_pick_change=lambda: address.write(sample=st.session_state[f"gallery-{key}"].get("pick")),
    )


def _tile(
    row: Row,
    sample: Row | None,
    colours: Mapping[str, str],
    varying: Sequence[str],
    kind: str | None,
    remark: Callable[[Row], str] | None,
) -> Row:
    label = (sample or row)["label"] or "undecided"
    lines, images = [row["sample_id"]], (sample or {}).get("images") or {}
    if sample:
        what = {
            "system": "" if sample["system"] == label else sample["system"],
            "variable": symbol(sample["variable"]),
            "length": f"{sample['length']:,} values",
        }
        telling = " · ".join(filter(None, (what[name] for name in varying)))
        place = place_of(sample)
        lines = [f"{place} · {telling}"] if place and 0 < len(telling) < 4 else [place, telling]
        lines.append(", ".join(flags_of(sample)))
    lines = list(filter(None, [remark(row) if remark else "", *lines]))
    path = images.get(kind) or next(iter(images.values()), None)
    return {
        "id": row["sample_id"],
        "image": path and image_url(path),
        "label": label,
        "colour": colours.get(label, GREY),
        "lines": lines,
        "details": "\n".join([label, *lines]),
    }
