"""Panels, legends and labels on a page.

Matplotlib's own layout engines measure every artist twice or more, which takes longer than drawing them.
Panels in one column need only the widths of their texts.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Affine2D

from pipeline.figures.description import Axis, Figure, Heatmap, Panel
from pipeline.figures.page import WIDTHS, Width
from pipeline.figures.paper.marks import draw
from pipeline.figures.paper.rulers import SLANT, crowded, draw_colour_bar, dress, widest
from pipeline.figures.paper.style import (
    COLUMN_GAP,
    INCH,
    KEY_GAP,
    KEY_LENGTH,
    LABEL,
    ROW_GAP,
    TEXT,
    TICK,
    fitted,
    width_of,
)

_EDGE, _GAP = 3, 4  # around the page, and between its parts
_BAR = 6  # the colour bar's width
_LINE = 1.2  # a line's height, in font sizes
_USUAL_MARGINS = 44


@dataclass
class _Row:
    """A panel as it is drawn, before it has a place."""

    axes: Any
    height: float
    label: str
    ticks: list[str]
    keys: dict[str, Artist]
    bar: Any = None
    bar_label: str = ""
    bar_ticks: list[str] = field(default_factory=list)


def _depth(text: str, size: float = LABEL) -> float:
    return _LINE * size * len(text.splitlines())


def _panel_height(panel: Panel, figure: Figure, width: Width) -> float:
    growth = 1 if width == "single" or panel.height < 0.4 else 1.7 if figure.square or panel.z else 1.25
    return panel.height * WIDTHS["single"] * INCH * growth


def _draw_rows(page: Any, figure: Figure, width: Width) -> list[_Row]:
    rows: list[_Row] = []
    named = {""}
    for panel in figure.panels:
        height = _panel_height(panel, figure, width)
        kind = {"projection": "3d"} if panel.z else {"sharex": rows[0].axes} if rows else {}
        axes = page.add_axes((0, 0, 0.85, height / page.bbox.height), **kind)
        axes.set(**{f"{name}scale": "log" for name, axis in (("x", figure.x), ("y", panel.y)) if axis.log})
        drawn = {
            name: key for layer in panel.layers for name, key in draw(axes, layer, figure.x, panel.y).items()
        }
        keys = {name: key for name, key in drawn.items() if name not in named}
        named.update(keys)
        ticks = dress(axes.yaxis, panel.y, height / (2 if panel.z else 1), level=bool(panel.z))
        row = _Row(axes, height, fitted(panel.y.label, height + 2 * _GAP, LABEL), ticks, keys)
        for layer in panel.layers:
            if isinstance(layer, Heatmap) and not layer.categories:
                row.bar, row.bar_label = page.add_axes((0, 0, 1, 1)), fitted(layer.name, height, LABEL)
                row.bar_ticks = draw_colour_bar(row.bar, layer)
        rows.append(row)
    return rows


def _add_legend(row: _Row, left: float, bottom: float, points: Any) -> float:
    """Above the panel, where it hides no data, in as many columns as fit. Returns its height."""
    room, key = row.axes.figure.bbox.width - _EDGE - left, TEXT * (KEY_LENGTH + KEY_GAP)
    names = [fitted(name, room - key) for name in row.keys]
    for count in range(1, len(names) + 1):
        columns = [part.tolist() for part in np.array_split(names, math.ceil(len(names) / count))]
        if sum(widest(column) + key + TEXT * COLUMN_GAP for column in columns) - TEXT * COLUMN_GAP <= room:
            break
    place = {"loc": "lower left", "bbox_to_anchor": (left, bottom), "bbox_transform": points}
    row.axes.legend(row.keys.values(), names, ncols=len(columns), **place)
    return max(sum(_depth(name, TEXT) + (ROW_GAP - 0.2) * TEXT for name in column) for column in columns)


def _set_label(ruler: Any, text: str, place: tuple[float, float], points: Any, **style: Any) -> None:
    ruler.set_label_text(text, **style)
    ruler.set_label_coords(*place, transform=points)


def _dress_box(axes: Any, x: Axis, y: Axis, z: Axis, length: float) -> float:
    """Returns the room that the third axis's texts need."""
    dress(axes.xaxis, x, length, level=True)
    room = widest(dress(axes.zaxis, z, length * 0.8, level=False))
    axes.view_init(elev=20, azim=-55)
    axes.set_box_aspect((1, 1, 0.9), zoom=0.9)
    for ruler, axis in ((axes.xaxis, x), (axes.yaxis, y), (axes.zaxis, z)):
        ruler.set_pane_color((1, 1, 1, 0))
        ruler.set_tick_params(pad=-1)
        ruler.set_rotate_label(False)
        ruler.set_label_text(axis.label)
        ruler.labelpad = -4
    axes.zaxis.labelpad += max(0, room - 2 * TEXT) + max(0, width_of(z.label, LABEL) / 2 - LABEL)
    return room


