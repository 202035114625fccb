"""Error, its floor, the flag `biased` and time to accuracy, on plain arrays."""

import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from pplbench import Moments, Variable
from pplbench.records.result import Coverage
from pplbench.stats.accuracy import measure
from pplbench.stats.calibration import coverage
from pplbench.stats.monte_carlo import autocorrelation_time
from pplbench.stats.reference import Reference
from pplbench.stats.uncertainty import log_time
from tests.support.made_up import accuracy_of, binary_chains, normal_chains

SHAPE = (4, 1000, 5)
LOGNORMAL = {"mean": np.exp(0.5), "sd": np.sqrt(np.e * (np.e - 1))}


def binary(p):
    return {"mean": p, "sd": np.sqrt(p * (1 - p)), "support": "binary"}


def test_error_is_the_largest_squared_standardised_error():
    signs = np.resize([-1.0, 1.0], (1, 100))
    x = np.stack([10 + 2 * signs + 0.6, 10 + 4 * signs], axis=2)
    assert accuracy_of(x[..., :1], 10, 2).error == pytest.approx(0.3**2)
    result = accuracy_of(x, 10, 2)
    assert (result.error, result.worst) == (pytest.approx((4 - 1) ** 2 / 2), "variance of x[1]")
    assert accuracy_of(x, 10, 2, kurtosis=9).error == pytest.approx((4 - 1) ** 2 / 8)


@given(st.floats(-1e4, 1e4), st.floats(1e-3, 1e3))
def test_units_and_origin_do_not_matter(shift, scale):
    x = 0.8 * normal_chains(np.random.default_rng(0), (2, 100, 2))
    plain, moved = accuracy_of(x), accuracy_of(shift + scale * x, shift, scale)
    assert moved.errors == pytest.approx(plain.errors, rel=1e-4)
    assert moved.p_value == pytest.approx(plain.p_value, rel=1e-4)


@pytest.mark.parametrize("rho", [0, 0.5, 0.9, -0.5])
def test_autocorrelation_time_matches_ar1(rho):
    time, _ = autocorrelation_time(normal_chains(np.random.default_rng(1), (4, 2500, 50), rho))
    assert time.mean() == pytest.approx((1 + rho) / (1 - rho), rel=0.2)


@pytest.mark.parametrize("parameters", [10, pytest.param(1000, marks=pytest.mark.slow)])
def test_false_alarms_on_exact_draws(parameters):
    results = [
        accuracy_of(normal_chains(np.random.default_rng(seed), (4, 1000, parameters)))
        for seed in range(100)
    ]
    print("alarms", alarms := sum(result.biased for result in results))
    assert alarms <= 3
    errors, floors = np.array([(result.error, result.floor) for result in results]).T
    assert errors.mean() == pytest.approx(floors.mean(), rel=0.3)


AWKWARD = {
    "autocorrelated": lambda rng: accuracy_of(normal_chains(rng, SHAPE, 0.9)),
    "hardly mixing": lambda rng: accuracy_of(normal_chains(rng, SHAPE, 0.995)),
    "one short chain": lambda rng: accuracy_of(normal_chains(rng, (1, 100, 10), 0.5)),
    "heavy tail": lambda rng: accuracy_of(
        np.exp(normal_chains(rng, SHAPE)), kurtosis=113.9, **LOGNORMAL
    ),
    "heavy tail, kurtosis unknown": lambda rng: accuracy_of(
        np.exp(normal_chains(rng, SHAPE)), kurtosis=np.nan, **LOGNORMAL
    ),
    "near-certain": lambda rng: accuracy_of(binary_chains(rng, SHAPE, 1e-4, 0), **binary(1e-4)),
    "rare and sticky": lambda rng: accuracy_of(
        binary_chains(rng, SHAPE, 0.02, 0.98), **binary(0.02)
    ),
    "noisy reference": lambda rng: against_sample(rng, ess=400),
}


def against_sample(rng, ess):
    sample = rng.standard_normal((400, SHAPE[2]))
    return accuracy_of(normal_chains(rng, SHAPE), sample.mean(0), sample.std(0), ess=ess)


@pytest.mark.parametrize("name", AWKWARD)
def test_false_alarms_on_awkward_draws(name):
    alarms = sum(AWKWARD[name](np.random.default_rng(seed)).biased for seed in range(100))
    print(name, "alarms", alarms)
    assert alarms <= 3


def test_ignoring_the_references_error_would_raise_alarms():
    assert against_sample(np.random.default_rng(0), ess=np.inf).biased


