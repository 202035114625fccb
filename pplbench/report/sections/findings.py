"""A model's own figures, from their saved data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pplbench.models.figures import Figure, HeatMap, Images, Layer, Line, Points
from pplbench.output.text import case_title
from pplbench.report.parts import Axis, Chart, Panels, Series, spaced
from pplbench.report.sections.progress import Scored
from pplbench.report.study import Study, files
from pplbench.store.datasets import figure_from_tree
from pplbench.store.summary import Row, by_case, shared_point
from pplbench.verdicts.ranks import grouped

_LINE_POINTS, _POINTS, _CELLS, _IMAGES = 400, 2000, 80, 64
_MOST_OVERLAID = 24


def model_figures(fits: Scored, detail: float) -> Iterator[Chart | Panels]:
    overlays: dict[str, list[Chart]] = {}
    own: list[Chart | Panels] = []
    for row, scores in fits:
        for name, tree in scores["figures"].items():
            figure, label = figure_from_tree(tree), row["label"]
            chart = _lines(f"model-{name}", figure, label, detail)
            if figure.overlay:
                overlays.setdefault(name, []).append(chart)
                continue
            own.append(replace(chart, tab=label))
            if layers := [_thinned(x, detail) for x in figure.layers if not isinstance(x, Line)]:
                panels = replace(figure, layers=layers)
                own.append(Panels(f"panels-{name}", figure.title, tab=label, figure=panels))
    for charts in overlays.values():
        yield replace(charts[0], series=[line for chart in charts for line in chart.series])
    yield from own


def overlays(study: Study, detail: float) -> Iterator[Chart]:
    """The figures that a model wants drawn across the cases of each data set."""
    ok = [row for row in study.rows if row["status"] == "ok"]
    data_sets = grouped(ok, lambda row: [row["model"], row["data"], row["repeat"]])
    for number, rows in enumerate(data_sets if len(ok) <= _MOST_OVERLAID else (), 1):
        if len(cases := by_case(rows)) > 1:
            shared = shared_point(rows)
            about = case_title(shared, rows[0]["repeat"] or None)
            for chart in _overlaid(cases, shared, len(study.labels) > 1, detail):
                title = ": ".join(filter(None, [chart.title, about]))
                yield replace(chart, name=f"{chart.name}-{number}", title=title)


def _overlaid(
    cases: Sequence[Sequence[Row]], shared: Mapping[str, Any], several: bool, detail: float
) -> Iterator[Chart]:
    """Colours belong to entries if there are `several`, and otherwise to cases."""
    charts: dict[str, Chart] = {}
    for place, rows in enumerate(cases):
        title = case_title({k: v for k, v in rows[0]["case"].items() if k not in shared}, None)
        for row in rows:
            for name, tree in files(row).read("scores")["figures"].items():
                if not (figure := figure_from_tree(tree)).overlay:
                    continue
                chart = _lines(f"model-{name}", figure, row["label"], detail)
                lines = [
                    replace(
                        line,
                        entry=row["label"] * several,
                        style=place % 4 * several,
                        colour=place,
                        name=", ".join(filter(None, [title, line.name * chart.keyed])),
                    )
                    for line in chart.series
                ]
                earlier: Sequence[Series] = charts[name].series if name in charts else []
                charts[name] = replace(chart, series=[*earlier, *lines], keyed=True)
    yield from charts.values()


def _lines(name: str, figure: Figure, label: str, detail: float) -> Chart:
    series: list[Series] = []
    for line in figure.layers:
        if isinstance(line, Line):
            kept = spaced(np.size(line.x), max(40, _LINE_POINTS * detail))
            x, y = np.asarray(line.x)[kept], np.asarray(line.y)[kept]
            low, high = (v if v is None else np.asarray(v)[kept] for v in (line.low, line.high))
            series.append(Series("line", x, y, low, high, label, line.name, len(series) % 4))
    axes = Axis(figure.x_label), Axis(figure.y_label)
    return Chart(name, figure.title, "", "", series, *axes, keyed=len(series) > 1)


def _thinned(layer: Points | HeatMap | Images, detail: float) -> Layer:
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
