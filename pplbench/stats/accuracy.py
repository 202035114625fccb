"""How far draws are from a reference, whether chance explains it, and when they got close."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import erf, ndtr, ndtri, stdtrit

from pplbench.records.models import Variable
from pplbench.stats.ensembles import ensemble_time
from pplbench.stats.monte_carlo import FALSE_ALARMS, two_sided, unskewed
from pplbench.stats.reference import Reference
from pplbench.stats.scalars import blocks, scalar_names, variable_of
from pplbench.stats.uncertainty import Estimate

# One visit to a state of probability 1e-9 would otherwise be an error of thousands.
_LEAST_DISCRETE_VARIANCE = 0.01
# A discrete chain that moved less often than this cannot show how slowly it mixes.
_FEW_MOVES, _SELDOM_MOVING_ESS = 50, 100
_NORMAL_KURTOSIS, _LEAST_KURTOSIS = 3.0, 1.5
_CHECKPOINT_RATIO = 1.04
_MISSES = 0.025  # How often a true error may lie above `Errors.most`


@dataclass(frozen=True)
class Errors:
    """They are squared and standardised, and pool all trials."""

    draws: np.ndarray
    """Draws per trial at each checkpoint."""
    errors: np.ndarray
    """The largest error at each checkpoint."""
    mean_error: float
    worst: str
    """The moment with the largest error, such as `variance of beta[age]`."""
    suspect: str
    """The variable that chance explains least."""
    p_value: float
    """How often an unbiased method would look as bad in some moment, at most."""
    noise: np.ndarray
    """Each moment's expected error without bias, in two parts: the draws' and the reference's."""
    least: float
    most: float
    """Between these lies the largest error that endless draws would leave."""

    @property
    def error(self) -> float:
        return float(self.errors[-1])

    @property
    def biased(self) -> bool:
        return is_bias(self.p_value)

    @property
    def floor(self) -> float:
        """The `error` to expect of an unbiased method that mixes as fast."""
        return _largest_square(self.noise.sum(axis=0))

    @property
    def provable(self) -> float:
        """About the lowest `most` that this reference's own noise allows, with endless draws."""
        noise = self.noise[1]
        return float((_largest_square(noise) ** 0.5 - ndtri(_MISSES) * noise.max() ** 0.5) ** 2)

    @property
    def visible(self) -> float:
        """The shift of any one moment, in sd, that would be called bias nine times in ten."""
        critical = ndtri(1 - FALSE_ALARMS / 2 / self.noise.shape[1])
        return float((critical + ndtri(0.9)) * np.sqrt(self.noise.sum(axis=0).max()))

    def reached(self, threshold: float) -> int | None:
        """The draws per trial after which the error stays below the threshold."""
        above = np.flatnonzero(~(self.errors < threshold))
        first = above[-1] + 1 if above.size else 0
        return int(self.draws[first]) if first < self.draws.size else None

    def rerun_range(self, threshold: float) -> tuple[float, float]:
        """Where `reached` would lie in 95% of reruns.

        Backwards in time a running mean is a Brownian motion, which stays within x standard
        deviations with probability 1 - 4Φ(-x). Hjort and Fenstad 1992, Ann. Statist. 20:469.
        """
        counts = np.geomspace(1, 100 * self.draws[-1], 80)
        own, reference = self.noise
        with np.errstate(divide="ignore"):
            margins = (np.sqrt(threshold / (own * self.draws[-1] / n + reference)) for n in counts)
            settled = [np.maximum(0, 1 - 4 * ndtr(-x)).prod() for x in margins]
        low, high = np.exp(np.interp([0.025, 0.975], settled, np.log(counts)))
        return float(low), float(high)

    def cost_to(
        self, threshold: float, cost: np.ndarray, total: Estimate
    ) -> tuple[float, float, float] | None:
        """The cost of `reached`, and its interval.

        `cost` is what all trials had spent at each draw, and `total` the log of its last.
        """
        if (reached := self.reached(threshold)) is None:
            return None
        spent = max(float(cost[reached - 1]), 1e-9)
        fewest, most = self.rerun_range(threshold)
        # The luck of the draws and the noise of their price are independent.
        luck = [_cost_of(min(fewest, reached), cost), _cost_of(max(most, reached), cost)]
        margins = np.hypot(np.log(np.maximum(luck, 1e-9) / spent), total.margin())
        low, high = spent * np.exp(margins * [-1, 1])
        return spent, low, high