@pytest.mark.parametrize("kurtosis", [3, np.nan])
@pytest.mark.parametrize(
    ("spoil", "worst"),
    [
        (lambda x: x + 0.2, "mean"),
        (lambda x: 0.85 * x, "variance"),
        (lambda x: 1.2 * x, "variance"),
    ],
)
def test_one_wrong_parameter_in_a_hundred_is_found(spoil, worst, kurtosis):
    x = normal_chains(np.random.default_rng(2), (4, 1000, 100), 0.3)
    x[..., 37] = spoil(x[..., 37])
    result = accuracy_of(x, kurtosis=kurtosis)
    assert result.biased and result.worst == f"{worst} of x[37]"


def test_a_near_certain_variable_has_a_floor_under_its_variance():
    x = np.zeros((4, 1000, 1), int)
    x[0, 500] = 1
    result = accuracy_of(x, **binary(1e-9))
    assert result.error == pytest.approx((1 / 4000) ** 2 / 0.01, rel=1e-3) and not result.biased
    assert accuracy_of(0 * x, **binary(0.0)).error == 0
    assert accuracy_of(0 * x, **binary(0.3)).biased
    assert accuracy_of(1 + 0 * x, **binary(0.0)).biased


def test_trials_of_an_approximation_cannot_excuse_each_other():
    x = (
        normal_chains(np.random.default_rng(3), (4, 1000, 1))
        + np.c_[[-0.15, 0, 0.25, 0.3]][..., None]
    )
    assert accuracy_of(x, chains=False).biased and not accuracy_of(x, chains=True).biased


@pytest.mark.parametrize("shape", [(1, 1, 2), (4, 1, 2), (1, 3, 2)])
def test_very_few_draws_give_an_error_and_no_alarm(shape):
    result = accuracy_of(normal_chains(np.random.default_rng(4), shape))
    assert np.isfinite([result.error, result.floor]).all() and not result.biased


@pytest.mark.parametrize("scale", [1e100, 1e200])
def test_enormous_draws_are_biased(scale):
    assert accuracy_of(scale * normal_chains(np.random.default_rng(4), SHAPE)).biased


def test_time_to_accuracy_is_the_last_crossing_and_charges_every_trial():
    x = np.resize([-1.0, 1.0], (2, 1000))[..., None]
    x[:, 100:200] += 1  # The running mean, 100 / n, is next under 0.2 after 500 draws.
    accuracy, cost = accuracy_of(x), 2 * (5 + np.arange(1, 1001) / 100)
    seconds, low, high = accuracy.cost_to(0.04, cost, log_time([15, 15]))
    assert 500 < accuracy.reached(0.04) <= 521
    assert seconds == pytest.approx(2 * (5 + accuracy.reached(0.04) / 100))
    assert low < seconds < high and accuracy.errors.min() == 0
    assert accuracy.cost_to(0.001, cost, log_time([15, 15])) is None


def test_the_range_of_reruns_holds_them():
    rng = np.random.default_rng(5)
    results = [accuracy_of(normal_chains(rng, SHAPE, 0.3)) for _ in range(100)]
    low, high = results[0].rerun_range(0.02)
    reached = np.array([result.reached(0.02) for result in results])
    assert np.mean((low <= reached) & (reached <= high)) >= 0.88
    assert high / low < 1.5 * np.quantile(reached, 0.975) / np.quantile(reached, 0.025)


def test_a_models_reference_is_matched_by_dim_and_label_and_skips_constants():
    fixed = np.array([[7.0, np.nan, np.nan], [np.nan] * 3])
    variables = {"x": Variable({"a": ["p", "q"], "b": 3}, fixed=fixed)}
    mean = xr.DataArray(10 * np.arange(6.0).reshape(2, 3), {"a": ["p", "q"]}, ["a", "b"])
    x = mean.to_numpy() + np.random.default_rng(6).standard_normal((4, 500, 2, 3))
    x[:, :, 0, 0] = 7
    given_mean = xr.Dataset({"x": mean.T.sel(a=["q", "p"])})
    reference = Reference.from_model(Moments(given_mean, xr.ones_like(given_mean)), variables)
    result = measure(xr.Dataset({"x": (("chain", "draw", "a", "b"), x)}), reference, variables)
    assert result.error < 0.01 and result.noise.shape == (2, 10)


def test_coverage_counts_true_values_inside_central_intervals():
    x = normal_chains(np.random.default_rng(7), (4, 1000, 4))
    draws, truth = xr.Dataset({"x": (("chain", "draw", "i"), x)}), [0.0, -0.9, 1.4, 2.0]
    result = coverage(draws, xr.Dataset({"x": ("i", truth)}), {"x": Variable({"i": 4})})
    assert result == Coverage(0.25, 0.75, 4)
    assert coverage(draws, xr.Dataset(), {"x": Variable({"i": 4})}) == Coverage()


def test_memory_stays_a_fraction_of_the_draws():
    x = normal_chains(np.random.default_rng(8), (4, 1000, 2000))
    tracemalloc.start()
    accuracy_of(x, kurtosis=np.nan)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
