"""What do NUTS and adjusted MCLMC cost, counted as the microcanonical papers count?

Usage: python benchmarks/microcanonical.py [FOLDER]

A folder keeps the run, and resumes it.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pplbench
from pplbench.store.folder import RunFolder

CHAINS, WARMUP, THRESHOLD, RESAMPLES = 128, 1000, 0.01, 200
VARIANCES = np.geomspace(0.1, 10, 100)
DRAWS = {"nuts": 3500, "adjusted_mclmc": 3000}
NUTS_COST, TOLERANCE, LEAST_GAIN = 20_405, 0.15, 3
SPEC: dict[str, Any] = {
    "model": {"class": "ill_conditioned_gaussian"},
    "iterations": WARMUP + max(DRAWS.values()),
    "num_warmup": WARMUP,
    "trials": CHAINS,
    "seed": 1,
    "ppls": [
        {"name": "numpyro", "inference": {"class": name}, "iterations": WARMUP + draws}
        for name, draws in DRAWS.items()
    ],
}


class Chains(NamedTuple):
    errors: np.ndarray
    """Over (chain, draw)."""
    gradients: np.ndarray
    """Of each draw, likewise."""
    tuning: np.ndarray
    """Each chain's gradients before its draws."""


def running_error(draws: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """After each of one chain's draws: the largest (mean x² − E[x²])² / Var[x²] of a normal."""
    means = np.cumsum(draws**2, axis=0) / np.arange(1, len(draws) + 1)[:, None]
    return ((means - variances) ** 2 / (2 * variances**2)).max(axis=1)


def cost(chains: Chains) -> np.ndarray:
    """Gradients per chain until the median error stays low, without tuning and with it."""
    (high,) = np.nonzero(~(np.median(chains.errors, axis=0) < THRESHOLD))
    needed = high[-1] + 2 if len(high) else 1
    if needed > chains.errors.shape[1]:
        return np.full(2, np.nan)
    drawing = chains.gradients[:, :needed].sum(axis=1).mean()
    return np.array([drawing, drawing + chains.tuning.mean()])


def standard_errors(chains: Chains, rng: np.random.Generator) -> np.ndarray:
    """Of `cost`, by a bootstrap over chains."""
    picks = rng.integers(len(chains.tuning), size=(RESAMPLES, len(chains.tuning)))
    costs = [cost(Chains(*(part[pick] for part in chains))) for pick in picks]
    return np.std(costs, axis=0, ddof=1)


def stored(folder: Path, fit: str) -> Chains:
    chains = []
    for trial in RunFolder(folder).fit(fit).trials(CHAINS):
        assert trial.gradients
        gradients = trial.work[WARMUP:]
        errors = running_error(trial.values["x"], VARIANCES)
        chains.append((errors, gradients, trial.gradients - gradients.sum()))
    return Chains(*map(np.array, zip(*chains, strict=True)))


def measure(folder: Path) -> bool:
    costs = []
    for row in pplbench.run(SPEC, folder, progress=False).rows:
        assert row["status"] == "ok", row["message"]
        chains = stored(folder, row["fit"])
        (alone, tuned), errors = cost(chains), standard_errors(chains, np.random.default_rng(0))
        print(
            f"{row['label']}: {alone:,.0f} ± {errors[0]:,.0f} gradients per chain, "
            f"and {tuned:,.0f} ± {errors[1]:,.0f} with tuning"
        )
        costs.append((alone, tuned))
    nuts, adjusted = np.array(costs)
    gain, with_tuning = nuts / adjusted
    print(f"NUTS costs {nuts[0] / NUTS_COST:.2f} of {NUTS_COST:,} (target within {TOLERANCE:.0%}).")
    print(f"Gain: {gain:.1f} (target {LEAST_GAIN}), and {with_tuning:.1f} with tuning.")
    return bool(abs(nuts[0] / NUTS_COST - 1) <= TOLERANCE and gain >= LEAST_GAIN)


def main(folder: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return int(not measure(Path(folder or scratch).absolute()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
