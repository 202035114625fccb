"""Single parameters: which are worst, and so have their chains and posteriors shown."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
import xarray as xr

from pplbench.records.models import Variable
from pplbench.report.charts.chains import ranks, trace
from pplbench.report.charts.posteriors import Compared, Marginal
from pplbench.report.parts import Axis, Chart, Guide, Series, dodge
from pplbench.report.study import SavedFit
from pplbench.stats.diagnostics import ESS_NEEDED, METRICS, RHAT_LIMIT
from pplbench.stats.scalars import flattened, scalar_names

Scalar = tuple[str, int]
"""A variable, and a place in its flattened array."""

_ROWS, _TRACED, _POSTERIORS = 12, 3, 12
_TITLES = {"rhat": "R-hat", "ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS"}


class Parameters:
    """Of the fits of one case. It reads one fit's draws at a time, and keeps a few columns."""

    def __init__(self, fits: Sequence[SavedFit], detail: float) -> None:
        self._fits, self._detail = fits, detail
        self._variables = fits[0].folder.variables()
        self._described = dict(self._variables)  # Also the quantities that a model identifies
        self._figures = {fit.label: self._by_scalar(fit) for fit in fits if fit.kind != "point"}
        self._chains = [fit.label for fit in fits if fit.kind == "chains"]
        self._wanted = self._to_compare() if self._figures else []
        self._chosen = [scalar for scalar in self._wanted if self._has_mean(scalar)]
        self._summaries: dict[str, list[np.ndarray]] = {}
        self.traces: list[Chart] = []
        worst_first = sorted(fits, key=lambda fit: -(fit.rhat_max or np.inf))
        for fit in worst_first if self._figures else ():
            self._read_draws(fit)

    def diagnostics(self) -> Iterator[Chart]:
        for metric, title in _TITLES.items():
            labels = self._measured(metric)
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
                    series.append(
                        Series("dots", at, y, entry=label, style=1, stands_for="infinite")
                    )
            limit = RHAT_LIMIT if metric == "rhat" else ESS_NEEDED
            x, guides = Axis(title, log=metric != "rhat"), [Guide("x", limit, f"{limit:g}")]
            guides += [Guide("x", edge, "∞")] * bool(np.isinf(values).any())
            names = [self._name(scalar) for scalar in worst]
            yield Chart(metric, title, "", "", series, x, rows=names, guides=guides, small=True)

    @cached_property
    def compared(self) -> Compared:
        if not self._wanted:
            return Compared([], None, [])
        truth = self._fits[0].run.problem(self._fits[0].data or "").truth
        judged = next((fit for fit in self._fits if fit.scores.reference), self._fits[0])
        marginals = [
            Marginal(
                self._name(scalar),
                {fit.label: self._summaries[fit.label][place] for fit in self._fits},
                _moments(judged.scores.reference, scalar),
                self._true(truth, scalar),
            )
            for place, scalar in enumerate(self._chosen)
        ]
        left_out = [self._name(scalar) for scalar in self._wanted if not self._has_mean(scalar)]
        return Compared(marginals, judged.reference.source, left_out)

    def _true(self, truth: xr.Dataset, scalar: Scalar) -> float | None:
        name, index = scalar
        value = flattened(truth[name], self._variables[name])[index] if name in truth else np.nan
        return value if np.isfinite(value) else None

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

    def _blamed(self, fits: Iterable[SavedFit]) -> list[Scalar]:
        """Those that the page names: as not converged, or as furthest from the reference."""
        texts = [
            text
            for fit in fits
            for text in (fit.convergence.parameter, (fit.accuracy.worst or "").partition(" of ")[2])
            if text
        ]
        places = {
            text: (name, index)
            for name, variable in self._described.items()
            if any(text == name or text.startswith(f"{name}[") for text in texts)
            for index, text in enumerate(scalar_names(name, variable))
        }
        return [places[text] for text in texts if text in places]

    def _to_compare(self) -> list[Scalar]:
        """In the model's order. However few there is room for, the worst are among them."""
        worst = self._blamed(fit for fit in self._fits if fit.flags or not fit.rank)
        for metric in _TITLES:
            worst += self._worst(self._measured(metric), metric, 1)
        others = self._blamed(self._fits) + self._drawn(list(self._figures), _POSTERIORS)
        likely = dict.fromkeys(filter(self._has_mean, worst + others))
        chosen = {*worst, *list(likely)[: max(3, round(_POSTERIORS * self._detail))]}
        order = list(self._described)
        return sorted(chosen, key=lambda scalar: (order.index(scalar[0]), scalar[1]))

    def _measured(self, metric: str) -> list[str]:
        """An approximation's draws are independent, so its ESS proves nothing."""
        return list(self._figures) if metric == "rhat" else self._chains

    def _has_mean(self, scalar: Scalar) -> bool:
        """The draws lack the quantities that a model identifies."""
        variable = self._variables.get(scalar[0])
        return variable is not None and variable.support != "categorical"

    def _read_draws(self, fit: SavedFit) -> None:
        draws, label = fit.folder.posterior(fit.trials), fit.label

        def column(scalar: Scalar) -> np.ndarray:
            array = draws[scalar[0]].transpose("chain", "draw", *self._variables[scalar[0]].dims)
            return array.to_numpy().reshape(*array.shape[:2], -1)[..., scalar[1]].astype(float)

        self._summaries[label] = [
            np.array([x.mean(), x.std() * (fit.kind != "point"), *np.quantile(x, [0.05, 0.95])])
            for x in map(column, self._chosen)
        ]
        for scalar in self._to_trace(fit) if fit.kind == "chains" else ():
            name, values = self._name(scalar), column(scalar)
            self.traces += [trace(label, name, values, self._detail), ranks(label, name, values)]

    def _to_trace(self, fit: SavedFit) -> list[Scalar]:
        count = max(1, round(_TRACED * self._detail))
        blamed = self._blamed([fit])[:1] if fit.convergence.parameter else []
        worst = dict.fromkeys(blamed + self._drawn([fit.label], count))
        return [scalar for scalar in worst if scalar[0] in self._variables][:count]

    def _name(self, scalar: Scalar) -> str:
        variable = self._described[scalar[0]]
        places = zip(
            variable.coords.items(), np.unravel_index(scalar[1], variable.shape), strict=True
        )
        return scalar_names(scalar[0], Variable({dim: [at[i]] for (dim, at), i in places}))[0]


def _moments(reference: xr.Dataset | None, scalar: Scalar) -> tuple[float, float] | None:
    name, index = scalar
    if reference is None or name not in reference:
        return None
    mean, sd = reference[name].to_numpy().reshape(len(reference[name]), -1)[:2, index]
    return (mean, sd) if np.isfinite(mean) else None
