"""A figure as PDF, SVG or PNG, at a journal's column width."""

import io
import threading
from collections.abc import Sequence
from typing import Any

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from pipeline.figures.colours import INK
from pipeline.figures.description import Axis, Band, Bars, Figure, Guide, Heatmap, Layer, Line, Panel, Points
from pipeline.figures.font import font_families
from pipeline.figures.geometry import cell_edges, colour_stops, named_ticks, thinned, written_cells
from pipeline.figures.notation import power_of_ten
from pipeline.figures.page import WIDTHS, FileFormat, Width
from pipeline.figures.png import to_png

_DOTS_PER_INCH = 600
_MEASURING_DOTS = 144
_BINS = 4000
_MOST_VECTOR_MARKS = 2000
_MOST_VECTOR_VERTICES = 10_000
_MARKERS = {"dot": "o", "ring": "o", "cross": "x"}
_TEXT_SIZE = 7
_ROUND_STEPS = (1, 2, 2.5, 5, 10)
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "svg.hashsalt": "lyapscope",
    "text.hinting": "none",  # so that text is as wide at any resolution as it was when measured
    "font.size": _TEXT_SIZE,
    "axes.labelsize": 8,
    "axes.linewidth": 0.6,
    "axes.xmargin": 0.02,
    "axes.formatter.limits": (-4, 6),
    "axes3d.automargin": False,
    "grid.linewidth": 0.3,
    "grid.color": "0.88",
    "agg.path.chunksize": 5000,
    **{f"{axis}tick.{kind}.width": 0.5 for axis in "xy" for kind in ("major", "minor")},
    **{f"{axis}tick.major.{length}": 2.5 for axis in "xy" for length in ("size", "pad")},
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.4,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.4,
}
_UNDATED: dict[str, dict[str, Any]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_drawing = threading.Lock()  # matplotlib's style is global, and is read until the file is written


def _ink(colour: str) -> str:
    return "black" if colour == INK else colour


def _draw_heatmap(axes: Any, layer: Heatmap, x: Axis, y: Axis) -> dict[str, Artist]:
    low, high, stops = colour_stops(layer)
    colours = LinearSegmentedColormap.from_list("", stops)
    edges = cell_edges(layer.x, x), cell_edges(layer.y, y)
    # Viewers draw hairlines between a mesh's vector cells.
    mesh = axes.pcolormesh(*edges, layer.values, cmap=colours, vmin=low, vmax=high, rasterized=True)
    size = min(_TEXT_SIZE + 1, 50 / len(layer.x))
    for *place, text, colour in written_cells(layer):
        axes.text(*place, text, color=colour, ha="center", va="center", size=size)
    if layer.categories:
        return {name: Patch(color=colour, linewidth=0) for name, colour in layer.categories.items()}
    extend = "min" if (layer.values < low).any() else "neither"
    ticks = MaxNLocator(7, steps=_ROUND_STEPS)
    axes.figure.colorbar(mesh, ax=axes, label=layer.name, extend=extend, ticks=ticks, pad=0.02, aspect=28)
    return {}


def _draw(axes: Any, layer: Layer, x: Axis, y: Axis) -> dict[str, Artist]:
    """Draws a layer and returns its entries for the legend."""
    if isinstance(layer, Heatmap):
        return _draw_heatmap(axes, layer, x, y)
    if isinstance(layer, Guide):
        if layer.slope:
            axes.axline((0, layer.level), slope=layer.slope, color="0.6", linewidth=0.5, zorder=1)
        else:
            axes.axhline(layer.level, color="0.6", linewidth=0.5, zorder=1)
        return {}
    colour = _ink(layer.colour)
    if isinstance(layer, Band):
        key = axes.fill_between(layer.x, layer.low, layer.high, color=colour, alpha=0.2, linewidth=0)
    elif isinstance(layer, Bars):
        key = axes.bar(layer.x, layer.y, color=colour)
    elif isinstance(layer, Line):
        places = thinned(layer, _BINS) if layer.z is None else (layer.x, layer.y, layer.z)
        style: Any = {"color": colour, "linestyle": (0, (3, 1.8)) if layer.dashed else "-"}
        dots: Any = {"marker": "o", "markersize": 2} if layer.marked else {}
        dense = len(places[0]) > _MOST_VECTOR_VERTICES
        axes.plot(*places, **style, **dots, linewidth=layer.width, zorder=2 + layer.width, rasterized=dense)
        # A key has no dot, which would fill the gap between its dashes.
        return {layer.key or layer.name: Line2D([], [], **style, linewidth=0.9)}
    else:
        key = _draw_points(axes, layer, colour)
    return {layer.name: key}


def _draw_points(axes: Any, layer: Points, colour: str) -> Artist:
    style: Any = {
        "color": colour,
        "linestyle": "none",
        "marker": _MARKERS[layer.marker],
        "markeredgewidth": 0 if layer.marker == "dot" else 0.5,
        "markerfacecolor": "none" if layer.marker == "ring" else colour,
    }
    places = [values for values in (layer.x, layer.y, layer.z) if values is not None]
    axes.plot(*places, **style, markersize=layer.size, rasterized=len(layer.x) > _MOST_VECTOR_MARKS)
    return Line2D([], [], **style, markersize=4)


def _dress(axes: Any, letter: str, axis: Axis, inches: float) -> None:
    """Ticks suit the planned length. Left to follow the real one, they change after their margin is set."""
    ruler = getattr(axes, f"{letter}axis")
    axes.set(**{f"{letter}label": axis.label})
    room = int(np.clip(inches * 72 / (_TEXT_SIZE * (3.5 if letter == "x" else 2)), 2, 9))
    ruler.set_major_locator(
        MaxNLocator(room, steps=_ROUND_STEPS, integer=axis.whole, min_n_ticks=2 - axis.whole)
    )
    if axis.log:
        axes.set(**{f"{letter}scale": "log"})
        low, high = sorted(ruler.get_data_interval())
        few_decades = high < 30 * low
        ruler.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if few_decades else (1,), numticks=room))
        ruler.set_major_formatter(lambda value, _: f"{value:g}" if few_decades else power_of_ten(value))
        ruler.set_minor_formatter(NullFormatter())
    if axis.names:
        slanted = letter == "x" and sum(map(len, axis.names)) > 30
        ruler.set_ticks(*named_ticks(axis), **({"rotation": 40, "ha": "right"} if slanted else {}))
        ruler.set_tick_params(length=0)
    if axis.limits:
        axes.set(**{f"{letter}lim": axis.limits})


