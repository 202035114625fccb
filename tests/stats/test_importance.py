import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm

from pplbench.scoring.predictive import leave_one_out_of
from pplbench.stats.importance import khat, khat_limit
from tests.support.toy.toy_model import Means


@pytest.mark.parametrize("shape", [0.2, 0.5, 0.9])
def test_khat_recovers_a_pareto_tail(shape):
    rng = np.random.default_rng(0)
    estimates = [khat(shape * rng.standard_exponential(10_000)) for _ in range(10)]
    assert np.mean(estimates) == pytest.approx(shape, abs=0.08)


def test_khat_at_the_extremes():
    z = np.random.default_rng(1).standard_normal(1000)
    assert abs(khat(3 + 1e-12 * z)) < 1e-6
    assert khat(1e5 * z) > 10
    assert khat(z[:20]) is None and khat(np.append(z, np.nan)) is None
    assert (khat_limit(100), khat_limit(10**6)) == (0.5, 0.7)


def posterior_draws(model, data, count=1000):
    mean, sd = data["y"].sum("row").to_numpy() / (model.n + 1), (model.n + 1) ** -0.5
    mu = np.random.default_rng(2).normal(mean, sd, (4, count, model.k))
    return xr.Dataset({"mu": (("chain", "draw", "component"), mu)})


def test_leave_one_out_matches_the_closed_form():
    model = Means(n=20, k=3)
    data = model.generate(3).train
    y = data["y"].to_numpy()
    exact = norm.logpdf(y, (y.sum(axis=0) - y) / 20, np.sqrt(1 + 1 / 20)).sum(axis=1)
    in_sample = norm.logpdf(y, y.sum(axis=0) / 21, np.sqrt(1 + 1 / 21)).sum(axis=1)
    result = leave_one_out_of(model, posterior_draws(model, data), data)
    assert result.lpd == pytest.approx(exact.mean(), abs=0.01)
    assert result.lpd < in_sample.mean() - 0.1
    assert result.se == pytest.approx(exact.std(ddof=1) / np.sqrt(20), rel=0.05)
    assert (result.units, result.unreliable) == (20, 0)


def test_leave_one_out_owns_up_to_an_influential_row():
    model = Means(n=20, k=3)
    data = model.generate(3).train
    data["y"][0] = 20
    assert leave_one_out_of(model, posterior_draws(model, data), data).unreliable >= 1


def test_leave_one_out_of_constant_draws_is_their_likelihood():
    model = Means(n=5, k=1)
    data, draws = (
        model.generate(3).train,
        {"mu": (("chain", "draw", "component"), np.zeros((1, 200, 1)))},
    )
    result = leave_one_out_of(model, xr.Dataset(draws), data)
    assert result.lpd == pytest.approx(norm.logpdf(data["y"]).mean())