def is_bias(p_value: float | None) -> bool:
    return p_value is not None and p_value < FALSE_ALARMS


def _largest_square(variances: np.ndarray) -> float:
    """To expect among independent normals of mean 0."""
    if not (sd := np.sqrt(variances[variances > 0])).size:
        return 0.0
    root = np.linspace(0, 7 * sd.max(), 57)
    exceeded = [1 - erf(r / sd / np.sqrt(2)).prod() for r in root]
    return float(np.trapezoid(2 * root * exceeded, root))


def _cost_of(draws: float, cost: np.ndarray) -> float:
    """Further draws would cost what these did."""
    per_draw = (cost[-1] - cost[0]) / max(1, cost.size - 1)
    beyond = max(0, draws - cost.size) * per_draw
    return float(np.interp(draws, np.arange(1, cost.size + 1), cost) + beyond)


def measure(
    draws: xr.Dataset,
    reference: Reference,
    variables: Mapping[str, Variable],
    chains: bool = True,
    share: float = 1.0,
    size: int = 1,
) -> Errors | None:
    """Of finite draws over (chain, draw), `size` chains a trial. None if no scalar is covered.

    Unless the trials are `chains`, their differences are the method's own error, not chance. One
    of several looks at a method gets only its `share` of the chances to be wrong.
    """
    count = draws.sizes["draw"]
    steps = np.arange(np.log(count) / np.log(_CHECKPOINT_RATIO))
    checkpoints = np.unique(np.append(_CHECKPOINT_RATIO**steps, count).astype(int))
    largest, parts, places = np.zeros(checkpoints.size), [], []
    for name, table in reference.moments.items():
        array = draws[name].transpose("chain", "draw", *table.dims[1:])
        variable = variables.get(str(name)) or variable_of(array)
        moments = table.to_numpy().reshape(len(table), -1)
        for columns, block in blocks(array, np.flatnonzero(np.isfinite(moments[0]))):
            with np.errstate(all="ignore"):
                for moment in _moments(block, moments[:, columns], variable):
                    errors = moment.errors(checkpoints)
                    largest = np.maximum(largest, errors.max(axis=1))
                    parts.append(np.stack([errors[-1], *moment.test(chains, size)]))
                    places += [(moment.name, str(name), i) for i in columns[moment.columns]]
    if not parts:
        return None
    errors, p_values, se, dof, *noise = np.hstack(parts)
    # To be small, every moment must be; to be large, any of many may be. Only that needs allowing.
    with np.errstate(invalid="ignore"):
        most = np.sqrt(errors) - stdtrit(dof, share * _MISSES) * se
        least = np.sqrt(errors) + stdtrit(dof, share * FALSE_ALARMS / 2 / se.size) * se
    moment_name, name, index = places[errors.argmax()]
    scalar = scalar_names(name, variables.get(name) or variable_of(draws[name]))[index]
    return Errors(
        draws=checkpoints,
        errors=largest,
        mean_error=float(errors.mean()),
        worst=f"{moment_name} of {scalar}",
        suspect=places[p_values.argmin()][1],
        p_value=float(min(1, p_values.min() * p_values.size / share)),
        noise=np.array(noise),
        least=float(np.where(np.isnan(least), np.inf, least).max(initial=0) ** 2),
        most=float(np.where(np.isnan(most), np.inf, most).max() ** 2),
    )


