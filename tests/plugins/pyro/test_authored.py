"""Users' own model functions: what the inspection says of them, and that every method runs them."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import numpy as np
import pyro.distributions as dist
import pytest
import torch
from pyro import deterministic, factor, plate, poutine, sample
from pyro.infer import config_enumerate
from pyro.infer.reparam import LocScaleReparam
from pyro.nn import PyroModule, PyroSample
from scipy import stats
from scipy.special import expit

from pplbench.worker import BadProgram
from tests.plugins.ppl_contract import CONTINUOUS_MODELS, example, has_mean, trial

Y = np.array([0.5, -1.0, 2.0, 0.3])
GROUPS = {"group": np.array([0, 1, 1, 2]), "y": Y}


def read(ppl, function):
    return resolve_name(ppl.record.language.read)(function)


@pytest.fixture
def inspect(ppl):
    inspection = resolve_name(ppl.record.language.inspection)
    return lambda function, **data: inspection(read(ppl, function), data, ppl.settings())


def fit(ppl, method, function, data, shapes, *lengths, **infer_args):
    (record,) = (each for each in ppl.record.methods if each.name == method)
    defaults = {k: v["default"] for k, v in record.infer_args.items() if "default" in v}
    settings = replace(ppl.settings(*lengths, defaults | infer_args), shapes=shapes)
    inference = resolve_name(record.code)(read(ppl, function), settings)
    inference.compile(data)
    return trial(inference, data, 0)["values"]


@poutine.scale(scale=1.0)
@poutine.reparam(config={"effect": LocScaleReparam(0.0)})
def grouped(group, y=None):
    tau = sample("tau", dist.HalfNormal(2.0))
    with plate("groups", len(np.unique(group))):
        effect = sample("effect", dist.Normal(0.0, tau))
    with plate("rows", len(group)):
        sample("y", dist.Normal(effect[group], 1.0), obs=y)


def bounded(y):
    """Below has the mean 1/4, and mu is normal with the mean of y."""
    top = sample("top", dist.Uniform(0.0, 1.0))
    with plate("two", 2):
        sample("below", dist.Uniform(0.0, top))
    for _ in plate("one", 1):
        mu = sample("mu", dist.ImproperUniform(dist.constraints.real, (), ()))
    sample("y", dist.Normal(deterministic("twice", 2 * mu) / 2, 1.0), obs=y)


def test_a_decorated_function_gets_the_data_that_it_names(inspect):
    found = inspect(grouped, **GROUPS, unused="text")
    assert {name: (v.shape, v.sampled, v.support) for name, v in found.variables.items()} == {
        "tau": ((), True, "positive"),
        "effect_decentered": ((3,), True, "real"),
        "effect": ((3,), False, "real"),
    }
    assert (found.dim, list(found.log_lik)) == (4, ["y"])
    z, tau = np.array([0.1, -0.4, 1.2]), 0.7
    x = found.unconstrain({"tau": tau, "effect_decentered": z}, np.zeros(4))
    np.testing.assert_allclose(found.values(x)["effect"], tau * z)
    likelihoods = stats.norm.logpdf(Y, (tau * z)[GROUPS["group"]])
    expected = stats.halfnorm.logpdf(tau, scale=2) + stats.norm.logpdf(z).sum() + likelihoods.sum()
    assert found.log_density(x, jacobian=False) == pytest.approx(expected, abs=1e-12)
    assert found.log_density(x) == pytest.approx(expected + np.log(tau), abs=1e-12)
    draws = {"tau": np.array([tau]), "effect_decentered": z[None]}
    scores = found.log_likelihoods(draws, ["y", "effect"])
    np.testing.assert_allclose(scores["y"], [likelihoods])
    np.testing.assert_allclose(scores["effect"], [tau * z])


@pytest.mark.parametrize("cast", [lambda x: x, torch.Tensor.float], ids=["plain", "float32"])
def test_whole_numbers_serve_as_reals_and_as_indexes(inspect, cast):
    def model(X, sd, hit, kind, count):
        w = sample("w", dist.Normal(0.5, sd).to_event())
        sample("hit", dist.Bernoulli(logits=cast(X) @ w + w[hit]), obs=hit)
        seen = sample("kind", dist.Categorical(logits=w), obs=kind)
        sample("count", dist.Poisson(w[seen[0]].exp()), obs=count)

    X, sd, hit = np.array([[1, 2], [0, -1], [3, 1]]), np.array([1, 2]), np.array([1, 0, 1])
    found, w = inspect(model, X=X, sd=sd, hit=hit, kind=hit[:2], count=3), np.array([0.3, -0.6])
    expected = (
        stats.norm.logpdf(w, 0.5, sd).sum()
        + stats.bernoulli.logpmf(hit, expit(X @ w + w[hit])).sum()
        + np.log(np.exp(w) / np.exp(w).sum()).sum()
        + stats.poisson.logpmf(3, np.exp(w[1]))
    )
    assert found.log_density(w) == pytest.approx(expected, abs=1e-12)


def test_modules_and_partials_are_models(inspect):
    class Mean(PyroModule):
        def __init__(self):
            super().__init__()
            self.mu = PyroSample(dist.Normal(0.0, 1.0))

        def forward(self, sd, y=None):
            sample("y", dist.Normal(self.mu, sd), obs=y)

    found = inspect(partial(config_enumerate(Mean()), 2.0), y=Y, unused=1)
    expected = stats.norm.logpdf(0.4) + stats.norm.logpdf(Y, 0.4, 2).sum()
    assert found.log_density(np.array([0.4])) == pytest.approx(expected)


def test_constrained_parameters_map_both_ways(inspect):
    def model():
        sample("weights", dist.Dirichlet(torch.ones(3)))
        sample("factor", dist.LKJCholesky(3))
        top = sample("top", dist.ImproperUniform(dist.constraints.positive, (), ()))
        sample("below", dist.Uniform(0.0, top))
        sample(
            "size", dist.TransformedDistribution(dist.Normal(0, 1), dist.transforms.ExpTransform())
        )
        factor("soft", -top)

    found = inspect(model)
    assert (found.dim, list(found.log_lik)) == (8, [])
    supports = [each.support for each in found.variables.values()]
    assert supports == ["simplex", "real", "positive", "real", "positive"]
    x = np.random.default_rng(0).normal(size=8)
    np.testing.assert_allclose(found.unconstrain(found.values(x), np.zeros(8)), x)
    moved = found.values(found.unconstrain({"top": 50.0, "below": 40.0}, x))
    assert (moved["top"], moved["below"]) == pytest.approx((50, 40))
    np.testing.assert_allclose(moved["weights"], found.values(x)["weights"])


def test_a_moving_support_has_its_own_jacobian(inspect):
    found = inspect(bounded, y=Y)
    x = found.unconstrain({"top": 0.5, "below": [0.1, 0.4], "mu": 0.0}, np.ones(4))
    expected = -2 * np.log(0.5) + stats.norm.logpdf(Y).sum()
    assert found.log_density(x, jacobian=False) == pytest.approx(expected)
    assert found.log_density(x) == pytest.approx(expected + np.log(0.25 * (0.5 * 0.2 * 0.8) ** 2))


def test_only_real_observations_are_scored(inspect):
    def model(data):
        mu = sample("mu", dist.Normal(0.0, 1.0))
        each = dist.Normal(mu, 1.0)
        sample("joined", each.expand([4]).to_event(), obs=data["y"])
        with plate("rows", 2):
            sample("rows_y", each.expand([2]).to_event(), obs=data["y"].reshape(2, 2))
        with poutine.mask(mask=data["seen"]):
            sample("gappy", each.expand([4]).mask(data["y"] < 2), obs=data["y"])
        sample("pull", dist.Normal(0.0, 1.0), obs=mu)
        factor("push", mu)
        deterministic("noise", torch.randn(()))

    found = inspect(model, y=Y, seen=np.array([True, False, True, True]))
    assert found.log_lik == ["joined", "rows_y", "gappy"]
    scores = found.log_likelihoods({"mu": np.array([0.4])}, found.log_lik)
    each = stats.norm.logpdf(Y, 0.4)
    np.testing.assert_allclose(scores["joined"], [each])
    np.testing.assert_allclose(scores["rows_y"], [each.reshape(2, 2).sum(1)])
    np.testing.assert_allclose(scores["gappy"], [each[[0, 3]]])
    first, again, other = (found.values(np.zeros(1), seed)["noise"] for seed in (1, 1, 2))
    assert first == again != other


def test_scaled_observations_count_in_the_density_and_get_no_score(inspect):
    def model(y):
        mu = sample("mu", dist.Normal(0.0, 1.0))
        sample("plain", dist.Normal(mu, 1.0), obs=y)
        with poutine.scale(scale=3.0):
            sample("y", dist.Normal(mu, 1.0), obs=y)

    found = inspect(model, y=Y)
    expected = stats.norm.logpdf(0) + 4 * stats.norm.logpdf(Y).sum()
    assert (found.log_density(np.zeros(1)), found.log_lik) == (pytest.approx(expected), [])
    with pytest.raises(BadProgram, match="is scaled"):
        found.log_likelihoods({"mu": np.zeros(1)}, ["y"])


def mixture(y, infer=None):
    mu = sample("mu", dist.Normal(0.0, 1.0))
    deterministic("twice", 2 * mu)
    with plate("rows", len(y)):
        z = sample("z", dist.Bernoulli(0.3), infer=infer)
        sample("y", dist.Normal(deterministic("mean", mu + z), 1.0), obs=y)


def test_discrete_sites_are_summed_out_with_all_that_follows_from_them(inspect):
    found = inspect(mixture, y=Y)
    assert (found.dim, list(found.variables), found.log_lik) == (1, ["mu", "twice"], [])
    marginal = np.log(0.7 * stats.norm.pdf(Y) + 0.3 * stats.norm.pdf(Y, 1)).sum()
    assert found.log_density(np.zeros(1)) == pytest.approx(stats.norm.logpdf(0) + marginal)


def observing(fn):
    return lambda y: sample("y", fn(sample("mu", dist.Normal(0.0, 1.0))), obs=y)


def only_if_given(y=None):
    mu = sample("mu", dist.Normal(0.0, 1.0))
    if y is not None:
        sample("y", dist.Normal(mu, 1.0), obs=y)


def looked_up(data):
    sample("first", dist.Normal(sample("mu", dist.Normal(0.0, 1.0)), 1.0), obs=data["x"])
    sample("second", dist.Normal(0.0, 1.0), obs=data.get("y"))


def subsampled(y):
    mu = sample("mu", dist.Normal(0.0, 1.0))
    with plate("rows", len(y), subsample_size=2) as rows:
        sample("y", dist.Normal(mu, 1.0), obs=y[rows])


def branching():
    if sample("mu", dist.Normal(0.0, 1.0)) > 0:
        sample("extra", dist.Normal(0.0, 1.0))


def sloped(mu):
    return dist.Normal(mu * torch.tensor(Y), 1.0)


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (grouped, {"group": GROUPS["group"]}, "site 'y' observes 'y', but the data hold group"),
        (looked_up, {"x": Y}, "site 'second' observes 'y'"),
        (only_if_given, {"Y": Y}, "observes nothing: it takes 'y'"),
        (lambda: sample("y", dist.Normal(0, 1)), {"y": Y}, "samples 'y', which the data hold"),
        (grouped, {"y": Y}, "takes 'group'"),
        (observing(sloped), {"y": np.array([1, np.nan, 1, 1])}, r"nan at index \[1\]"),
        (observing(lambda mu: dist.Bernoulli(logits=mu)), {"y": np.array([1, 2])}, "2. at.*from 0"),
        (
            observing(lambda mu: dist.Categorical(logits=mu.expand(2))),
            {"y": np.array([2])},
            "from 0",
        ),
        (observing(sloped), {"y": Y[:, None]}, r"\(4, 1\).*\(4, 4\)"),
        (observing(sloped), {"y": Y[:3]}, r"\(3,\), but .* \(4,\)"),
        (subsampled, {"y": Y}, "'y' is random. Remove any subsample_size"),
        (branching, {}, "'extra' exists only for some"),
        (mixture, {"y": Y, "infer": {"enumerate": "sequential"}}, "sequential"),
        (lambda: sample("n", dist.Poisson(3.0)), {}, "'n' is a discrete parameter"),
        (lambda: sample("d", dist.Delta(torch.ones(()))), {}, "samples a Delta"),
        (lambda: grouped, {}, "samples no continuous parameter"),
        (Y, {}, "ndarray, not a Pyro model"),
        (dict, {}, "a class"),
    ],
)
def test_bad_input_is_refused(inspect, function, data, message):
    with pytest.raises(BadProgram, match=message):
        inspect(function, **data)


def test_the_functions_own_errors_pass_through(inspect):
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        inspect(grouped, group=GROUPS["group"] + 1, y=Y)


def test_what_only_looks_like_bad_input_is_accepted(inspect):
    def model(y, optional=None, pinned=None):
        mu = sample("mu", dist.Normal(0.0, 1.0), obs=pinned)
        with plate("rows", len(y)):
            sample("soft", dist.Bernoulli(logits=mu, validate_args=False), obs=y.sigmoid())
        if optional is not None:
            sample("optional", dist.Normal(mu, 1.0), obs=optional)

    assert inspect(model, y=Y, pinned=None).log_lik == ["soft"]


def test_a_zero_density_names_its_site(inspect):
    def model(y):
        sample("y", dist.Uniform(0.0, sample("top", dist.Exponential(1.0))), obs=y)

    found = inspect(model, y=np.array([0.5, 100.0]))
    assert found.log_density(np.zeros(1)) == -np.inf
    assert "'y'" in (reason := found.why_not_finite(np.zeros(1)))
    assert "100. at index [1], which is outside the support" in reason
    assert found.why_not_finite(np.array([5.0])) == ""


@pytest.mark.parametrize(
    ("method", "lengths", "args", "slack"),
    [
        ("nuts", (60, 200), {"max_tree_depth": 3}, 0),
        ("meanfield", (0, 300), {"steps": 400}, 0.1),
        pytest.param("fullrank", (0, 1000), {}, 0.05, marks=pytest.mark.slow),
    ],
)
def test_methods_follow_moving_supports_and_improper_priors(ppl, method, lengths, args, slack):
    shapes = {"top": (), "below": (2,), "mu": (), "twice": ()}
    values = fit(ppl, method, bounded, {"y": Y}, shapes, *lengths, **args)
    assert (values["below"] < values["top"][:, None]).all()
    assert has_mean(values["below"][None], 0.25, slack)
    assert has_mean(values["twice"][None, :, None] / 2, Y.mean(), slack)


@pytest.mark.parametrize(("method", "expected"), [("map", 2.0), ("mle", 2.25)])
def test_point_estimates_have_no_jacobian_of_a_moving_support(ppl, method, expected):
    def model():
        """The log joint has the slope -2 / x + (2.25 - x) / 0.25, which is zero at 2."""
        low = sample("low", dist.LogNormal(0.0, 1.0))
        sample("pin", dist.Normal(low, 0.1), obs=1.0)
        sample("y", dist.Normal(sample("x", dist.Pareto(low, 1.0)), 0.5), obs=2.25)

    values = fit(ppl, method, model, {}, {"x": ()}, 0, 1)
    assert values["x"] == pytest.approx([expected], abs=0.01)


def test_the_target_is_the_inspected_density_and_follows_new_data(ppl, inspect):
    settings = ppl.settings(shapes={"effect": (3,)})
    target = resolve_name(ppl.record.target)(read(ppl, grouped), GROUPS, settings)
    other, x = GROUPS | {"y": Y + 1}, np.array([0.3, -0.2, 0.5, 0.1])
    target.bind(other)
    found = inspect(grouped, **other)
    assert target.log_density(x) == pytest.approx(found.log_density(x))
    np.testing.assert_allclose(target.constrain(x[None])["effect"][0], found.values(x)["effect"])


@pytest.mark.parametrize("name", CONTINUOUS_MODELS)
def test_bundled_programs_can_be_inspected(ppl, name):
    _, _, data = example(name)
    program = ppl.program(name)
    found = resolve_name(ppl.record.language.inspection)(program, data, ppl.settings())
    x = np.random.default_rng(0).uniform(-1, 1, found.dim)
    expected = resolve_name(ppl.record.density)(program, data, ppl.settings())(found.values(x))
    assert found.log_density(x, jacobian=False) == pytest.approx(expected)
