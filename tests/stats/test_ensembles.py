"""Many chains in one trial, on plain arrays."""

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats

from pplbench.stats.diagnostics import diagnose
from tests.support.made_up import accuracy_of, normal_chains

TRIALS, SIZE = 4, 64


def judged(x, size=SIZE):
    return diagnose(xr.Dataset({"x": (("chain", "draw", "i"), x)}), {}, "chains", size)


def coupled(rng, draws, scalars, correlation, rho=0.0):
    """Standard normals, correlated so within a trial at every draw."""
    shared = np.repeat(normal_chains(rng, (TRIALS, draws, scalars), rho), SIZE, axis=0)
    own = normal_chains(rng, shared.shape, rho)
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * own


def test_nested_rhat_is_arvizs():
    x = coupled(np.random.default_rng(0), 30, 3, 0.3, rho=0.8)
    trials = np.arange(TRIALS * SIZE) // SIZE
    expected = array_stats.rhat_nested(x.transpose(2, 0, 1), trials)
    np.testing.assert_allclose(judged(x).flat("rhat_nested"), expected, rtol=1e-9)


def test_many_short_chains_pass_though_their_rhat_is_high():
    for seed in range(10):
        found = judged(normal_chains(np.random.default_rng(seed), (TRIALS * SIZE, 40, 10), 0.7))
        assert found.converged and not found.duplicate_chains and not found.stuck
        assert found.spread("rhat").min > 1.05 and found.spread("rhat_nested").max < 1.02


@pytest.mark.parametrize(("correlation", "rho"), [(0, 0), (0, 0.6), (0.2, 0), (0.9, 0.6)])
def test_the_ess_is_that_of_the_mean(correlation, rho):
    x = coupled(np.random.default_rng(1), 400, 12, correlation, rho)
    exact = x[..., 0].size * (1 - rho) / (1 + rho) / (1 + (SIZE - 1) * correlation)
    found = judged(x)
    assert 0.7 < found.spread("ess_bulk").median / exact < 1.15
    assert not found.duplicate_chains
    if correlation:  # Taken for independent, they would be worth many times as much.
        assert judged(x, size=1).spread("ess_bulk").median > 5 * exact


def test_coupling_in_one_scalar_is_not_averaged_away():
    rng = np.random.default_rng(2)
    x = np.dstack([coupled(rng, 400, 30, 0), coupled(rng, 400, 1, 0.9)])
    exact = TRIALS * SIZE * 400 / (1 + 63 * 0.9)
    sizes = judged(x).flat("ess_bulk")
    assert sizes[-1] < 3 * exact and sizes[:-1].min() > 30 * exact


def test_errors_and_their_intervals_allow_for_coupling():
    runs = [coupled(np.random.default_rng(seed), 100, 5, 0.5) for seed in range(60)]
    careful = [accuracy_of(x, size=SIZE) for x in runs]
    assert sum(found.biased for found in careful) <= 1
    assert not any(found.least for found in careful[:20])
    floor, error = (np.mean([getattr(f, key) for f in careful]) for key in ("floor", "error"))
    assert 0.8 < floor / error < 1.8
    assert sum(accuracy_of(x).biased for x in runs) > 40


def test_a_wrong_ensemble_is_biased():
    x = coupled(np.random.default_rng(3), 100, 5, 0.1)
    assert not accuracy_of(x, size=SIZE).biased
    assert accuracy_of(1.2 * x, size=SIZE).biased


@pytest.mark.parametrize("noise", [1e-6, 0.01, 0.3])
@pytest.mark.parametrize("walks", [False, True])
@pytest.mark.parametrize(("trials", "draws"), [(2, 20), (4, 4), (4, 500)])
def test_starts_with_noise_are_refused(noise, walks, trials, draws):
    rng = np.random.default_rng(4)
    starts = np.repeat(rng.uniform(-2, 2, (trials, 1, 3)), SIZE, axis=0)
    steps = rng.normal(0, noise, (trials * SIZE, draws, 3))
    found = judged(starts + (steps.cumsum(axis=1) / draws**0.5 if walks else steps))
    assert (found.convergence.cause, found.convergence.figure) == ("chains_disagree", "rhat_nested")


def test_frozen_chains_are_worth_one_draw_each():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(TRIALS * SIZE, 1, 20)) + rng.normal(0, 1e-3, (TRIALS * SIZE, 6, 20))
    found = judged(x)
    assert found.spread("ess_bulk").median < 1.4 * TRIALS * SIZE
    assert found.convergence.cause == "too_short"


@pytest.mark.parametrize("copies", [2, SIZE])
@pytest.mark.parametrize(("offset", "noise"), [(0, 0), (1e-3, 0), (0, 1e-3)])
def test_copies_are_duplicates_even_if_they_differ_a_little(copies, offset, noise):
    rng = np.random.default_rng(6)
    x = normal_chains(rng, (TRIALS * SIZE, 100, 3), 0.5)
    x[:copies] = (
        x[0] + rng.normal(0, offset, (copies, 1, 3)) + rng.normal(0, noise, x[:copies].shape)
    )
    assert judged(x).duplicate_chains


def test_a_few_chains_at_rest_are_not_a_stuck_ensemble():
    x = normal_chains(np.random.default_rng(7), (TRIALS * SIZE, 20, 2))
    x[:3] = x[:3, :1]
    assert not judged(x).stuck
    x[:SIZE] = x[:SIZE, :1]
    assert judged(x).stuck
