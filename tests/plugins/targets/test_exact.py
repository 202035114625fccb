"""A target's reference, events, log joint and exact draws all describe one distribution."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.plugins.targets.exact import LIMIT, NAMES, Case

OTHER_ARGUMENTS = [
    ("gaussian", {"dim": 1}),
    ("gaussian", {"dim": 3}),
    ("ill_conditioned_gaussian", {"dim": 2}),
    ("correlated_gaussian", {"dim": 3, "condition": 1e12, "seed": 1}),
    ("funnel", {"dim": 1}),
    ("rosenbrock", {"pairs": 2}),
    ("student_t", {"dim": 1, "nu": 30}),
    ("mixture", {"dim": 1, "separation": 0}),
    ("mixture", {"dim": 2, "separation": 1}),
    ("mixture", {"dim": 2, "separation": 1000}),
    ("dirichlet", {"dim": 3}),
    ("dirichlet", {"dim": 4}),
    ("linear_regression", {"n": 30, "dim": 1}),
    ("linear_regression", {"n": 1, "dim": 3, "seed": 1}),
    ("flow_circuit", {"dim": 2, "num_units": 1}),
    ("flow_circuit", {"dim": 7, "num_units": 4, "separation": 20, "seed": 1}),
]
LARGE = ("gaussian", "ill_conditioned_gaussian", "correlated_gaussian", "rosenbrock")
DEFAULTS = [pytest.param(name, {}, marks=[pytest.mark.slow] * (name in LARGE)) for name in NAMES]
every_case = pytest.mark.parametrize(("name", "args"), DEFAULTS + OTHER_ARGUMENTS, ids=str)


@every_case
def test_moments_agree_with_a_million_exact_draws(name, args):
    # Without an eighth moment, that of the fourth has no standard error.
    heavy = (name, args) == ("student_t", {}) or args.get("n") == 1
    case = Case(name, **args)
    errors = case.moment_errors(case.batches(50, 20_000), (1, 2) if heavy else (1, 2, 4))
    print(f"largest z: {max(errors.values()):.2f}")
    assert max(errors.values()) < LIMIT, errors


@every_case
def test_events_agree_with_a_million_exact_draws(name, args):
    case = Case(name, **args)
    errors = case.event_errors(case.batches(10, 100_000))
    print(f"largest z: {max(errors.values()):.2f}")
    assert all(error < LIMIT for error in errors.values()), errors


@pytest.mark.parametrize(("moment", "order"), [("mean", 1), ("sd", 2), ("kurtosis", 4)])
def test_a_wrong_moment_is_caught(moment, order):
    case = Case("mixture")
    right = case.model.reference(case.problem)
    wrong = replace(right, **{moment: getattr(right, moment) * 1.02})
    assert case.moment_errors(case.batches(10, 100_000), reference=wrong)["x", order] > LIMIT


def test_heavy_tailed_moments_are_scipys():
    def claimed(case, name):
        found = case.model.reference(case.problem)
        return found.mean[name].item(), found.sd[name].item() ** 2, found.kurtosis[name].item() - 3

    assert claimed(Case("student_t", dim=1), "x") == pytest.approx(stats.t(5).stats("mvk"))

    case = Case("linear_regression", n=1, dim=1)
    x, y = case.problem.train["X"].item(), case.problem.train["Y"].item()
    precision = x**2 + 0.01
    shape, scale = 5.5, 4 + y**2 * 0.01 / precision / 2
    beta = stats.t(2 * shape, x * y / precision, np.sqrt(scale / shape / precision))
    assert claimed(case, "beta") == pytest.approx(beta.stats("mvk"))
    assert claimed(case, "sigma2") == pytest.approx(stats.invgamma(shape, 0, scale).stats("mvk"))


def stein_error(case, log_joint, n=1500):
    """The largest |z| of Stein's identities: E[s] = 0 and E[s·(u − c)] = −1, with s = ∂log p/∂u.

    u is each scalar, or its log if it is positive. A simplex is scaled by an independent gamma
    variable, which frees its elements.
    """
    draws = case.draws(n)
    supports = {name: variable.support for name, variable in case.variables.items()}
    for name, support in supports.items():
        if support == "simplex":
            draws[name] *= np.random.default_rng(1).gamma(50, size=(n, 1))
    free = [draws[k] if s == "real" else np.log(draws[k]) for k, s in supports.items()]
    u = np.column_stack(free)
    edges = np.cumsum([array[0].size for array in free])[:-1]

    def log_density(row):
        point, total = {}, 0.0
        for (name, support), part in zip(supports.items(), np.split(row, edges), strict=True):
            value = part if support == "real" else np.exp(part)
            if support == "simplex":
                total += (50 - part.size) * np.log(value.sum()) - value.sum()
                value /= value.sum()
            total += 0 if support == "real" else part.sum()
            point[name] = value.reshape(case.variables[name].shape)
        return total + log_joint(point)

    steps = 1e-7 * u.std(axis=0)
    at = np.array([log_density(row) for row in u])
    score = (np.array([[log_density(r + h) for h in np.diag(steps)] for r in u]).T - at).T / steps
    terms = np.hstack([score, score * (u - u.mean(axis=0)) + 1])
    return np.max(abs(terms.mean(axis=0)) / terms.std(axis=0)) * np.sqrt(n)


SMALL = {
    "banana": {},
    "rosenbrock": {"pairs": 1},
    "linear_regression": {"n": 5, "dim": 2},
}


@pytest.mark.parametrize("name", NAMES)
def test_exact_draws_have_the_log_joint_as_their_density(name):
    case = Case(name, **SMALL.get(name, {"dim": 3}))
    assert stein_error(case, case.log_joint) < LIMIT
    assert stein_error(case, lambda point: 0.5 * case.log_joint(point)) > LIMIT


def normal(x, mean, variance):
    return stats.norm.logpdf(x, mean, np.sqrt(variance)).sum()


def regression(data, beta, sigma2):
    prior = stats.invgamma.logpdf(sigma2, 5, scale=4) + normal(beta, 0, 100 * sigma2)
    return prior + normal(data["Y"].values, data["X"].values @ beta, sigma2)


def correlated(data, x):
    whitening = data["whitening"].values
    covariance = np.linalg.inv(whitening.T @ whitening)
    assert np.linalg.eigvalsh(covariance) == pytest.approx(np.geomspace(0.01, 100, 50))
    assert np.linalg.cond(covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))) > 5000
    return stats.multivariate_normal.logpdf(x, cov=covariance)


DOCUMENTED = {
    "gaussian": lambda data, x: normal(x, np.zeros(100), 1),
    "ill_conditioned_gaussian": lambda data, x: normal(x, 0, np.logspace(-1, 1, 100)),
    "correlated_gaussian": correlated,
    "funnel": lambda data, omega, x: normal(omega, 0, 9) + normal(x, np.zeros(10), np.exp(omega)),
    "banana": lambda data, x: normal(x[0], 0, 100) + normal(x[1], 0.03 * (x[0] ** 2 - 100), 1),
    "rosenbrock": lambda data, x, y: normal(x, np.ones(18), 1) + normal(y, x**2, 0.1),
    "student_t": lambda data, x: stats.t.logpdf(x, np.full(20, 5)).sum(),
    "mixture": lambda data, x: np.logaddexp(
        np.log(0.3) + normal(x, [-4, 0, 0, 0, 0], 1), np.log(0.7) + normal(x, [4, 0, 0, 0, 0], 1)
    ),
    "dirichlet": lambda data, x: stats.dirichlet.logpdf(x, np.linspace(0.1, 5, 20)),
    "linear_regression": regression,
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_default_is_the_documented_density(name):
    case = Case(name)
    draws = case.draws(20)
    points = [{key: array[i] for key, array in draws.items()} for i in range(20)]
    gaps = [case.log_joint(at) - DOCUMENTED[name](case.problem.train, **at) for at in points]
    assert np.ptp(gaps) < 1e-8
