"""The figures that only the dashboard shows, described like those of `pipeline.figures`."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from lake.queries.fetch import Row
from pipeline.figures.colours import BLUE, GREY, INK, colours_of
from pipeline.figures.description import Axis, Bars, Figure, Layer, Line, Panel, Points
from pipeline.figures.notation import symbol

MOST_SERIES = 10


def _texts(column: pa.ChunkedArray) -> np.ndarray:
    return np.array([str(value) for value in column.to_pylist()], object)


def _numbers(column: pa.ChunkedArray) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy()


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _dot_size(count: int) -> float:
    return float(np.clip(90 / np.sqrt(count or 1), 1.6, 4.5))


def embedding_figure(points: pa.Table, colour_by: str, colours: Mapping[str, str]) -> Figure:
    x, y, groups, ids = (
        *map(_numbers, (points["x"], points["y"])),
        *map(_texts, (points[colour_by], points["sample_id"])),
    )
    colours = colours_of(sorted(set(groups))) | dict(colours)
    layers = [
        Points(x[members], y[members], name, colour, _dot_size(len(x)), ids=ids[members])
        for name, colour in colours.items()
        if (members := groups == name).any()
    ]
    total = points["total"][0].as_py() if len(points) else 0
    note = f"{len(points):,} of {total:,} samples are drawn; a loop takes in all of them." * (
        total > len(points)
    )
    return Figure(
        Axis("first principal component"), [Panel(Axis("second principal component"), layers, 0.8)], note
    )


def mistakes_figure(votes: pa.Table, x_name: str, y_name: str | None, colours: Mapping[str, str]) -> Figure:
    x, y, labels, ids = (
        _numbers(votes["x"]),
        _numbers(votes["y"]),
        _texts(votes["label"]),
        _texts(votes["sample_id"]),
    )
    wrong = votes["wrong"].to_numpy()
    layers = [
        Points(x[members], y[members], name, colours.get(name, GREY), _dot_size(len(x)), ids=ids[members])
        for name in sorted(set(labels))
        if (members := (labels == name) & ~wrong).any()
    ]
    layers += [Points(x[wrong], y[wrong], "mistake", INK, 5, "cross", ids[wrong])] * bool(wrong.any())
    y_axis = Axis(symbol(y_name)) if y_name else Axis("probability given to the label", limits=(-0.05, 1.05))
    return Figure(Axis(symbol(x_name)), [Panel(y_axis, layers)])


def measured_figure(recordings: Sequence[Row], parameter: str) -> Figure:
    """The bifurcation diagram of recordings that have no sweep to lie on."""
    placed = [row for row in recordings if row["peaks"] and parameter in (row["params"] or {})]
    layers = []
    for verdict, colour in colours_of(row["verdict"] for row in placed).items():
        rows = [row for row in placed if row["verdict"] == verdict]
        x = np.concatenate([np.full(len(row["peaks"]), row["params"][parameter]) for row in rows])
        layers.append(Points(x, np.concatenate([row["peaks"] for row in rows]), verdict, colour, 2.5))
    return Figure(
        Axis(symbol(parameter)), [Panel(Axis("maxima"), layers)], f"Measured: {len(placed)} recordings."
    )


def query_figure(result: pa.Table, x_name: str, y_name: str, series: str | None, mark: str) -> Figure:
    def column(name: str) -> pa.ChunkedArray:
        return result.column(result.column_names.index(name))  # a query may repeat a name

    names: list[str] = []
    if is_number(column(x_name).type):
        x = _numbers(column(x_name))
    else:
        texts = _texts(column(x_name))
        places = {name: place for place, name in enumerate(dict.fromkeys(texts))}
        names, x = list(places), np.array([places[text] for text in texts], float)
    y = _numbers(column(y_name))
    groups = _texts(column(series)) if series else np.full(len(x), "", object)
    commonest = [name for name, _ in Counter(groups).most_common(MOST_SERIES)]
    groups = np.where(np.isin(groups, commonest), groups, "others")
    layers: list[Layer] = []
    for name, colour in ((colours_of(commonest) | {"others": GREY}) if series else {"": BLUE}).items():
        if (members := groups == name).any():
            marks = x[members], y[members], name, colour
            layers.append(
                Points(*marks, _dot_size(len(x)))
                if mark == "points"
                else Line(*marks)
                if mark == "lines"
                else Bars(*marks)
            )
    return Figure(Axis(x_name, names=names), [Panel(Axis(y_name), layers)])
