"""How figures change along a sweep."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from pplbench.records.result import Result
from pplbench.report.parts import Axis, Chart, Series, dodge
from pplbench.report.study import Point, Study
from pplbench.report.text import case_title, joined, swept_values

Measure = Callable[[Result], float | None]

_FIGURES: Mapping[str, tuple[str, Axis, Measure]] = {
    "time": ("Inference time", Axis("seconds", log=True), lambda fit: fit.infer_s),
    "ess": (
        "ESS per second",
        Axis("ESS/s of the worst parameter", log=True),
        lambda fit: fit.ess_per_s.min if fit.kind == "chains" else None,
    ),
    "accuracy": ("Time to accuracy", Axis("seconds", log=True), lambda fit: fit.time_to_accuracy_s),
    "lpd": ("Predictive density", Axis("lpd per test unit"), lambda fit: fit.lpd),
    "memory": ("Peak memory", Axis("MB", log=True), lambda fit: fit.peak_mb),
}
_ROWS_PER_CHART, _LOG_RANGE = 24, 8


def scaling(study: Study) -> Iterator[Chart]:
    """Curves along each swept number. A sweep over names gets a row per point instead."""
    for model in study.models:
        points = [point for point in study.points if point.model == model]
        prefix = model * (len(study.models) > 1)
        paths = [path for path in max((p.case for p in points), key=len) if _numeric(points, path)]
        for path in paths:
            lines: dict[str, list[Point]] = {}
            for point in sorted((p for p in points if path in p.case), key=lambda p: p.case[path]):
                rest = case_title({k: v for k, v in point.case.items() if k != path})
                lines.setdefault(rest, []).append(point)
            name = path.rpartition(".")[2]
            for rest, line in lines.items():
                tab = joined(", ", prefix, f"along {name}" * (len(paths) > 1), rest)
                x = np.array([point.case[path] for point in line], float)
                along = Axis(name, log=bool(0 < _LOG_RANGE * x[0] <= x[-1]))
                yield from _charts(line, tab, x, along) if len(line) > 1 else ()
        for start in range(0, len(points) if len(points) > 1 and not paths else 0, _ROWS_PER_CHART):
            page = points[start : start + _ROWS_PER_CHART]
            part = f"cases {start + 1} to {start + len(page)}" * (len(page) < len(points))
            yield from _charts(page, joined(", ", prefix, part), np.arange(len(page)), None)


def _numeric(points: Sequence[Point], path: str) -> bool:
    values = [point.case[path] for point in points if path in point.case]
    return all(type(value) in (int, float) for value in values) and len(set(values)) > 1


def _charts(points: Sequence[Point], tab: str, at: np.ndarray, x: Axis | None) -> Iterator[Chart]:
    labels = list(dict.fromkeys(fit.label for point in points for fit in point.fits))
    for name, (title, axis, measure) in _FIGURES.items():
        series = []
        for place, label in enumerate(labels):
            own = [[fit for fit in point.fits if fit.label == label] for point in points]
            low, middle, high = np.array([_spread(fits, measure) for fits in own]).T
            unranked = np.array([not all(fit.rank for fit in fits) for fits in own])
            if x and np.isfinite(middle).any():
                series.append(Series("line", at, middle, entry=label))
            for hollow in (False, True):
                if (k := (unranked == hollow) & np.isfinite(middle)).any():
                    xy = (at[k], middle[k]) if x else (middle[k], at[k] + dodge(place, len(labels)))
                    series.append(Series("dots", *xy, low[k], high[k], label, style=int(hollow)))
        if x:
            yield Chart(f"scaling-{name}", title, "", tab, series, x, axis)
        else:
            rows, keys = _row_names(points)
            yield Chart(f"scaling-{name}", title, "", tab, series, axis, Axis(keys), rows)


def _row_names(points: Sequence[Point]) -> tuple[list[str], str]:
    """Long names are cut in the middle, so keys that all rows share become the axis's title."""
    swept = [swept_values(point.case) for point in points]
    if swept[0] and all(list(values) == list(swept[0]) for values in swept):
        return [", ".join(values.values()) for values in swept], ", ".join(swept[0])
    return [case_title(point.case) or point.model for point in points], ""


def _spread(fits: Sequence[Result], measure: Measure) -> np.ndarray:
    """Undefined unless every repeat has the figure: the lucky ones alone would flatter."""
    values = [measure(fit) if fit.status == "ok" else None for fit in fits]
    return np.quantile(np.array(values or [None], float), [0, 0.5, 1])
