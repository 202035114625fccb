from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from pplbench.registry.discovery import discover
from pplbench.worker import Unavailable
from tests.plugins.ppl_contract import has_mean, trial
from tests.plugins.samplers.stand_in import (
    DATA,
    SD,
    SINGLE,
    InPython,
    compiled,
    defaults,
    holds,
)

OTHER = {"mean": DATA["mean"] + SD}
WALLED = DATA | {"wall": DATA["mean"][0]}
FEW_SWEEPS = {"emcee": {"thinning": 2}}


@pytest.fixture(scope="module", params=SINGLE)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def sampler(name):
    return compiled(name, **FEW_SWEEPS.get(name, {}))


@pytest.fixture(scope="module")
def fitted(sampler, compilations):
    def run(data, seed):
        sampler.bind(data)
        result, posterior = trial(sampler, data, seed), sampler._posterior
        seen = {key: getattr(posterior, key) for key in ("gradients", "densities", "in_python")}
        seen["first_point"] = posterior.first_point.copy()
        return SimpleNamespace(**result, x=result["values"]["x"], seen=SimpleNamespace(**seen))

    compilations.clear()
    cases = {"first": (DATA, 1), "second": (DATA, 2), "again": (DATA, 1)}
    cases |= {"other": (OTHER, 1), "walled": (WALLED, 1)}
    results = {key: run(*case) for key, case in cases.items()}
    return SimpleNamespace(**results, compilations=list(compilations))


def test_draws_match_the_posterior_of_the_bound_data(fitted):
    assert holds(fitted.first.x, DATA["mean"])
    assert holds(fitted.other.x, OTHER["mean"])
    assert not holds(fitted.other.x, DATA["mean"])
    assert not holds(fitted.first.x, DATA["mean"], 2 * SD)


def test_a_trial_depends_on_its_seed_alone(fitted):
    np.testing.assert_array_equal(fitted.first.x, fitted.again.x)
    assert not np.allclose(fitted.first.x, fitted.second.x)


def test_neither_trials_nor_new_data_compile(fitted):
    assert fitted.compilations == []


def test_counts_are_those_that_the_posterior_saw(fitted, name):
    for result in (fitted.first, fitted.second):
        assert result.seen.in_python == 0
        # One density finds the starting point.
        assert result.extras["density_calls"] == result.seen.densities - 1
        if name == "emcee":
            assert (result.gradients, result.extras["density_calls"]) == (None, 8 * (1 + 2 * 1800))
        else:
            assert result.gradients == result.seen.gradients > 1800


def test_the_samplers_own_counts_are_exact(fitted, sampler, name):
    sampler.bind(WALLED)  # Where trajectories also end early
    if name in ("emcee", "walnuts"):
        assert fitted.first.work is None
        return
    _, (_, told) = sampler._given_target(partial(sampler._sample, seed=1), 1)
    total = int(told["warmup_gradients"] + told["gradients"].sum())
    assert total == sampler._routes.take_counts()[1] == fitted.walled.seen.gradients
    np.testing.assert_allclose(fitted.walled.work[300:], told["gradients"])


def test_nutpies_counts_per_draw_are_what_more_draws_cost():
    """Its count of warm-up is the remainder, so their sum shows nothing."""
    short, long = (trial(compiled("nutpie", sizes=(100, n)), DATA, 1) for n in (50, 400))
    assert long["gradients"] - short["gradients"] == long["stats"]["gradients"][50:].sum()


def test_the_first_gradient_is_at_the_initial_point(fitted, sampler, name):
    sampler.bind(DATA)
    expected = np.zeros(3) if name == "emcee" else sampler._initial_point(2)
    np.testing.assert_array_equal(fitted.second.seen.first_point, expected)


def test_rejected_points_are_never_drawn_and_count_as_divergences(fitted, name):
    z = (fitted.walled.x[:, 0] - WALLED["wall"]) / SD[0]
    assert z.min() >= 0
    if name != "mclmc":  # At a wall it is biased.
        assert has_mean(z[None], stats.halfnorm.mean())
    if name in ("nutpie", "blackjax_nuts", "adjusted_mclmc"):
        assert fitted.first.divergences == 0
        assert fitted.walled.divergences >= fitted.walled.stats["diverging"].sum() > 10
    else:
        assert fitted.walled.divergences is None


