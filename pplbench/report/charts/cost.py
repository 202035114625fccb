"""What accuracy and effective draws cost each fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from pplbench.records.result import Result, Spread
from pplbench.report.parts import Axis, Chart, Guide, Series, spaced
from pplbench.report.study import SavedFit

_CURVE_POINTS = 160


def accuracy(fits: Sequence[SavedFit], detail: float) -> Iterator[Chart]:
    """Chains and approximations on the same axes."""
    curves = [(fit, curve) for fit in fits if (curve := fit.scores.accuracy)]
    by_time = [(fit, c.seconds, c.error, fit.times_measured) for fit, c in curves]
    yield _error_against("accuracy", "time", "seconds", by_time, detail)
    counted = [(f, c.gradients, c.error, f.gradients_measured) for f, c in curves]
    counted = [curve for curve in counted if curve[1] is not None]
    yield _error_against("accuracy-gradients", "gradients", "gradients", counted, detail)


def _error_against(
    name: str, what: str, unit: str, curves: Sequence[tuple[Any, ...]], detail: float
) -> Chart:
    """Each curve is a fit, its costs, its errors, and whether the costs were measured."""
    series, threshold = [], 0.0
    for fit, spent, error, measured in curves:
        threshold, label = fit.accuracy.threshold or 0, fit.label
        least = threshold / 1000  # An error can be exactly 0.
        spent, error = np.maximum(spent, 1e-9), np.clip(error, least, 1e30)
        kept = spaced(len(error), max(24, _CURVE_POINTS * detail))
        style, biased = 0 if measured else 2, "biased" in fit.flags
        bar, floor = spent[-1] * np.array([0.92, 1.08]), max(fit.accuracy.floor or 0, least)
        series += [
            Series("line", spent[kept], error[kept], entry=label, style=style),
            Series("dots", spent[-1:], error[-1:], entry=label, style=int(biased)),
            Series("line", bar, [floor, floor], entry=label, name="floor"),
        ]
    return Chart(
        name,
        f"Error against {what}",
        "A fit is accurate once it stays under the threshold. A hollow marker ends a biased fit. "
        f"Dashed curves have interpolated {'times' if unit == 'seconds' else 'counts'}. A short "
        "bar is the error that chance would give.",
        series=series,
        x=Axis(f"{unit}, all trials, with warm-up", log=True),
        y=Axis("largest squared standardised error", log=True),
        guides=[Guide("y", threshold, "threshold")],
    )


def cost(fits: Sequence[SavedFit]) -> Iterator[Chart]:
    yield _rate("ess_per_s", "ESS per second", fits, lambda fit: fit.ess_per_s)
    yield _rate("ess_per_gradient", "ESS per gradient", fits, lambda fit: fit.ess_per_gradient)
    yield _time_spent(fits)


def _rate(name: str, title: str, fits: Sequence[Result], rate: Callable[[Result], Spread]) -> Chart:
    series = []
    for place, fit in enumerate(f for f in fits if f.kind == "chains" and rate(f).min):
        low, median, high = ([value] for value in astuple(rate(fit)))
        hollow = int(not fit.rank)
        series.append(Series("dots", median, [place], low, high, fit.label, style=hollow))
    note = "The median parameter, and the range from the worst to the best."
    note += " A hollow marker is a fit with no rank." * any(one.style for one in series)
    x, names = Axis(f"bulk {title}", log=True), [one.entry for one in series]
    return Chart(name, title, note, series=series, x=x, rows=names)


def _time_spent(fits: Sequence[SavedFit]) -> Chart:
    series, interpolated = [], False
    for place, fit in enumerate(fits):
        times = fit.scores.times
        warmup = times[:, fit.num_warmup - 1].sum() if fit.num_warmup else 0
        interpolated |= bool(warmup and not fit.times_measured)
        start = 0.0
        for name, seconds, opacity in [
            ("compilation", fit.compile_s or 0, 0.25),
            ("warm-up", warmup, 0.55),
            ("drawing" if fit.kind == "chains" else "fitting", (fit.infer_s or 0) - warmup, 1),
        ]:
            ends = [start + seconds], [place], [start]
            series.append(Series("bars", *ends, entry=fit.label, name=name, opacity=opacity))
            start += seconds
    note = "From faint to solid: compilation, warm-up, and the rest of inference."
    note += " Some ends of warm-up are interpolated." * interpolated
    x, names = Axis("seconds, all trials"), [fit.label for fit in fits]
    return Chart("time", "Where the time went", note, series=series, x=x, rows=names)
