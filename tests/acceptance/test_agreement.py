"""All exact MCMC programs of a model agree. Each PPL's own tests hold noisy-or to enumeration."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from pplbench.records.plugins import Program
from pplbench.registry.discovery import discover

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

CASES = {
    "logistic_regression": {"n": 120, "k": 2},
    "robust_regression": {"n": 80, "k": 2},
    "n_schools": {},
    "crowd_sourced_annotation": {"n": 200, "k": 4},
}
# The samplers that run in Python get fewer iterations; the others have time for more.
ITERATIONS = {
    ("stan", "nuts"): 2000,
    ("pymc", "nuts"): 1200,
    ("pyro", "nuts"): 500,
    ("jags", "gibbs"): 20_000,
    ("beanmachine", "nuts"): 500,
    ("beanmachine.graph", "nuts"): 1200,
}
PAIRS = [
    (model, ppl, method)
    for model in CASES
    for ppl, method in ITERATIONS
    if isinstance(discover().program(model, ppl, method), Program)
]


@pytest.fixture(scope="module")
def sample(run_spec):
    """Draws of all scalars, over (scalar, chain, draw)."""

    def draw(model, ppl, method, iterations):
        args = dict(discover().model(model).example) | CASES[model]
        entry = {"name": ppl, "inference": {"class": method}, "legend": {"name": "fit"}}
        counts = {"iterations": iterations, "num_warmup": iterations * 3 // 10, "trials": 2}
        run = run_spec({"model": {"class": model, "args": args}, "ppls": [entry], **counts})
        arrays = [array.to_numpy() for array in run.posterior("fit").values()]
        return np.concatenate([a.reshape(*a.shape[:2], -1) for a in arrays], 2).transpose(2, 0, 1)

    return draw


@pytest.fixture(scope="module")
def references():
    return {}


def excess(draws, reference):
    """The largest z-score of the mass below the reference's quantiles, over its limit.

    Unlike moments, these have a Monte Carlo error even where the tails are heavy.
    """
    levels = np.array([0.15, 0.5, 0.85])[:, None]
    cuts = np.quantile(reference, levels[:, 0], axis=(1, 2))[..., None, None]
    ours, theirs = (draws < cuts).astype(float), (reference < cuts).astype(float)
    spread = sum(1 / array_stats.ess(below, method="mean") for below in (ours, theirs))
    z = (ours.mean(axis=(2, 3)) - levels) / np.sqrt(levels * (1 - levels) * spread)
    # Student's t allows for the noise in an ESS that is itself estimated.
    return np.abs(z).max() / stats.t.isf(0.005 / len(PAIRS) / (2 * z.size), df=60)


@pytest.mark.parametrize(("model", "ppl", "method"), PAIRS)
def test_program_agrees_with_a_long_numpyro_run(sample, references, model, ppl, method):
    if model not in references:
        references[model] = sample(model, "numpyro", "nuts", 8000)
    reference, draws = references[model], sample(model, ppl, method, ITERATIONS[ppl, method])
    wrong = draws + 0.5 * reference.std(axis=(1, 2), keepdims=True)
    print(f"{model} in {ppl}: {excess(draws, reference):.2f} of the limit")
    assert excess(draws, reference) < 1 < excess(wrong, reference)
