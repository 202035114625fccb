"""`not_converged` has a known false-alarm rate, and says why it was raised."""

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy.stats import binom

from pplbench import Variable
from pplbench.stats.agreement import agreement
from pplbench.stats.diagnostics import diagnose
from tests.support.made_up import normal_chains


def diagnosed(x):
    draws = xr.Dataset({"x": (("chain", "draw", "i"), x)})
    return diagnose(draws, {"x": Variable({"i": x.shape[2]})}, "chains")


@pytest.mark.parametrize(
    ("chains", "draws", "rho"), [(4, 100, 0), (2, 600, 0.5), (4, 400, -0.9), (40, 200, 0.9)]
)
def test_p_values_are_uniform_on_chains_that_agree(chains, draws, rho):
    x = normal_chains(np.random.default_rng(1), (chains, draws, 2000), rho)
    p_values = agreement(x.transpose(2, 0, 1))
    for level in (0.01, 0.2):
        low, high = binom.interval(0.9999, p_values.size, level)
        assert low <= (p_values < level).sum() <= high


def test_the_largest_of_many_rhats_may_pass_the_usual_limit():
    found = diagnosed(normal_chains(np.random.default_rng(0), (4, 250, 1000)))
    assert found.spread("rhat").max > 1.01 and found.converged


def test_the_cause_names_its_figure_and_parameter():
    rng = np.random.default_rng(0)
    x = normal_chains(rng, (4, 1000, 5))
    x[..., 3] = normal_chains(rng, (4, 1000, 1), 0.95)[..., 0]
    short = diagnosed(x)
    assert (short.convergence.cause, short.convergence.parameter) == ("too_short", "x[3]")
    assert short.convergence.value == short.spread(short.convergence.figure).min
    x[2, :, 1] += 0.5
    apart = diagnosed(x).convergence
    assert (apart.cause, apart.figure, apart.parameter) == ("chains_disagree", "rhat", "x[1]")


@pytest.mark.parametrize("way", [150, 1000])
def test_chains_that_are_still_on_their_way_disagree(way):
    x = normal_chains(np.random.default_rng(0), (4, 1000, 3), 0.9)
    assert diagnosed(x).convergence.cause == "too_short"
    x[:, :way, 1] -= np.linspace(100, 0, way)
    found = diagnosed(x).convergence
    assert (found.cause, found.parameter) == ("chains_disagree", "x[1]")


def test_the_iterations_that_it_asks_for_mostly_do():
    rng, enough = np.random.default_rng(0), []
    for _ in range(20):
        needed = diagnosed(normal_chains(rng, (4, 300, 3), 0.9)).iterations_needed(300)
        enough.append(diagnosed(normal_chains(rng, (4, needed, 3), 0.9)).converged)
        assert needed < 10 * 400 * 19 / 4  # Each chain needs a quarter of 400 times 19 draws.
    assert sum(enough) >= 17


def test_the_variance_ess_of_an_autoregression_matches_its_closed_form():
    rho = -0.9  # Its squares have the autocorrelation rho².
    found = diagnosed(normal_chains(np.random.default_rng(0), (4, 2000, 40), rho))
    ess, expected = found.defined("ess_variance"), 8000 * (1 - rho**2) / (1 + rho**2)
    assert ess.mean() == pytest.approx(expected, abs=4 * ess.std() / 40**0.5 + 0.03 * expected)


def take_the_ess_as_known(monkeypatch):
    """These claims are for an ESS over 400, and estimating it a million times takes hours."""
    monkeypatch.setattr(array_stats, "ess", lambda x, **_: np.full(len(x), 1200.0))


@pytest.mark.slow
@pytest.mark.parametrize("parameters", [1, 10, 1000, 10_000])
@pytest.mark.parametrize(("draws", "rho"), [(300, 0), (600, 1 / 3)])
def test_false_alarms(parameters, draws, rho, monkeypatch):
    """Each has an ESS of 1,200, so that the least of many estimates still passes 400."""
    if parameters >= 1000:
        take_the_ess_as_known(monkeypatch)
    rng, alarms, high = np.random.default_rng(parameters), 0, 0
    for _ in range(100):
        found = diagnosed(normal_chains(rng, (4, draws, parameters), rho))
        alarms, high = alarms + (not found.converged), high + (found.spread("rhat").max >= 1.01)
    print(f"{alarms} false alarms, and {high} runs with an R-hat of 1.01 or more")
    assert alarms <= 2


@pytest.mark.slow
def test_one_shifted_chain_among_many_parameters_is_caught(monkeypatch):
    take_the_ess_as_known(monkeypatch)
    rng, caught = np.random.default_rng(0), 0
    for _ in range(100):
        x = normal_chains(rng, (4, 1000, 1000))
        x[1, :, 123] += 0.5
        found = diagnosed(x).convergence
        caught += (found.cause, found.parameter) == ("chains_disagree", "x[123]")
    print(f"{caught} caught")
    assert caught >= 95
