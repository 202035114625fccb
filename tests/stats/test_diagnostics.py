import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from pplbench import Variable
from pplbench.records.json_form import from_row
from pplbench.stats.diagnostics import diagnose
from pplbench.stats.flags import Signs, raised_flags
from tests.support.made_up import row

SHAPE = (4, 1000)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def check(support="real", kind="chains", fixed=None, **arrays):
    """Diagnose arrays over (chain, draw) or (chain, draw, j)."""
    draws = xr.Dataset({k: (("chain", "draw", "j")[: a.ndim], a) for k, a in arrays.items()})
    variables = {
        name: Variable(dict(zip(["j"], array.shape[2:], strict=False)), support, fixed)
        for name, array in arrays.items()
    }
    return diagnose(draws, variables, kind)


def flags(diagnostics):
    return set(raised_flags(Signs(from_row(row("any")), diagnostics, finite=True)))


def figure(result, name, metric):
    return result.values[name].sel(metric=metric).to_numpy()


@pytest.mark.parametrize("rho", [0.0, 0.6])
def test_ess_of_an_autoregression_matches_its_closed_form(rng, rho):
    result = check(x=lfilter([1], [1, -rho], rng.normal(size=(*SHAPE, 40)), axis=1))
    ess = figure(result, "x", "ess_bulk")
    expected = 4000 * (1 - rho) / (1 + rho)
    # Geyer's estimator has a bias of a few per cent, besides its noise.
    assert ess.mean() == pytest.approx(expected, abs=4 * ess.std() / 40**0.5 + 0.03 * expected)
    assert rho or not flags(result)


def test_a_constant_earns_no_ess_and_spoils_no_other(rng):
    healthy = rng.normal(size=SHAPE)
    result = check(ones=np.ones(SHAPE), healthy=healthy)
    assert np.isnan(result.values["ones"]).all()
    assert (result.constants, flags(result)) == (1, {"stuck"})
    assert result.values["healthy"].equals(check(healthy=healthy).values["healthy"])


@pytest.mark.parametrize("support", ["real", "count"])
def test_chains_frozen_apart_have_failed(support):
    result = check(support, x=np.arange(4.0)[:, None] * np.ones(SHAPE))
    assert flags(result) == {"stuck", "not_converged"}
    assert not result.defined("ess_bulk").size


def test_one_frozen_chain_is_enough(rng):
    x = rng.normal(size=SHAPE)
    x[2] = 0.0
    result = check(x=x)
    assert "stuck" in flags(result) and not result.defined("ess_bulk").size


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_draws_earn_no_ess(rng, bad):
    x = rng.normal(size=(*SHAPE, 2))
    x[1, 500, 0] = bad
    assert np.isnan(figure(check(x=x), "x", "ess_bulk")).tolist() == [True, False]


def test_a_copied_chain_counts_once(rng):
    result = check(x=np.tile(rng.normal(size=1000), (4, 1)))
    assert "duplicate_chains" in flags(result)
    assert figure(result, "x", "ess_bulk") < 1200


def test_a_correct_discrete_sampler_is_not_punished(rng):
    chances = np.array([1.0, 0.0, 1.0, 0.0005, 0.5, 0.99])
    fixed = np.array([1.0, *[np.nan] * 5])
    result = check("binary", fixed=fixed, x=(rng.random((*SHAPE, 6)) < chances).astype(int))
    assert (flags(result), result.constants) == (set(), 2)
    assert np.isnan(figure(result, "x", "ess_tail")).tolist() == [True] * 3 + [False] * 3
    assert not flags(check("binary", x=np.zeros(SHAPE, int)))


def test_categories_are_diagnosed_without_their_order(rng):
    # Every chain has the same mean and median, but they disagree about category 1.
    x = np.stack([rng.choice(3, 1000, p=[p, 1 - 2 * p, p]) for p in (0.1, 0.1, 0.45, 0.45)])
    assert "not_converged" in flags(check("categorical", x=x))
    assert not flags(check("categorical", x=rng.choice(3, SHAPE)))


@pytest.mark.parametrize(("shift", "scale"), [(0.5, 1), (0, 2)])
def test_one_chain_apart_in_location_or_scale_has_not_converged(rng, shift, scale):
    x = rng.normal(size=SHAPE)
    x[0] = shift + scale * x[0]
    assert flags(check(x=x)) == {"not_converged"}


def test_too_few_draws_cannot_show_convergence(rng):
    assert flags(check(x=rng.normal(size=(4, 2)))) == {"not_converged"}
    assert flags(check(x=rng.normal(size=(4, 50)))) == {"not_converged"}


def test_one_chain_has_no_rhat_and_a_point_nothing(rng):
    single = check(x=rng.normal(size=(1, 1000)))
    assert not flags(single) and not single.defined("rhat").size and single.defined("ess_bulk").size
    point = check(kind="point", x=np.ones((4, 1)))
    assert not flags(point) and np.isnan(point.values["x"]).all()


@given(seed=st.integers(0, 1000), scale=st.floats(1e-6, 1e6))
def test_figures_ignore_units_and_the_order_of_chains(seed, scale):
    x = np.random.default_rng(seed).normal(size=(3, 60)).cumsum(axis=1)
    figures = [check(x=y).values["x"].sel(metric="ess_bulk") for y in (x, scale * x[::-1])]
    np.testing.assert_allclose(*figures, rtol=1e-9)
