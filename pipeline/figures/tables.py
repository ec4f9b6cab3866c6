"""Tables: a figure's data, and LaTeX."""

import math
import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeline.figures.description import Axis, Band, Figure, Guide, Heatmap, Layer, Panel
from pipeline.figures.notation import GREEK

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as part of the line break before them.
    "[": "{[}",
    "*": "{*}",
}
_LATEX |= {letter: f"$\\{name}$" for name, letter in GREEK.items()}
_HEADINGS = {"macro_f1": "macro F1", "f1": "F1", "mcc": "MCC", "auc": "AUC"} | GREEK
_COMPLEX_NUMBERS = re.compile(r"\([\d .,ie+-]+\)")


@dataclass(frozen=True)
class Table:
    """Columns `NAME_low` and `NAME_high` hold an interval around `NAME`. None is an empty cell."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    number_format: str = ".5g"  # in LaTeX

    @classmethod
    def of(cls, records: Sequence[dict[str, Any]], caption: str = "") -> "Table":
        columns = list(dict.fromkeys(name for record in records for name in record))
        return cls(columns, [[record.get(name) for name in columns] for record in records], caption)

    def keeping(self, names: Sequence[str]) -> "Table":
        """These columns, with their intervals."""
        kept = [k for k, name in enumerate(self.columns) if re.sub("_(low|high)$", "", name) in names]
        rows = [[row[k] for k in kept] for row in self.rows]
        return replace(self, columns=[self.columns[k] for k in kept], rows=rows)


def _values(axis: Axis, places: np.ndarray) -> np.ndarray:
    return np.array(axis.names, object)[places.astype(int)] if axis.names else places


def _layer_columns(layer: Layer, x: Axis, panel: Panel) -> dict[str, np.ndarray]:
    if isinstance(layer, Guide):
        return {}
    x_name, y_name = x.label or "x", panel.y.label or "row"
    if isinstance(layer, Heatmap):
        rows, columns = np.nonzero(np.isfinite(layer.values) | (layer.counts is not None))
        shown = _values(Axis(names=list(layer.categories or ())), layer.values[rows, columns])
        cells = {x_name: _values(x, layer.x[columns]), y_name: _values(panel.y, layer.y[rows])}
        counts = {} if layer.counts is None else {"count": layer.counts[rows, columns]}
        return cells | {layer.name: shown} | counts
    if isinstance(layer, Band):
        return {x_name: layer.x, f"{y_name}, low": layer.low, f"{y_name}, high": layer.high}
    drawn = np.isfinite(layer.x) & np.isfinite(layer.y)
    marks = {"series": np.full(drawn.sum(), layer.name, object)} if layer.name else {}
    marks |= {x_name: _values(x, layer.x[drawn]), y_name: _values(panel.y, layer.y[drawn])}
    z = getattr(layer, "z", None)
    return marks | {panel.z.label: z[drawn]} if panel.z and z is not None else marks


def _cells(values: np.ndarray) -> list[Any]:
    return (np.ma.masked_invalid(values) if values.dtype.kind == "f" else values).tolist()


def figure_table(figure: Figure) -> Table:
    """A row for every point and cell, with a column for every axis."""
    layers = [_layer_columns(layer, figure.x, panel) for panel in figure.panels for layer in panel.layers]
    columns = list(dict.fromkeys(name for layer in layers for name in layer))
    x = figure.x.label
    one_curve_each = len(columns) == len(layers) + 1 and all(
        len(layer) == 2 and x in layer for layer in layers
    )
    if one_curve_each and all(np.array_equal(layer[x], layers[0][x]) for layer in layers):
        layers = [dict(ChainMap(*layers))]  # variables at the same times belong side by side
    rows: list[Sequence[Any]] = []
    for layer in filter(None, layers):
        blank = [None] * len(next(iter(layer.values())))
        rows += zip(*(_cells(layer[name]) if name in layer else blank for name in columns), strict=True)
    return Table(columns, rows, figure.caption)


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def _math(numbers: str) -> str:
    return "$" + re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", numbers) + "$"


def _latex_cell(value: Any, number_format: str) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "--"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _math(format(value, number_format))
    if _COMPLEX_NUMBERS.fullmatch(str(value)):
        return _math(value)
    return latex_text(str(value))


def to_latex(table: Table) -> str:
    """A `table` environment, for the booktabs package."""
    bounds = {f"{name}_{end}" for name in table.columns for end in ("low", "high")}
    shown = [name for name in table.columns if name not in bounds]

    def cell(record: dict[str, Any], name: str) -> str:
        low, high = record.get(f"{name}_low"), record.get(f"{name}_high")
        value, *ends = (_latex_cell(each, table.number_format) for each in (record[name], low, high))
        return value if low is None else f"{value} [{', '.join(ends)}]"

    records = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    alignment = "".join("l" if any(isinstance(r[name], str) for r in records) else "r" for name in shown)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{latex_text(table.caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(latex_text(_HEADINGS.get(name, name).replace("_", " ")) for name in shown) + r" \\",
        r"\midrule",
        *(" & ".join(cell(record, name) for name in shown) + r" \\" for record in records),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
