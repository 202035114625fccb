"""`FlowCircuitDensity` beside scikit-learn's `GaussianMixture`, in score and speed, on one thread.

Both hold out the same rows, choose their settings on them, and then fit all training rows. Give the
folder that has `miniboone_val_test.npz` and `magic.csv.gz`. To run only a part, add the names of
sets, or `speed`.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from pplbench_pfc import FlowCircuitDensity
from pplbench_pfc.data.curves import CURVES
from pplbench_pfc.training.rows import held_out

SEEDS = range(5)
RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
LEADS = {"miniboone": 5.0, "magic": 0.5}
HIDDEN, NEAR_CEILING, MOST_FIT_TIME, MOST_GROWTH = 0.3, 0.05, 3, 12


class TunedMixture:
    """Components double, with every ridge, until that stops paying; then half a step either way."""

    def __init__(self, rows: NDArray, seed: int) -> None:
        self.mean, self.sd = rows.mean(0), rows.std(0)
        rng = np.random.default_rng(seed)
        rows = rng.permutation(rows)
        held, rows = held_out(rows, 0.15, 10_000, rng), (rows - self.mean) / self.sd

        def mixture(components: int, ridge: float) -> GaussianMixture:
            return GaussianMixture(components, reg_covar=ridge, random_state=seed)

        score = cache(lambda setting: mixture(*setting).fit(rows[~held]).score(rows[held]))
        best = max(((1, ridge) for ridge in RIDGES), key=score)
        while score(other := max(((2 * best[0], r) for r in RIDGES), key=score)) > score(best):
            best = other
        best = max(((round(best[0] * by), best[1]) for by in (1, 2**-0.5, 2**0.5)), key=score)
        self.fitted = mixture(*best).fit(rows)

    def score_samples(self, rows: NDArray) -> NDArray:
        return self.fitted.score_samples((rows - self.mean) / self.sd) - np.log(self.sd).sum()

    def marginal(self, row: NDArray) -> float:
        seen, fitted = np.flatnonzero(~np.isnan(row)), self.fitted
        if not len(seen):
            return 0.0
        residuals = ((row - self.mean) / self.sd - fitted.means_)[:, seen, None]
        factors = np.linalg.cholesky(fitted.covariances_[:, seen[:, None], seen])
        scales = factors.diagonal(axis1=1, axis2=2) * self.sd[seen]
        white = np.linalg.solve(factors, residuals)
        logs = multivariate_normal.logpdf(white.ravel()).reshape(scales.shape) - np.log(scales)
        return float(logsumexp(logs.sum(1), b=fitted.weights_))


def split(name: str, folder: Path, seed: int) -> tuple[NDArray, NDArray]:
    """Training and test rows. The two tables keep one split for all seeds."""
    if name == "miniboone":
        with np.load(folder / "miniboone_val_test.npz") as file:
            return file["val"], file["test"]
    if name == "magic":
        table = pd.read_csv(folder / "magic.csv.gz").to_numpy()[:, :10]
        rows = np.random.default_rng(0).permutation(table)
        return rows[:15_216], rows[15_216:]
    rng = np.random.default_rng([seed, 1])
    return CURVES[name].sample(10_000, rng), CURVES[name].sample(5000, rng)


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return call(*arguments), time.process_time() - started


def compare(name: str, folder: Path, seed: int) -> dict[str, Any]:
    train, test = split(name, folder, seed)
    ours, our_time = timed(FlowCircuitDensity(random_state=seed).fit, train)
    mixture, its_time = timed(TunedMixture, train, seed)
    found = {"ours": ours.score_samples(test), "mixture": mixture.score_samples(test)}
    if name in CURVES:
        found["ceiling"] = CURVES[name].log_density(test)
    else:
        gappy = np.where(np.random.default_rng(seed).random(test.shape) < HIDDEN, np.nan, test)
        found["our marginal"] = ours.score_samples(gappy)
        found["its marginal"] = np.array([mixture.marginal(row) for row in gappy])
    error = (found["ours"] - found["mixture"]).std() / math.sqrt(len(test))
    figures = {"paired error": error, "fit, s": our_time, "search, s": its_time}
    return {key: logs.mean() for key, logs in found.items()} | figures


def scores(name: str, folder: Path) -> Iterator[tuple[str, bool]]:
    mean = pd.DataFrame([compare(name, folder, seed) for seed in SEEDS]).mean()
    print(f"{name}: " + ", ".join(f"{key} {value:.3f}" for key, value in mean.items()))
    lead, least = mean["ours"] - mean["mixture"], LEADS.get(name, -2 * mean["paired error"])
    yield f"ahead by {lead:.3f} (target: at least {least:.3f})", lead >= least
    if name in CURVES:
        gap = mean["ceiling"] - mean["ours"]
        yield f"{gap:.3f} under the ceiling (target: at most {NEAR_CEILING})", gap <= NEAR_CEILING
    else:
        lead = mean["our marginal"] - mean["its marginal"]
        yield f"ahead by {lead:.3f} with {HIDDEN:.0%} hidden (target: above 0)", lead > 0
    ratio = mean["fit, s"] / mean["search, s"]
    yield f"fit over search: {ratio:.2f} (target: at most {MOST_FIT_TIME})", ratio <= MOST_FIT_TIME


def speed(folder: Path) -> Iterator[tuple[str, bool]]:
    for name in ("helix", "magic", "miniboone"):
        train, test = split(name, folder, 0)
        few, few_time = timed(FlowCircuitDensity(random_state=0).fit, train[: len(train) // 10])
        ours, all_time = timed(FlowCircuitDensity(random_state=0).fit, train)
        ratio = all_time / few_time
        yield f"{name}: 10 times the rows take {ratio:.1f} times as long", ratio <= MOST_GROWTH
        for density in (few, ours):
            components = math.prod(density.circuit_.architecture.shapes["root"])
            mixture = GaussianMixture(components, max_iter=1, reg_covar=0.1, random_state=0)
            calls = (mixture.fit(train).score_samples, density.score_samples)
            theirs, own = np.min([[timed(call, test)[1] for call in calls] for _ in range(5)], 0)
            line = f"{name}: {components} components score {theirs / own:.1f} times as fast"
            yield line, theirs >= own
    rng = np.random.default_rng(0)
    small, large = (
        timed(FlowCircuitDensity(random_state=0).fit, CURVES["helix"].sample(count, rng))[1]
        for count in (10_000, 100_000)
    )
    yield f"100,000 rows take {large / small:.1f} times 10,000", large / small <= MOST_GROWTH


def main() -> int:
    if not sys.argv[1:]:
        sys.exit(__doc__)
    folder, names = Path(sys.argv[1]), sys.argv[2:] or [*LEADS, *CURVES, "speed"]
    warnings.filterwarnings("ignore", module="sklearn")
    torch.set_num_threads(1)
    met = []
    with threadpool_limits(1):
        FlowCircuitDensity().fit(
            np.random.default_rng(0).random((50, 2))
        )  # PyTorch sets itself up.
        for name in names:
            for line, good in speed(folder) if name == "speed" else scores(name, folder):
                print(f"  {line}{'' if good else ': MISSED'}", flush=True)
                met.append(good)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
