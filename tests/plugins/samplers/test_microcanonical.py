"""Adjusted MCLMC's tuner, and the papers' way of counting its cost."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.microcanonical import Chains, cost, running_error, standard_errors


def test_the_running_error_is_that_of_the_worst_second_moment():
    draws = np.array([[3.0, 2.0], [1.0, 0.0], [-1.0, 14**0.5]])
    # Running means of squares: 9, 5, 11/3 and 4, 2, 6. Var[x²] is 18 and 32.
    errors = running_error(draws, np.array([3.0, 4.0]))
    np.testing.assert_allclose(errors, [36 / 18, 4 / 18, 4 / 32])


def test_the_cost_is_at_the_last_crossing_of_the_median():
    middle = [1, 0.001, 0.02, 0.001, 0.001]
    errors = np.array([middle, [0] * 5, [9] * 5])
    chains = Chains(errors, np.outer([1, 2, 6], [1, 2, 3, 4, 5]), np.array([100, 100, 400]))
    assert cost(chains).tolist() == [30, 230]
    for unfinished in (errors[:, :3], errors * np.nan):
        assert np.isnan(cost(chains._replace(errors=unfinished))).all()


def test_independent_draws_cost_what_the_normal_limit_says():
    rng, variances = np.random.default_rng(1), np.geomspace(0.1, 10, 10)
    draws = rng.normal(0, variances**0.5, (256, 700, 10))

    def chains(draws):
        errors = np.array([running_error(chain, variances) for chain in draws])
        return Chains(errors, np.full(errors.shape, 3), np.zeros(256))

    # After n draws, n times the error is the largest of ten chi-squared values.
    expected = 3 * stats.chi2(1).ppf(0.5**0.1) / 0.01
    error = standard_errors(chains(draws), rng)[0]
    assert abs(cost(chains(draws))[0] - expected) < 3 * error < 0.2 * expected
    assert cost(chains(draws.repeat(2, axis=1)))[0] > expected + 3 * error


@pytest.mark.parametrize("correlation", [pytest.param(0, marks=pytest.mark.slow), 0.9])
def test_the_tuner_finds_the_scales_and_the_widest_direction(correlation):
    import jax

    from pplbench_samplers.microcanonical import TURN, warm_up

    jax.config.update("jax_enable_x64", True)
    dim, sd = 30, np.geomspace(1e-2, 1e2, 30)
    covariance = np.outer(sd, sd) * (correlation + (1 - correlation) * np.eye(dim))
    precision = np.linalg.inv(covariance)
    _, tuning, _ = warm_up(
        lambda x: -x @ precision @ x / 2, np.ones(dim), jax.random.key(1), 1000, 0.9, True
    )
    # The last window has about 200 effective draws, which give a scale to about 5%.
    mass = np.sqrt(covariance.diagonal() / precision.diagonal())
    np.testing.assert_allclose(np.sqrt(tuning.inverse_mass / mass), 1, rtol=0.2)
    width = np.linalg.eigvalsh(covariance / np.sqrt(np.outer(mass, mass)))[-1] ** 0.5
    assert tuning.length == pytest.approx(TURN * width * dim**0.5, rel=0.2)
