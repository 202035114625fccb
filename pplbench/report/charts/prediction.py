"""How each fit's predictive log likelihood (PLL) changed as it ran."""

from collections.abc import Iterator, Sequence
from statistics import median_low

import numpy as np

from pplbench.report.parts import Axis, Chart, Series
from pplbench.report.study import SavedFit
from pplbench.stats.predictive import pll_curves

_TRAILING_SHARE = {"pll": 1.0, "pll_three_quarter": 0.75, "pll_half": 0.5, "pll_quarter": 0.25}
ORIGINAL_PLOTS = (*_TRAILING_SHARE, "pll_post_warmup")
_PHASE_POINTS = 80
# A fit whose PLL lies this many times further from the top than is usual would flatten the rest.
_FAR = 8


def prediction(fits: Sequence[SavedFit], detail: float) -> Iterator[Chart]:
    by_draws: list[Series] = []
    by_time: list[Series] = []
    settled = {}
    longest = max(fit.scores.log_likelihood.shape[1] for fit in fits)
    for fit in fits:
        band, label, warmup = _band(fit.scores.log_likelihood), fit.label, fit.num_warmup
        if np.isnan(band[0, -1]):
            continue
        count, seconds = band.shape[1], np.maximum(fit.scores.times.sum(axis=0), 1e-9)
        late = band[:, warmup + (count - warmup) // 10 :]
        settled[label] = np.nanmin(late), np.nanmax(late)
        if count == 1:
            by_draws.append(Series("line", [1, longest], band[0, [0, 0]], entry=label, style=2))
        else:
            by_draws += _phases(fit, np.arange(1, count + 1), band, detail)
        if fit.kind == "chains":
            by_time += _phases(fit, seconds, band, detail)
        else:
            mean, low, high = band[:, -1:]
            by_time.append(Series("dots", seconds[-1:], mean, low, high, entry=label))
    if not settled or longest == 1:  # Point estimates alone have no curves.
        return
    view, below = _zoom(settled)
    y = Axis("PLL", view=view)
    totals = [max(fit.infer_s or 0, 1e-9) for fit in fits]
    draws = Axis("draws per trial, with warm-up")
    time = Axis("seconds of inference, all trials", True, (min(totals) / 30, max(totals) * 1.3))
    yield Chart("pll-draws", "PLL against draws", series=by_draws, x=draws, y=y, below=below)
    yield Chart("pll-time", "PLL against time", series=by_time, x=time, y=y, below=below)


def original_plot(name: str, fits: Sequence[SavedFit]) -> Chart:
    """One of PPL Bench 0.0.3's five views of PLL against draws."""
    post_warmup, share = name == "pll_post_warmup", _TRAILING_SHARE.get(name, 1)
    bands = {
        fit.label: _band(fit.scores.log_likelihood[:, fit.num_warmup * post_warmup :])
        for fit in fits
        if not np.isnan(fit.scores.log_likelihood).all()
    }
    series, longest = [], max([2, *(band.shape[1] for band in bands.values())])
    for label, band in bands.items():
        if (count := band.shape[1]) == 1:
            across = [int((longest - 1) * (1 - share)) + 1, longest]
            series.append(Series("line", across, band[0, [0, 0]], entry=label, style=2))
        else:
            kept = np.arange(int(count * (1 - share)), count)
            mean, low, high = band[:, kept]
            series.append(Series("line", kept + 1, mean, low, high, label))
    title = "Predictive log likelihood: mean and range over trials"
    x = Axis("draws after warm-up" if post_warmup else "draws, with warm-up")
    return Chart(name, title, series=series, x=x, y=Axis("PLL"), keyed=True)


def _band(log_likelihood: np.ndarray) -> np.ndarray:
    """The mean, least and greatest PLL over trials, at each draw."""
    curves = pll_curves(log_likelihood)
    curves[~np.isfinite(curves)] = np.nan
    return np.stack([curves.mean(axis=0), curves.min(axis=0), curves.max(axis=0)])


def _phases(fit: SavedFit, x: np.ndarray, band: np.ndarray, detail: float) -> list[Series]:
    """Warm-up is dotted, and a hollow marker ends it."""
    warmup, label, most = fit.num_warmup, fit.label, max(12, _PHASE_POINTS * detail)
    kept = warmup + _dense_at_first(len(x) - warmup, most)
    mean, low, high = band[:, kept]
    series = [Series("line", x[kept], mean, low, high, entry=label)]
    if warmup:
        early, end = _dense_at_first(warmup + 1, most), kept[:1]
        series += [
            Series("line", x[early], band[0, early], entry=label, name="warm-up", style=1),
            Series("dots", x[end], band[0, end], entry=label, name="end of warm-up", style=1),
        ]
    return series


def _dense_at_first(count: int, most: float) -> np.ndarray:
    return np.unique((np.linspace(0, 1, int(most)) ** 2.5 * (count - 1)).round().astype(int))


def _zoom(settled: dict[str, tuple[float, float]]) -> tuple[tuple[float, float], list[str]]:
    """A view of where the curves settle, and the entries that settle far below it."""
    top = max(high for _, high in settled.values())
    gaps = [top - low for low, _ in settled.values() if low < top] or [1.0]
    depth = max(gap for gap in gaps if gap <= _FAR * median_low(gaps))
    bottom = top - 1.6 * depth
    return (bottom, top + 0.15 * depth), [k for k, (_, high) in settled.items() if high < bottom]