def _dress_box(axes: Any, z: Axis) -> None:
    _dress(axes, "z", z, WIDTHS["single"])
    axes.view_init(elev=20, azim=-55)
    axes.set_box_aspect((1, 1, 0.9), zoom=0.9)
    for ruler in (axes.xaxis, axes.yaxis, axes.zaxis):
        ruler.set_pane_color((1, 1, 1, 0))
        ruler.set_major_locator(MaxNLocator(4))
        ruler.set_tick_params(pad=-1)
        ruler.set_rotate_label(False)
        ruler.labelpad = -4


def _add_legend(axes: Any, keys: dict[str, Artist], inches: float) -> float:
    """Above the panel, where it hides no data, in as many columns as fit. Returns its height in inches."""
    for columns in dict.fromkeys(-(-len(keys) // rows) for rows in range(1, len(keys) + 1)):
        legend = axes.legend(keys.values(), keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
        width, height = legend.get_window_extent().size / axes.figure.dpi
        if width < inches:
            break
    return height + 0.05


def _panel_inches(panel: Panel, figure: Figure, width: Width) -> float:
    growth = 1 if width == "single" or panel.height < 0.4 else 1.7 if figure.square or panel.z else 1.25
    return panel.height * WIDTHS["single"] * growth


def _compose(figure: Figure, width: Width) -> matplotlib.figure.Figure:
    heights = [_panel_inches(panel, figure, width) for panel in figure.panels]
    layout = ConstrainedLayoutEngine(compress=figure.square)
    page = matplotlib.figure.Figure(figsize=(WIDTHS[width], 1), dpi=_MEASURING_DOTS, layout=layout)
    FigureCanvasAgg(page)
    shape = {"projection": "3d"} if figure.panels[0].z else {}
    column = page.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False, subplot_kw=shape)
    total, named = sum(heights) + 0.1 * len(heights) + 0.35, {""}
    for axes, panel, inches in zip(column[:, 0], figure.panels, heights, strict=True):
        keys: dict[str, Artist] = {}
        for layer in panel.layers:
            drawn = _draw(axes, layer, figure.x, panel.y)
            keys |= {name: key for name, key in drawn.items() if name not in named}
            named.update(keys)
        _dress(axes, "y", panel.y, inches)
        if keys:
            total += _add_legend(axes, keys, WIDTHS[width] - 0.8)
        if figure.square:
            axes.set_box_aspect(1)
    _dress(column[-1, 0], "x", figure.x, heights[0] if figure.square else WIDTHS[width] - 0.6)
    if figure.panels[0].z:
        _dress_box(column[0, 0], figure.panels[0].z)
    page.set_figheight(total)
    page.align_ylabels()
    layout.execute(page)
    page.set_layout_engine(None)  # or saving would draw it twice
    return page


def _saved(page: Any, file_format: FileFormat) -> bytes:
    if file_format == "png":
        page.set_dpi(_DOTS_PER_INCH)
        page.canvas.draw()
        return to_png(np.asarray(page.canvas.buffer_rgba()), _DOTS_PER_INCH)
    file = io.BytesIO()
    page.savefig(file, format=file_format, dpi=_DOTS_PER_INCH, metadata=_UNDATED[file_format])
    return file.getvalue()


def to_files(figure: Figure, formats: Sequence[FileFormat], width: Width = "single") -> dict[str, bytes]:
    """By format. The page is laid out once for all of them."""
    with _drawing, matplotlib.style.context(["default", _STYLE, {"font.family": font_families()}]):
        page = _compose(figure, width)
        return {file_format: _saved(page, file_format) for file_format in formats}
