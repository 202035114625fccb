"""Draws charts as image files, with Matplotlib and without a screen."""

import math
import textwrap
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from pplbench.records.figures import HeatMap, Images, Points
from pplbench.report.parts import PALETTE, Chart, Guide, Panels, Series
from pplbench.report.text import joined, printable
from pplbench.worker.files import replacing

_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_DASHES: Final = ("-", ":", "--", "-.")
_MARKERS, _GREY = "osD^vP*", "0.45"
_LABEL_LENGTH, _PANELS_PER_ROW, _MOST_TICKS = 40, 4, 20


def draw(path: Path, part: Chart | Panels, colours: Mapping[str, str]) -> None:
    """In the format that the path's suffix names. `colours` are those of the entries."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(dpi=120, layout="constrained")
        if isinstance(part, Panels):
            _panels(figure, part, colours)
        else:
            figure.set_size_inches(8, min(20, 2 + 0.32 * len(part.rows)) if part.rows else 4.5)
            _chart(figure.add_subplot(), part, colours)
        below = ", ".join(part.below) if isinstance(part, Chart) else ""
        if note := joined(" ", part.note, below and f"Below this view: {below}."):
            note = textwrap.fill(printable(note), 125, max_lines=4)
            figure.supxlabel(note, x=0.01, ha="left", fontsize=8, color=_GREY)
        with replacing(path, durable=False) as partial:
            figure.savefig(partial)


def contact_sheet(layer: Images) -> np.ndarray:
    images = np.asarray(layer.values, float)
    side = max(1, math.ceil(math.sqrt(len(images))))
    rows = math.ceil(len(images) / side)
    padded = np.pad(images, [(0, rows * side - len(images)), (1, 1), (1, 1)], constant_values=1)
    _, height, width = padded.shape
    return padded.reshape(rows, side, height, width).swapaxes(1, 2).reshape(rows * height, -1)


def _panels(figure: Figure, panels: Panels, colours: Mapping[str, str]) -> None:
    rows = max(1, math.ceil(len(panels.layers) / _PANELS_PER_ROW))
    columns = math.ceil(len(panels.layers) / rows)
    figure.set_size_inches(max(8, 3.6 * columns), max(4.5, 3.2 * rows))
    figure.suptitle(printable(panels.title))
    for place, layer in enumerate(panels.layers, start=1):
        solid = isinstance(layer, Points) and np.shape(layer.values)[1] == 3
        axes = figure.add_subplot(rows, columns, place, projection="3d" if solid else None)
        if isinstance(layer, Chart):
            _chart(axes, layer, colours)
            continue
        axes.set(xlabel=printable(panels.x_label), ylabel=printable(panels.y_label))
        axes.set_title(printable(layer.name))
        if isinstance(layer, Images):
            axes.imshow(contact_sheet(layer), cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
        elif isinstance(layer, Points):
            size: dict[str, Any] = {"s": 2, "alpha": 0.5, "linewidths": 0}
            axes.scatter(*np.asarray(layer.values).T, color=PALETTE[0], **size)
        else:
            _heat_map(axes, layer)


def _heat_map(axes: Axes, layer: HeatMap) -> None:
    axes.figure.colorbar(axes.imshow(layer.values, aspect="auto"), ax=axes)
    for axis, labels in ((axes.yaxis, layer.rows), (axes.xaxis, layer.columns)):
        if 0 < len(labels) <= _MOST_TICKS:
            axis.set_ticks(range(len(labels)), [printable(str(label)) for label in labels])


def _chart(axes: Axes, chart: Chart, colours: Mapping[str, str]) -> None:
    markers = {label: _MARKERS[place % len(_MARKERS)] for place, label in enumerate(colours)}
    key = {}
    for series in chart.series:
        colour = colours.get(series.entry) or PALETTE[series.colour % len(PALETTE)]
        marker = markers.get(series.entry, "o")
        _series(axes, series, colour, marker, bool(chart.rows))
        if chart.keyed:
            name = joined(", ", series.entry, series.name)
            key[name] = Line2D([], [], color=colour, linestyle=_DASHES[series.style])
        elif series.entry not in (*chart.rows, chart.tab):
            key[series.entry] = Line2D([], [], color=colour, marker=marker)
    for guide in chart.guides:
        key[guide.name] = _guide(axes, guide)
    _label(axes, chart)
    if key := {name: handle for name, handle in key.items() if name}:
        axes.legend(key.values(), map(_short, key), loc="upper left", bbox_to_anchor=(1, 1))


def _series(axes: Axes, series: Series, colour: str, marker: str, sideways: bool) -> None:
    x, y, low, high = map(np.asarray, (series.x, series.y, series.low, series.high))
    look: dict[str, Any] = {"color": colour, "alpha": series.opacity}
    ranged = series.low is not None and series.high is not None
    if series.kind == "bars":
        axes.barh(y, x - low, series.thickness, low, **look)
        axes.use_sticky_edges = not low.any()
    elif series.kind == "columns":
        axes.bar(x, y - low, series.thickness, low, **look)
    elif series.kind == "line":
        width = 1.6 if series.opacity == 1 else 0.8
        axes.plot(x, y, _DASHES[series.style], linewidth=width, **look)
        if ranged:
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    else:
        if ranged and sideways:
            axes.hlines(y, low, high, **look)
        elif ranged:
            axes.vlines(x, low, high, **look)
        axes.plot(x, y, marker, markerfacecolor="white" if series.style else colour, **look)


def _guide(axes: Axes, guide: Guide) -> Any:
    if guide.to is not None:
        strip = axes.axvspan if guide.axis == "x" else axes.axhspan
        return strip(guide.at, guide.to, color="0.88", linewidth=0, zorder=0)
    line = axes.axvline if guide.axis == "x" else axes.axhline
    return line(guide.at, color=_GREY, linestyle="--", linewidth=1)


def _label(axes: Axes, chart: Chart) -> None:
    axes.set_title(printable(joined(", ", chart.title, chart.tab)), loc="left")
    for name, axis, ruler in (("x", chart.x, axes.xaxis), ("y", chart.y, axes.yaxis)):
        ruler.set_label_text(printable(axis.title))
        if axis.log:  # The usual labels are in TeX, which is off.
            axes.set(**{f"{name}scale": "log"})
            ruler.set_major_formatter("{x:,.8g}")
            ruler.set_minor_formatter(NullFormatter())
            low, high = ruler.get_view_interval()
            if (lacking := (10 * low / high) ** 0.5) > 1:  # A narrow range would magnify noise.
                axes.set(**{f"{name}lim": (low / lacking, high * lacking)})
        if axis.view:
            axes.set(**{f"{name}lim": axis.view})
        low, high = ruler.get_view_interval()
        if axis.log and high < 100 * low:  # Powers of ten alone would be too few.
            ruler.set_major_locator(LogLocator(subs=(1, 2, 5)))
    if chart.rows:
        axes.set_yticks(range(len(chart.rows)), map(_short, chart.rows))
        axes.set_ylim(len(chart.rows) - 0.4, -0.6)


def _short(text: str) -> str:
    return printable(text if len(text) <= _LABEL_LENGTH else f"{text[: _LABEL_LENGTH - 1]}…")