def test_a_failure_in_native_code_fails_the_trial_and_only_that(fitted, sampler, name):
    if name != "emcee":
        sampler.bind(DATA | {"broken": 100})
        with pytest.raises(RuntimeError, match="compiled gradient raised an error"):
            trial(sampler, DATA, 1)
    sampler.bind(DATA)
    np.testing.assert_array_equal(trial(sampler, DATA, 1)["values"]["x"], fitted.first.x)


@pytest.mark.parametrize("method", ["nutpie", "walnuts", "mclmc"])
def test_a_gradient_that_only_python_has_serves_too(method):
    sampler = compiled(method, InPython)
    result = trial(sampler, DATA, 1)
    assert holds(result["values"]["x"], DATA["mean"])
    assert result["gradients"] == sampler._posterior.in_python
    sampler.bind(DATA | {"broken": 100})
    with pytest.raises(ZeroDivisionError, match="the program's own"):
        trial(sampler, DATA, 1)


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        ("nutpie", {"adaptation": "low_rank"}),
        ("nutpie", {"adaptation": "draw_diag"}),
        ("nutpie", {"maxdepth": 1.0}),
        ("walnuts", {"max_trajectory_doublings": 2.0}),
        pytest.param("emcee", {"move": "differential_evolution"}, marks=pytest.mark.slow),
        pytest.param("blackjax_nuts", {"dense_mass": True}, marks=pytest.mark.slow),
        pytest.param("adjusted_mclmc", {"integration_steps": 3}, marks=pytest.mark.slow),
        pytest.param("adjusted_mclmc", {"diagonal_preconditioning": False}, marks=pytest.mark.slow),
        pytest.param("mclmc", {"diagonal_preconditioning": False}, marks=pytest.mark.slow),
    ],
)
def test_a_setting_changes_the_draws_but_not_their_distribution(method, setting):
    usual, changed = (
        trial(compiled(method, **FEW_SWEEPS.get(method, {}) | args), DATA, 1)["values"]["x"]
        for args in ({}, setting)
    )
    assert holds(changed, DATA["mean"])
    assert not np.allclose(usual, changed)


@pytest.mark.parametrize(
    ("method", "num_warmup"),
    [
        ("nutpie", 1),
        ("walnuts", 0),
        ("emcee", 0),
        pytest.param("blackjax_nuts", 0, marks=pytest.mark.slow),
        pytest.param("adjusted_mclmc", 20, marks=pytest.mark.slow),
    ],
)
def test_the_least_warm_up_gives_draws(method, num_warmup):
    sampler = compiled(method, sizes=(num_warmup, 5))
    assert np.isfinite(trial(sampler, DATA, 1)["values"]["x"]).all()


@pytest.mark.parametrize(
    ("method", "num_warmup"), [("nutpie", 0), ("mclmc", 2), ("adjusted_mclmc", 19)]
)
def test_too_little_warm_up_is_refused(method, num_warmup):
    with pytest.raises(Unavailable, match="Raise num_warmup"):
        compiled(method, sizes=(num_warmup, 10))


@pytest.mark.slow
def test_the_ess_of_emcee_predicts_the_error_of_its_means():
    sampler = compiled("emcee", sizes=(300, 2000), thinning=1)
    chains = np.array([trial(sampler, DATA, seed)["values"]["x"] for seed in range(40)])
    ess = array_stats.ess(chains, chain_axis=0, draw_axis=1, method="mean") / len(chains)
    squared_errors = ((chains.mean(axis=1) - DATA["mean"]) / SD) ** 2
    assert 0.6 < np.mean(squared_errors * ess) < 1.6


@pytest.mark.parametrize(("ppl", "method"), [("numpyro", "blackjax_nuts"), ("numpyro", "mclmc")])
def test_settings_are_those_of_a_ppls_own_method(ppl, method):
    (own,) = (each for each in discover().ppl(ppl).methods if each.name == method)
    assert defaults(method) == {key: schema["default"] for key, schema in own.infer_args.items()}
