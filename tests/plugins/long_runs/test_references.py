import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from scipy import signal, stats

import pplbench
from pplbench_long_runs.plugin import NAMES
from pplbench_long_runs.summary import summarise

# Inference Gym 0.0.5's `german_credit_numeric_logistic_regression`: 24 weights, then the intercept
GYM_MEANS = [
    -0.7351, 0.4185, -0.4140, 0.1269, -0.3645, -0.1787, -0.1529, 0.0131, 0.1807, -0.1108, -0.2243,
    0.1224, 0.0288, -0.1363, -0.2922, 0.2784, -0.2996, 0.3037, 0.2704, 0.1225, -0.0629, -0.0927,
    -0.0254, -0.0230, -1.2033,
]  # fmt: skip


def loaded(name, seed=0):
    model = pplbench.get_model(name)
    return model, model.generate(seed)


@pytest.mark.parametrize("name", NAMES)
def test_the_data_ignore_the_seed_and_only_they_get_the_reference(name):
    model, problem = loaded(name)
    xr.testing.assert_identical(problem.train, model.generate(1).train)
    assert set(model.reference(problem).mean) == set(model.variables(problem.train))
    problem.train["Y"].to_numpy().flat[-1] += 1
    with pytest.raises(pplbench.InputError, match=f"{name} was made for other data"):
        model.reference(problem)


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_is_of_this_density_and_from_a_sound_run(name):
    model, problem = loaded(name)
    shipped = json.loads(model.reference_file.read_text())
    mean = {key: value.to_numpy() for key, value in model.reference(problem).mean.items()}
    assert model.log_joint(mean, problem.train) == pytest.approx(shipped["log_joint_at_mean"], 1e-9)
    assert shipped["ess"] >= 20_000 and shipped["largest_rhat"] < 1.001
    assert shipped["divergences"] == 0


def test_german_credit_agrees_with_a_published_run():
    model, problem = loaded("german_credit")
    reference = model.reference(problem)
    mean, sd = (np.append(part["beta"], part["alpha"]) for part in (reference.mean, reference.sd))
    z = (mean - GYM_MEANS) / sd * np.sqrt(reference.ess)
    print(f"largest shift {np.abs(z).max() / np.sqrt(reference.ess):.2g} sd")
    assert np.abs(z).max() < 4


def schools_by_quadrature(data, tau_scale=5.0):
    """P(tau < 1), and each variable's mean, sd and kurtosis. Given tau, all else is normal."""
    log_tau = np.arange(-30, 10, 0.02) + 0.01
    tau, y, noise = np.exp(log_tau), data["Y"].to_numpy(), np.diag(data["sigma"] ** 2)
    weights, means, variances = [], [], []
    for each in tau:
        prior = 25 + np.diag([0, *[each**2] * 8])  # Of mu and theta
        marginal = prior[1:, 1:] + noise
        gain = prior[:, 1:] @ np.linalg.inv(marginal)
        weights.append(stats.multivariate_normal.pdf(y, cov=marginal))
        means.append(gain @ y)
        variances.append(np.diag(prior - gain @ prior[1:]))
    weights = np.array(weights) * stats.halfcauchy.pdf(tau, scale=tau_scale) * tau
    weights /= weights.sum()
    means, variances = np.c_[log_tau, means], np.c_[0 * tau, variances]
    mean = weights @ means
    squares = (means - mean) ** 2
    variance = weights @ (squares + variances)
    fourth = weights @ (squares**2 + 6 * squares * variances + 3 * variances**2)
    return weights[tau < 1].sum(), mean, np.sqrt(variance), fourth / variance**2


def test_eight_schools_agrees_with_quadrature():
    model, problem = loaded("eight_schools")
    reference = model.reference(problem)
    mean, sd, kurtosis = (
        np.hstack([part[name] for name in ("log_tau", "mu", "theta")])
        for part in (reference.mean, reference.sd, reference.kurtosis)
    )

    def largest_z(exact_mean, exact_sd, exact_kurtosis):
        of_variance = ((sd / exact_sd) ** 2 - 1) / np.sqrt(exact_kurtosis - 1)
        return np.abs([(mean - exact_mean) / exact_sd, of_variance]).max() * reference.ess**0.5

    _, *exact = schools_by_quadrature(problem.train)
    print(f"largest z {largest_z(*exact):.2f}")
    assert largest_z(*exact) < 4
    np.testing.assert_allclose(kurtosis, exact[2], rtol=0.1)
    assert largest_z(*schools_by_quadrature(problem.train, tau_scale=5.5)[1:]) > 6


def test_eight_schools_knows_how_often_tau_is_small():
    model, problem = loaded("eight_schools")
    draws = xr.Dataset({"log_tau": (("draw", "chain"), np.log([[0.9, 1.1]]))})
    (event,) = model.known_events(draws, problem)
    assert event.happened.tolist() == [[True], [False]]
    assert event.probability == pytest.approx(schools_by_quadrature(problem.train)[0], abs=1e-4)


def test_a_summary_is_worth_its_slowest_moment():
    """An AR(1) of -0.8 learns its mean faster than independent draws, and its variance slower."""
    noise = np.random.default_rng(0).normal(size=(4, 20_000, 2))
    flipping = signal.lfilter([0.6], [1, 0.8], noise, axis=1) * [1, 3] + [0, 5]
    found = summarise({"x": flipping})
    assert found["least_ess_of_values"] > 80_000
    assert found["ess"] == pytest.approx(80_000 * (1 - 0.8**2) / (1 + 0.8**2), rel=0.1)
    moments = [found[key]["x"] for key in ("mean", "sd", "kurtosis")]
    np.testing.assert_allclose(moments, [[0, 5], [1, 3], [3, 3]], atol=0.1)
    assert found["largest_rhat"] < 1.001
    flipping[0] += 0.5
    assert summarise({"x": flipping})["largest_rhat"] > 1.01


def test_registering_imports_no_arrays():
    code = (
        "import sys; from pplbench import ModelInfo, Program, hookimpl; before = set(sys.modules); "
        "import pplbench_long_runs.plugin; print(*sorted(set(sys.modules) - before))"
    )
    found = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert found.split() == ["pplbench_long_runs", "pplbench_long_runs.plugin"]
