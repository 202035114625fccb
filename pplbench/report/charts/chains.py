"""One parameter's chains in one fit. A chain has the same colour in both charts."""

import numpy as np

from pplbench.report.parts import Axis, Chart, Guide, Series, spaced

_TRACE_POINTS, _CHAINS, _BINS = 400, 8, 20


def trace(label: str, name: str, values: np.ndarray, detail: float) -> Chart:
    kept = spaced(values.shape[1], max(40, _TRACE_POINTS * detail))
    series = [
        Series("line", kept + 1, chain[kept], name=f"chain {i + 1}", colour=i, opacity=0.75)
        for i, chain in enumerate(values[:_CHAINS])
    ]
    thinned = f", {kept.size} of {values.shape[1]:,} shown" * (kept.size < values.shape[1])
    x = Axis(f"draws after warm-up{thinned}")
    return Chart(f"trace-{name}", f"Trace of {name}", "", label, series, x, keyed=True)


def ranks(label: str, name: str, values: np.ndarray) -> Chart:
    """Each chain's share of each range of the pooled ranks. Ties share their mean rank."""
    pooled = np.sort(values, axis=None)
    places = (pooled.searchsorted(values, "left") + pooled.searchsorted(values, "right") - 1) // 2
    bins = places * _BINS // values.size
    counts = np.array([np.bincount(chain, minlength=_BINS) for chain in bins[:_CHAINS]])
    scale, width = 0.85 / counts.max(), 100 / _BINS
    x, series, guides = width * (np.arange(_BINS) + 0.5), [], []
    for place, own in enumerate(counts):
        base = place + 0.45
        tops = base - own * scale
        series.append(Series("columns", x, tops, base, colour=place, thickness=0.9 * width))
        guides.append(Guide("y", base - values.shape[1] / _BINS * scale))
    rows, axis = [f"chain {i + 1}" for i in range(len(counts))], Axis("percentile among all chains")
    title = f"Ranks of {name}"
    return Chart(f"ranks-{name}", title, "", label, series, axis, rows=rows, guides=guides)
