"""ChEES and MEADS, whose chains start almost at one point."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from pplbench.plan.field import Stable
from pplbench.worker import Unavailable
from pplbench.workflows.race.lineup import opening_plan
from tests.plugins.ppl_contract import trial
from tests.plugins.samplers.stand_in import DATA, ENSEMBLES, SD, InPython, compiled

CHAINS, WARMUP, DRAWS = 64, 200, 50
FAR = {"mean": DATA["mean"] + 300 * SD}
WALLED = DATA | {"wall": DATA["mean"][0]}


def has_mean(values, expected):
    """After warm-up the chains are independent, so their means give the Monte Carlo error."""
    means = values.mean(axis=1)
    return bool((abs(means.mean(axis=0) - expected) < 4.5 * stats.sem(means)).all())


def holds(points, mean, sd=SD):
    z = (points - mean) / sd
    return has_mean(z, 0) and has_mean(z**2, 1)


@pytest.fixture(scope="module", params=ENSEMBLES)
def sampler(request):
    return compiled(request.param, sizes=(WARMUP, DRAWS))


@pytest.fixture(scope="module")
def fitted(sampler, compilations):
    def run(data, seed):
        sampler.bind(data)
        result = trial(sampler, data, seed)
        return SimpleNamespace(**result, x=result["values"]["x"], seen=sampler._posterior.gradients)

    compilations.clear()
    cases = {"first": (DATA, 1), "second": (DATA, 2), "again": (DATA, 1)}
    cases |= {"far": (FAR, 1), "walled": (WALLED, 1)}
    results = {key: run(*case) for key, case in cases.items()}
    return SimpleNamespace(**results, compilations=list(compilations))


def test_draws_match_the_posterior(fitted):
    x = fitted.first.x
    assert (x.shape, x.dtype) == ((CHAINS, DRAWS, 3), np.float64)
    assert holds(x, DATA["mean"])
    assert not holds(x, DATA["mean"] + 0.2 * SD)
    assert not holds(x, DATA["mean"], 1.2 * SD)


def test_warm_up_spreads_the_chains_out_even_from_far_away(fitted):
    assert holds(fitted.far.x, FAR["mean"])
    assert holds(fitted.far.x[:, :1], FAR["mean"])
    assert not holds(fitted.far.x[:, :1], FAR["mean"], 3 * SD)


def test_a_trial_depends_on_its_seed_alone_and_compiles_nothing(fitted):
    np.testing.assert_array_equal(fitted.first.x, fitted.again.x)
    assert not np.allclose(fitted.first.x, fitted.second.x)
    assert fitted.compilations == []


def test_rejected_points_are_never_drawn_and_count_as_divergences(fitted):
    z = (fitted.walled.x[..., 0] - WALLED["wall"]) / SD[0]
    assert z.min() >= 0
    assert has_mean(z, stats.halfnorm.mean())
    assert fitted.first.divergences == 0
    assert fitted.walled.divergences >= fitted.walled.stats["diverging"].sum() > 10


def test_the_samplers_own_counts_are_exact(fitted, sampler):
    sampler.bind(WALLED)
    _, (_, told) = sampler._given_target(partial(sampler._sample, seed=1), 1)
    assert told["gradients"].shape == (CHAINS, DRAWS)
    total = int(told["warmup_gradients"] + told["gradients"].sum())
    assert total == sampler._routes.take_counts()[1] == fitted.walled.seen


@pytest.mark.slow
def test_the_length_of_chees_does_not_depend_on_the_posteriors_units():
    class Wide(InPython):
        def log_density_and_gradient(self, x):
            value, gradient = super().log_density_and_gradient(x / 100)
            return value, gradient / 100

    result = trial(compiled("chees", Wide, sizes=(WARMUP, DRAWS), chains=16), DATA, 1)
    assert holds(result["values"]["x"] / 100, DATA["mean"])
    assert result["stats"]["gradients"].mean() < 5


@pytest.mark.parametrize(
    ("name", "chains", "remedy"),
    [("chees", 1, "2 or more"), ("meads", 18, "multiple of 4"), ("meads", 8, "at least 16")],
)
def test_unusable_numbers_of_chains_are_refused(name, chains, remedy):
    with pytest.raises(Unavailable, match=f"Set inference.chains to .*{remedy}"):
        compiled(name, chains=chains)


@pytest.mark.parametrize("name", ENSEMBLES)
def test_too_little_warm_up_is_refused(name):
    with pytest.raises(Unavailable, match="Raise num_warmup"):
        compiled(name, sizes=(1, 10))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("chees", {"diagonal_preconditioning": False}),
        ("chees", {"max_leapfrog_steps": 2.0, "thinning": 3}),
        ("meads", {"num_folds": 2.0}),
        ("meads", {"step_size_multiplier": 0.25}),
    ],
)
def test_a_setting_changes_the_draws_but_not_their_distribution(name, setting):
    usual, changed = (
        trial(compiled(name, sizes=(WARMUP, DRAWS), **args), DATA, 1)["values"]["x"]
        for args in ({}, setting)
    )
    assert holds(changed, DATA["mean"])
    assert not np.allclose(usual, changed)


def test_a_race_leaves_them_out():
    program = Path(__file__).parents[3] / "examples/race/regression.stan"
    plan = opening_plan([str(program)], str(program.with_name("data.json")), 0)
    [fit] = plan.fits()
    stable = Stable(fit.entry, "", True, False, plan.catalogue, lambda method: True)
    names = {entrant.method.name for entrant in stable.entrants(None, diverges=True)}
    assert "adjusted_mclmc" in names
    assert names.isdisjoint(ENSEMBLES)
