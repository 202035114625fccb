"""Single parameters: which mix worst, how their chains look, and where their posteriors lie."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np
import xarray as xr

from pplbench.records.models import Variable
from pplbench.report.parts import Axis, Chart, Guide, Series, dodge, spaced
from pplbench.report.study import SavedFit
from pplbench.stats.diagnostics import ESS_NEEDED, METRICS, RHAT_LIMIT
from pplbench.stats.scalars import flattened, scalar_names

Scalar = tuple[str, int]
"""A variable, and a place in its flattened array."""

_ROWS, _TRACED, _POSTERIORS = 12, 3, 12
_TRACE_POINTS, _CHAINS, _BINS = 400, 8, 20
_TITLES = {"rhat": "R-hat", "ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS"}


class Parameters:
    """Of the fits of one case. It reads one fit's draws at a time, and keeps a few columns."""

    def __init__(self, fits: Sequence[SavedFit], detail: float) -> None:
        self._fits, self._detail = fits, detail
        self._variables = fits[0].folder.variables()
        self._described = dict(self._variables)  # Also the quantities that a model identifies
        self._figures = {fit.label: self._by_scalar(fit) for fit in fits if fit.kind != "point"}
        self._chains = [fit.label for fit in fits if fit.kind == "chains"]
        self._compared = self._to_compare() if self._figures else []
        self._summaries: dict[str, list[np.ndarray]] = {}
        self.traces: list[Chart] = []
        worst_first = sorted(fits, key=lambda fit: -(fit.rhat_max or np.inf))
        for fit in worst_first if self._figures else ():
            self._read_draws(fit)

    def diagnostics(self) -> Iterator[Chart]:
        for metric, title in _TITLES.items():
            # An approximation's draws are independent, so its ESS proves nothing.
            labels = list(self._figures) if metric == "rhat" else self._chains
            worst, index = self._worst(labels, metric, _ROWS), METRICS.index(metric)
            values = np.array(
                [[self._figures[k][name][index, i] for name, i in worst] for k in labels]
            )
            edge = 1.1 * np.max(values, where=np.isfinite(values), initial=RHAT_LIMIT)
            series = []
            for place, (label, own) in enumerate(zip(labels, values, strict=True)):
                y = np.arange(own.size) + dodge(place, len(labels))
                if (kept := np.isfinite(own)).any():
                    series.append(Series("dots", own[kept], y[kept], entry=label))
                if (y := y[np.isinf(own)]).size:
                    at = np.full(y.size, edge)
                    series.append(Series("dots", at, y, entry=label, name="infinite", style=1))
            note = "A hollow marker stands for infinity." * bool(np.isinf(values).any())
            limit = RHAT_LIMIT if metric == "rhat" else ESS_NEEDED
            x, guides = Axis(title, log=metric != "rhat"), [Guide("x", limit, f"{limit:g}")]
            names = [self._name(scalar) for scalar in worst]
            yield Chart(metric, title, note, "", series, x, rows=names, guides=guides, small=True)

    def posteriors(self) -> Iterator[Chart]:
        if not self._compared:
            return
        truth = self._fits[0].run.problem(self._fits[0].data or "").truth
        reference = next(filter(None, (fit.scores.reference for fit in self._fits)), xr.Dataset())
        labels = [fit.label for fit in self._fits]
        for place, scalar in enumerate(self._compared):
            series = []
            for y, label in enumerate(labels):
                mean, sd, low, high = self._summaries[label][place][:, None]
                series += [
                    Series("bars", mean + sd, [y], mean - sd, None, label, "2 sd", opacity=0.4),
                    Series("dots", mean, [y], low, high, label, "mean"),
                ]
            name, guides = self._name(scalar), list(self._known(scalar, truth, reference))
            yield Chart(
                f"posterior-{name}", name, "", "", series, rows=labels, guides=guides, small=True
            )

    def _known(self, scalar: Scalar, truth: xr.Dataset, reference: xr.Dataset) -> Iterator[Guide]:
        name, index = scalar
        if name in reference:
            mean, sd = reference[name].to_numpy().reshape(len(reference[name]), -1)[:2, index]
            if np.isfinite(mean):
                yield Guide("x", mean - sd, "reference", mean + sd)
        true = flattened(truth[name], self._variables[name])[index] if name in truth else np.nan
        if np.isfinite(true):
            yield Guide("x", true, "Z₁")

    def _by_scalar(self, fit: SavedFit) -> dict[str, np.ndarray]:
        """Each variable's diagnostics over (metric, scalar)."""
        figures = {}
        for name, array in fit.scores.diagnostics.items():
            figures[str(name)] = array.to_numpy().reshape(len(METRICS), -1)
            dims = {str(dim): array[dim].to_numpy() for dim in array.dims[1:]}
            self._described.setdefault(str(name), Variable(dims))
        return figures

    def _worst(self, labels: Sequence[str], metric: str, count: int) -> list[Scalar]:
        """Over all those entries, worst first. Scalars without the figure are left out."""
        badness: dict[str, np.ndarray] = {}
        for label in labels:
            for name, figures in self._figures[label].items():
                own = figures[METRICS.index(metric)] * (1 if metric == "rhat" else -1)
                badness[name] = np.fmax(badness.get(name, own), own)
        candidates = [
            (-values[index], name, int(index))
            for name, values in badness.items()
            for index in np.argsort(-values, kind="stable")[:count]
            if not np.isnan(values[index])
        ]
        return [(name, index) for _, name, index in sorted(candidates)[:count]]

    def _drawn(self, labels: Sequence[str], count: int) -> list[Scalar]:
        """The worst by R-hat and by ESS in turn, then any. Only those that the draws hold."""
        rankings = (self._worst(labels, metric, count) for metric in ("rhat", "ess_bulk"))
        worst = [scalar for pair in zip_longest(*rankings) for scalar in pair if scalar]
        others = [
            (name, int(index))
            for name, variable in self._variables.items()
            for index in np.flatnonzero(variable.free)[:count]
        ]
        return [s for s in dict.fromkeys(worst + others) if s[0] in self._variables][:count]

    def _to_compare(self) -> list[Scalar]:
        """Those furthest from the reference, then those that mix worst, in the model's order."""
        named = {(fit.accuracy.worst or "").partition(" of ")[2] for fit in self._fits}
        furthest = [
            (name, index)
            for name, variable in self._variables.items()
            if any(text == name or text.startswith(f"{name}[") for text in named)
            for index, text in enumerate(scalar_names(name, variable))
            if text in named
        ]
        chosen = dict.fromkeys(furthest + self._drawn(list(self._figures), _POSTERIORS))
        ordered = (s for s in chosen if self._variables[s[0]].support != "categorical")
        order = list(self._variables)
        count = max(3, round(_POSTERIORS * self._detail))
        return sorted(islice(ordered, count), key=lambda s: (order.index(s[0]), s[1]))

    def _read_draws(self, fit: SavedFit) -> None:
        draws, label = fit.folder.posterior(fit.trials), fit.label

        def column(scalar: Scalar) -> np.ndarray:
            array = draws[scalar[0]].transpose("chain", "draw", *self._variables[scalar[0]].dims)
            return array.to_numpy().reshape(*array.shape[:2], -1)[..., scalar[1]].astype(float)

        self._summaries[label] = [
            np.array([x.mean(), x.std() * (fit.kind != "point"), *np.quantile(x, [0.05, 0.95])])
            for x in map(column, self._compared)
        ]
        count = max(1, round(_TRACED * self._detail))
        for scalar in self._drawn([label], count) if fit.kind == "chains" else ():
            name, values = self._name(scalar), column(scalar)
            self.traces += [_trace(label, name, values, self._detail), _ranks(label, name, values)]

    def _name(self, scalar: Scalar) -> str:
        variable = self._described[scalar[0]]
        places = zip(
            variable.coords.items(), np.unravel_index(scalar[1], variable.shape), strict=True
        )
        return scalar_names(scalar[0], Variable({dim: [at[i]] for (dim, at), i in places}))[0]