def compose(figure: Figure, width: Width) -> matplotlib.figure.Figure:
    page_width = WIDTHS[width] * INCH
    page = matplotlib.figure.Figure(figsize=(WIDTHS[width], 1), dpi=INCH)
    points = Affine2D().scale(1 / INCH) + page.dpi_scale_trans
    rows = _draw_rows(page, figure, width)
    boxes: dict[Any, tuple[float, float, float, float]] = {}
    if z := figure.panels[0].z:
        (row,) = rows
        side = row.height * 1.12
        room = _dress_box(row.axes, figure.x, figure.panels[0].y, z, row.height / 2)
        boxes[row.axes] = ((page_width - side - room) / 2, _EDGE, side, side)
        top = side + (_add_legend(row, _EDGE, side, points) if row.keys else 0)
    else:
        top = _stack(rows, figure, page_width, points, boxes)
    page.set_figheight((top + _EDGE) / INCH)
    for axes, box in boxes.items():
        axes.set_position(np.divide(box, [page_width, top + _EDGE] * 2))
    return page


def _stack(rows: list[_Row], figure: Figure, page_width: float, points: Any, boxes: dict) -> float:
    """From the bottom up. Returns the top."""
    label_depth = max(_depth(row.label) + _GAP * bool(row.label) for row in rows)
    y_ticks = max(widest(row.ticks) for row in rows) + 2 * TICK
    bars = [
        2 * _GAP + _BAR + 2 * TICK + widest(row.bar_ticks) + _depth(row.bar_label) for row in rows if row.bar
    ]
    left, right = _EDGE + label_depth + y_ticks, _EDGE + max(bars, default=0)

    x_ruler = rows[-1].axes.xaxis
    planned = min(page_width - left - right, rows[0].height if figure.square else math.inf)
    texts = dress(x_ruler, figure.x, planned, level=True)
    x_ticks = (1 if figure.x.names else 2) * TICK + TEXT + _GAP
    if figure.x.names and crowded(texts, planned):
        x_ticks += widest(texts) * math.sin(math.radians(SLANT))
        left = max(left, _EDGE + width_of(texts[0]) * math.cos(math.radians(SLANT)))
    elif texts:
        last = (rows[-1].axes.transScale + rows[-1].axes.transLimits).transform(
            (x_ruler.get_ticklocs()[-1], 1)
        )[0]
        right = max(right, _EDGE + width_of(texts[-1]) / 2 - (1 - last) * planned)
    length = page_width - left - right
    if figure.square:
        rows[0].height = length = min(length, rows[0].height)
        left += (page_width - left - right - length) / 2

    x_label = fitted(figure.x.label, length, LABEL)
    top = _EDGE + max(_depth(x_label), _depth(x_ruler.get_major_formatter().get_offset(), TEXT))
    _set_label(x_ruler, x_label, (left + length / 2, top), points)
    top += x_ticks
    for row in reversed(rows):
        bottom = top + _GAP * (row is not rows[-1])
        top = bottom + row.height
        boxes[row.axes] = (left, bottom, length, row.height)
        middle = (bottom + top) / 2
        _set_label(row.axes.yaxis, row.label, (left - y_ticks - _GAP, middle), points)
        if row is not rows[-1]:
            row.axes.xaxis.set_tick_params(labelbottom=False, length=0 if figure.x.names else TICK)
            row.axes.xaxis.offsetText.set_visible(False)
        if row.bar:
            boxes[row.bar] = (left + length + _GAP, bottom, _BAR, row.height)
            beside = left + length + 2 * _GAP + _BAR + 2 * TICK + widest(row.bar_ticks)
            _set_label(row.bar.yaxis, row.bar_label, (beside, middle), points, va="top")
        top += _depth(row.axes.yaxis.get_major_formatter().get_offset(), TEXT + 2) + TEXT / 2
        if row.keys:
            top += _add_legend(row, left, top, points)
    return top