@dataclass(frozen=True)
class _Moment:
    """Functions of some scalars, each with mean 0 under the reference and a variance of about 1."""

    name: str
    columns: np.ndarray
    values: np.ndarray
    """Over (chain, draw, scalar)."""
    variance: np.ndarray
    """Under the reference."""
    guessed: np.ndarray
    """Where that variance had to be taken from the shape of the draws."""
    reference_ess: np.ndarray
    discrete: bool

    def errors(self, checkpoints: np.ndarray) -> np.ndarray:
        """Over (checkpoint, scalar)."""
        sums = np.add.reduceat(self.values.mean(axis=0), np.append(0, checkpoints[:-1]), axis=0)
        errors = np.square(sums.cumsum(axis=0) / checkpoints[:, None])
        return np.where(np.isnan(errors), np.inf, errors)

    def test(self, pooled: bool, size: int) -> tuple[np.ndarray, ...]:
        """The p-values; standard errors and their degrees of freedom; and `Errors.noise`."""
        x = self.values
        count, mean = x[..., 0].size, x.mean(axis=(0, 1))
        time, dof = ensemble_time(x, size, pooled)
        noise = self.variance * time / count, self.variance / self.reference_ess
        ess, least = count / time, 0.0
        if self.discrete:
            seldom = (x[:, 1:] != x[:, :-1]).sum(axis=(0, 1)) < _FEW_MOVES
            ess, least = np.where(seldom, np.minimum(ess, _SELDOM_MOVING_ESS), ess), 1.0
        centred = x - mean
        squares = np.square(centred)
        seen = squares.mean(axis=(0, 1))
        # An outlier raises the variance that is seen, and the reference knows of unseen tails.
        variance = np.maximum(np.maximum(self.variance, seen), least)
        se = np.sqrt(variance * (1 / ess + 1 / self.reference_ess))
        t = mean / se
        if self.guessed.any():
            skewness = np.einsum("cds,cds->s", squares, centred) / count / seen**1.5
            t = np.where(self.guessed, unskewed(t, skewness / np.sqrt(np.minimum(ess, count))), t)
        # Only draws so far out that their powers overflow give NaN.
        return np.nan_to_num(two_sided(t, dof)) * np.isfinite(variance), se, dof, *noise


def _moments(block: np.ndarray, reference: np.ndarray, variable: Variable) -> list[_Moment]:
    """Means and, where they say more, second moments about the reference's mean."""
    mean, sd, kurtosis, mean_ess, variance_ess = reference
    discrete, every = variable.discrete, np.arange(mean.size)
    scale = np.maximum(sd, np.sqrt(_LEAST_DISCRETE_VARIANCE) * discrete)
    z = (block - mean) / scale
    known = np.zeros(mean.size, bool)
    moments = [_Moment("mean", every, z, (sd / scale) ** 2, known, mean_ess, discrete)]
    if variable.support == "binary" or not (columns := every[sd == scale]).size:
        return moments
    z, kurtosis = z if columns.size == every.size else z[..., columns], kurtosis[columns]
    # All fits must share one unit of error, so it cannot depend on their own kurtosis.
    guessed = ~np.isfinite(kurtosis)
    unit = np.where(guessed, _NORMAL_KURTOSIS, np.maximum(kurtosis, _LEAST_KURTOSIS)) - 1
    if guessed.any():
        squares = np.square(z - z.mean(axis=(0, 1)))
        own = np.square(squares / squares.mean(axis=(0, 1))).mean(axis=(0, 1))
        kurtosis = np.where(guessed, np.fmax(own, _NORMAL_KURTOSIS), kurtosis)
    values, variance = (np.square(z) - 1) / np.sqrt(unit), np.maximum(kurtosis - 1, 1e-9) / unit
    second = _Moment(
        "variance", columns, values, variance, guessed, variance_ess[columns], discrete
    )
    return [*moments, second]