def _trace(label: str, name: str, values: np.ndarray, detail: float) -> Chart:
    chains, kept = values[:_CHAINS], spaced(values.shape[1], max(40, _TRACE_POINTS * detail))
    opacities = np.linspace(0.95, 0.45, len(chains))
    series = [
        Series("line", kept + 1, chain[kept], entry=label, name=f"chain {i + 1}", opacity=opacity)
        for i, (chain, opacity) in enumerate(zip(chains, opacities, strict=True))
    ]
    thinned = f", {kept.size} of {values.shape[1]:,} shown" * (kept.size < values.shape[1])
    x = Axis(f"draws after warm-up{thinned}")
    return Chart(f"trace-{name}", f"Trace of {name}", tab=label, series=series, x=x)


def _ranks(label: str, name: str, values: np.ndarray) -> Chart:
    """Each chain's share of each range of the pooled ranks. Ties share their mean rank."""
    pooled = np.sort(values, axis=None)
    ranks = (pooled.searchsorted(values, "left") + pooled.searchsorted(values, "right") - 1) // 2
    bins = ranks * _BINS // values.size
    counts = np.array([np.bincount(chain, minlength=_BINS) for chain in bins[:_CHAINS]])
    scale, width = 0.85 / counts.max(), 100 / _BINS
    x, series, guides = width * (np.arange(_BINS) + 0.5), [], []
    for place, own in enumerate(counts):
        base = place + 0.45
        tops = base - own * scale
        series.append(Series("columns", x, tops, base, entry=label, thickness=0.9 * width))
        guides.append(Guide("y", base - values.shape[1] / _BINS * scale))
    rows, axis = [f"chain {i + 1}" for i in range(len(counts))], Axis("percentile among all chains")
    title = f"Ranks of {name}"
    return Chart(f"ranks-{name}", title, "", label, series, axis, rows=rows, guides=guides)
