"""A model's own figures, from their saved data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pplbench.records.figures import Figure, HeatMap, Images, Line, Points
from pplbench.records.result import by_case, grouped, shared_point
from pplbench.report.parts import Axis, Chart, Panels, Series, spaced
from pplbench.report.study import SavedFit, Study, succeeded
from pplbench.report.text import case_title, joined

_LINE_POINTS, _POINTS, _CELLS, _IMAGES = 400, 2000, 80, 64
_MOST_OVERLAID = 24


def figures(fits: Sequence[SavedFit], detail: float) -> Iterator[Chart | Panels]:
    """Those of one case: the overlays, and then each fit's own in its tab."""
    yield from overlaid(fits, detail).values()
    for fit in fits:
        for name, figure in fit.scores.findings.figures.items():
            if figure.overlay:
                continue
            yield replace(_lines(name, figure, fit.label, detail), tab=fit.label)
            if layers := [_thinned(x, detail) for x in figure.layers if not isinstance(x, Line)]:
                labels = figure.x_label, figure.y_label
                yield Panels(f"panels-{name}", figure.title, "", fit.label, layers, *labels)


def whole(name: str, figure: Figure) -> Panels:
    """One fit's figure as a single picture, with nothing left out."""
    chart = replace(by_colour(_lines(name, figure, "", math.inf)), title="")
    others = [layer for layer in figure.layers if not isinstance(layer, Line)]
    layers = [chart, *others] if chart.series else others
    return Panels(name, figure.title, "", "", layers, figure.x_label, figure.y_label)


def overlays(study: Study, detail: float) -> Iterator[Chart]:
    """The figures that a model wants drawn across the cases of each data set."""
    ok = succeeded(study.fits)
    data_sets = grouped(ok, lambda fit: [fit.model, fit.data, fit.repeat])
    for number, fits in enumerate(data_sets if len(ok) <= _MOST_OVERLAID else (), 1):
        if len(by_case(fits)) > 1:
            about = case_title(shared_point(fits), fits[0].repeat or None)
            for chart in overlaid(fits, detail, by_entry=len(study.labels) > 1).values():
                title = joined(": ", chart.title, about)
                yield replace(chart, name=f"{chart.name}-{number}", title=title)


def overlaid(fits: Sequence[SavedFit], detail: float, by_entry: bool = True) -> dict[str, Chart]:
    """All fits' lines, by figure. Cases differ in their dashes if `by_entry`, else in colour."""
    charts: dict[str, Chart] = {}
    cases, shared = by_case(fits), shared_point(fits)
    for place, fit in [(place, fit) for place, case in enumerate(cases) for fit in case]:
        case = case_title({path: v for path, v in fit.case.items() if path not in shared})
        for name, figure in fit.folder.scores().findings.figures.items():
            if not figure.overlay:
                continue
            chart = _lines(name, figure, fit.label * by_entry, detail)
            lines = list(chart.series)
            if len(cases) > 1:
                names = (joined(", ", case, line.name * chart.keyed) for line in lines)
                lines = [
                    replace(line, name=text, style=place % 4 * by_entry, colour=place)
                    for line, text in zip(lines, names, strict=True)
                ]
            first = charts.get(name, replace(chart, series=[], keyed=chart.keyed or len(cases) > 1))
            charts[name] = replace(first, series=[*first.series, *lines])
    return charts


def by_colour(chart: Chart) -> Chart:
    """For a file that stands alone: each line gets a colour of its own, as dashes soon run out."""
    series = []
    for place, line in enumerate(chart.series):
        name = joined(", ", line.entry, line.name) if chart.keyed else line.entry or line.name
        series.append(replace(line, entry="", name=name, style=0, colour=place))
    return replace(chart, series=series, keyed=True)


def _lines(name: str, figure: Figure, label: str, detail: float) -> Chart:
    series: list[Series] = []
    for line in figure.layers:
        if isinstance(line, Line):
            kept = spaced(size := np.size(line.x), max(40, _LINE_POINTS * detail))
            x, y = np.asarray(line.x)[kept], np.asarray(line.y)[kept]
            band = line.low, line.high
            low, high = (v if v is None else np.broadcast_to(v, size)[kept] for v in band)
            series.append(Series("line", x, y, low, high, label, line.name, len(series) % 4))
    axes = Axis(figure.x_label), Axis(figure.y_label)
    return Chart(f"model-{name}", figure.title, "", "", series, *axes, keyed=len(series) > 1)


def _thinned(layer: Points | HeatMap | Images, detail: float) -> Points | HeatMap | Images:
    values = np.asarray(layer.values, float)
    if isinstance(layer, Images):
        return replace(layer, values=values[:_IMAGES])
    if isinstance(layer, Points):
        return replace(layer, values=values[spaced(len(values), max(200, _POINTS * detail))])
    down, across = (spaced(size, _CELLS) for size in values.shape)
    rows, columns = (
        [str(names[i] if len(names) else i) for i in kept]
        for names, kept in ((layer.rows, down), (layer.columns, across))
    )
    thinned = f" ({down.size} by {across.size} sampled)" * (down.size * across.size < values.size)
    return HeatMap(values[np.ix_(down, across)], rows, columns, layer.name + thinned)
