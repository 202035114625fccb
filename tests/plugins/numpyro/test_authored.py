"""Users' own model functions: what the inspection says of them, and that every method runs them."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import deterministic, factor, handlers, plate, sample
from numpyro.contrib.control_flow import scan
from numpyro.infer.reparam import LocScaleReparam
from scipy import stats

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


@handlers.reparam(config={"effect": LocScaleReparam(0)})
def grouped(group, y=None):
    tau = sample("tau", dist.HalfNormal(2.0))
    with plate("groups", len(np.unique(group))):
        effect = sample("effect", dist.Normal(0.0, tau))
    with plate("rows", len(group)):
        sample("y", dist.Normal(effect[group]), obs=y)


def bounded(y):
    """Below has the mean 1/4, and mu is normal with the mean sum(y) / (n + 1)."""
    top = sample("top", dist.Uniform(0.0, 1.0))
    sample("below", dist.Uniform(0.0, top).expand([2]).to_event())
    mu = sample("mu", dist.Normal())
    with plate("rows", len(y), subsample_size=2) as rows:
        sample("y", dist.Normal(mu), obs=y[rows])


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


def test_data_serve_as_numpy_and_as_jax_arrays(inspect):
    class Series:
        def __call__(self, group, y, first):
            group -= first
            assert isinstance(group.max(), np.integer)
            level = sample("level", dist.Normal().expand([int(group.max()) + 1]))

            def step(last, t):
                return sample("y", dist.Normal(last + level[group[t]]), obs=y[t]), None

            scan(step, y.at[0].set(0.0)[0], jnp.arange(len(y)))

    found = inspect(partial(Series(), first=1), group=GROUPS["group"] + 1, y=Y)
    level = np.array([0.2, -0.3, 1.0])
    expected = stats.norm.logpdf(Y, np.append(0, Y[:-1]) + level[GROUPS["group"]])
    np.testing.assert_allclose(
        found.log_likelihoods({"level": level[None]}, ["y"])["y"][0], expected
    )
    prior = stats.norm.logpdf(level).sum()
    assert found.log_density(level) == pytest.approx(prior + expected.sum())


def test_constrained_parameters_map_both_ways(inspect):
    def model():
        sample("weights", dist.Dirichlet(np.ones(3)))
        sample("factor", dist.LKJCholesky(3))
        top = sample("top", dist.ImproperUniform(dist.constraints.positive, (), ()))
        sample("below", dist.Uniform(0.0, top))
        sample("cuts", dist.TransformedDistribution(
            dist.Normal().expand([2]), dist.transforms.OrderedTransform()))  # fmt: skip
        factor("soft", -top)

    found = inspect(model)
    assert (found.dim, list(found.log_lik)) == (9, [])
    supports = [each.support for each in found.variables.values()]
    assert supports == ["simplex", "real", "positive", "real", "real"]
    x = np.random.default_rng(0).normal(size=9)
    np.testing.assert_allclose(found.unconstrain(found.values(x), np.zeros(9)), x)
    moved = found.values(found.unconstrain({"top": 50.0, "below": 40.0}, x))
    assert (moved["top"], moved["below"]) == pytest.approx((50, 40))
    np.testing.assert_allclose(moved["weights"], found.values(x)["weights"])


def test_only_real_observations_are_scored(inspect):
    def model(data):
        mu = sample("mu", dist.Normal())
        sample("joined", dist.Normal(mu).expand([4]).to_event(), obs=data["y"])
        with plate("rows", 2):
            sample("rows_y", dist.Normal(mu).expand([2]).to_event(), obs=data["y"].reshape(2, 2))
        with handlers.mask(mask=~np.isnan(data["gappy"])):
            sample("gappy", dist.Normal(mu), obs=data["gappy"])
        sample("pull", dist.Normal(), obs=mu)
        factor("push", mu)
        deterministic("noise", jax.random.normal(numpyro.prng_key()))

    found = inspect(model, y=Y, gappy=np.array([1.0, np.nan, 2.0]))
    assert (list(found.variables), found.log_lik) == (["mu"], ["joined", "rows_y", "gappy"])
    scores = found.log_likelihoods({"mu": np.array([0.4])}, found.log_lik)
    each = stats.norm.logpdf(Y, 0.4)
    np.testing.assert_allclose(scores["joined"], [each])
    np.testing.assert_allclose(scores["rows_y"], [each.reshape(2, 2).sum(1)])
    np.testing.assert_allclose(scores["gappy"], [stats.norm.logpdf([1, 2], 0.4)])


def test_scaled_observations_count_in_the_density_and_get_no_score(inspect):
    def model(y):
        mu = sample("mu", dist.Normal())
        sample("plain", dist.Normal(mu), obs=y)
        with handlers.scale(scale=3.0):
            sample("y", dist.Normal(mu), obs=y)

    found = inspect(model, y=Y)
    expected = stats.norm.logpdf(0) + 4 * stats.norm.logpdf(Y).sum()
    assert (found.log_density(np.zeros(1)), found.log_lik) == (pytest.approx(expected), [])
    with pytest.raises(BadProgram, match="is scaled"):
        found.log_likelihoods({"mu": np.zeros(1)}, ["y"])


def mixture(y, infer=None):
    mu = sample("mu", dist.Normal())
    deterministic("twice", 2 * mu)
    with plate("rows", len(y)):
        z = sample("z", dist.Bernoulli(0.3), infer=infer)
        sample("y", dist.Normal(deterministic("mean", mu + z)), obs=y)


def test_discrete_parameters_have_no_flat_space(inspect):
    found = inspect(mixture, y=Y)
    assert (found.dim, found.variables["z"].support) == (None, "binary")


@pytest.mark.slow
def test_discrete_parameters_go_to_gibbs(ppl, inspect):
    found = inspect(mixture, y=Y)
    method = ppl.record.language.discrete_method
    values = trial(ppl.compile(method, read(ppl, mixture), {"y": Y}, 10, 10), {}, 0)["values"]
    np.testing.assert_allclose(values["mean"], values["mu"][:, None] + values["z"])
    scores = found.log_likelihoods(values, ["y"])["y"]
    np.testing.assert_allclose(scores, stats.norm.logpdf(Y, values["mean"]))


def test_enumerated_sites_are_summed_out_or_ask_for_funsor(inspect):
    model = partial(mixture, infer={"enumerate": "parallel"})
    if not find_spec("funsor"):
        with pytest.raises(BadProgram, match="pip install funsor"):
            inspect(model, y=Y)
        return
    found = inspect(model, y=Y)
    assert (found.dim, list(found.variables), found.log_lik) == (1, ["mu", "twice"], [])
    marginal = np.log(0.7 * stats.norm.pdf(Y) + 0.3 * stats.norm.pdf(Y, 1)).sum()
    assert found.log_density(np.zeros(1)) == pytest.approx(stats.norm.logpdf(0) + marginal)


def observing(fn):
    return lambda y: sample("y", fn(sample("mu", dist.Normal())), obs=y)


def only_if_given(y=None):
    mu = sample("mu", dist.Normal())
    if y is not None:
        sample("y", dist.Normal(mu), obs=y)


def looked_up(data):
    sample("first", dist.Normal(sample("mu", dist.Normal())), obs=data["x"])
    sample("second", dist.Normal(), obs=data.get("y"))


def correlated(group, y):
    w = sample("w", dist.MultivariateNormal(scale_tril=sample("L", dist.LKJCholesky(3))))
    sample("y", dist.Normal(w[group]), obs=y)


def taken(group, y):
    sample("y", dist.Normal(jnp.take(sample("w", dist.Normal().expand([3])), group)), obs=y)


def summed(group, y):
    totals = jax.ops.segment_sum(sample("w", dist.Normal().expand([4])), group, 3)
    sample("y", dist.Normal(totals.sum()), obs=y)


FROM_ONE = GROUPS | {"group": GROUPS["group"] + 1}


@pytest.mark.parametrize(
    ("function", "data", "message"),
    [
        (grouped, {"group": GROUPS["group"]}, "site 'y' observes 'y', but the data hold group"),
        (looked_up, {"x": Y}, "site 'second' observes 'y'"),
        (only_if_given, {"Y": Y}, "observes nothing: it takes 'y'"),
        (lambda: sample("y", dist.Normal()), {"y": Y}, "samples 'y', which the data hold"),
        (grouped, {"y": Y}, "takes 'group'"),
        (grouped, FROM_ONE, r"test_authored.py, line \d+, .*effect\[group\].*index 3 .* size 3"),
        (grouped, GROUPS | {"group": np.array([0, 1, 1, -5])}, "index -5 "),
        (correlated, FROM_ONE, r"w\[group\].*index 3 "),
        (taken, FROM_ONE, "In jnp.take: the index 3 "),
        (summed, FROM_ONE, "segment_sum.*index 3 .* size 3"),
        (observing(dist.Normal), {"y": np.array([1, np.nan])}, r"nan at index \[1\]"),
        (observing(lambda mu: dist.Bernoulli(logits=mu)), {"y": np.array([1, 2])}, "2 at.*from 0"),
        (observing(lambda mu: dist.Normal(mu * Y)), {"y": Y[:, None]}, r"\(4, 1\).*\(4, 4\)"),
        (observing(lambda mu: dist.Normal(mu * Y)), {"y": Y[:3]}, r"\(3,\), but .* \(4,\)"),
        (lambda: sample("n", dist.Poisson(3.0)), {}, "'n' is a discrete parameter"),
        (lambda: sample("d", dist.Delta(1.0)), {}, "samples a Delta"),
        (lambda: grouped, {}, "samples no parameter"),
        (Y, {}, "ndarray, not a NumPyro model"),
        (dict, {}, "a class"),
    ],
)
@pytest.mark.filterwarnings("ignore:Out-of-support")
def test_bad_input_is_refused(inspect, function, data, message):
    with pytest.raises(BadProgram, match=message):
        inspect(function, **data)


def test_what_only_looks_like_bad_input_is_accepted(inspect):
    def model(y, optional=None, pinned=None):
        w = sample("w", dist.Normal().expand([3]), obs=pinned)
        padded = w.at[np.array([0, 3])].get(mode="fill", fill_value=0.0)
        curve = jnp.interp(np.array([-9.0, 9.0]), np.arange(3.0), w)
        curve += jnp.outer(w, w)[jnp.tril_indices(3)].sum() + jnp.take(w, 7, mode="clip")
        sample("y", dist.Normal(padded.sum() + curve.sum()), obs=y)
        sample("soft", dist.Bernoulli(logits=w[0], validate_args=False), obs=0.5)
        if optional is not None:
            sample("optional", dist.Normal(w[0]), obs=optional)

    assert inspect(model, y=Y, pinned=None).log_lik == ["y", "soft"]


def test_a_zero_density_names_its_site(inspect):
    def model(y):
        sample("y", dist.Uniform(0.0, sample("top", dist.Exponential()), validate_args=True), obs=y)

    found = inspect(model, y=np.array([0.5, 100.0]))
    assert found.log_density(np.zeros(1)) == -np.inf
    assert "'y'" in (reason := found.why_not_finite(np.zeros(1)))
    assert "100. at index [1], which is outside the support" in reason
    assert found.why_not_finite(np.array([5.0])) == ""


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.mark.parametrize(
    "method", ["nuts", *slow("meanfield", "fullrank", "blackjax_nuts", "mclmc", "pathfinder")]
)
def test_methods_follow_moving_supports_and_use_all_rows(ppl, method):
    inference = ppl.compile(method, read(ppl, bounded), {"y": Y})
    inference.settings = replace(inference.settings, shapes={"top": (), "below": (2,), "mu": ()})
    values = trial(inference, {}, 0)["values"]
    slack = {"meanfield": 0.04, "fullrank": 0.04, "mclmc": 0.01, "pathfinder": 0.2}.get(method, 0)
    assert (values["below"] < values["top"][:, None]).all()
    assert has_mean(values["below"][None], 0.25, slack)
    assert has_mean(values["mu"][None, :, None], Y.sum() / 5, slack)


def test_the_target_is_the_inspected_density_and_follows_new_data(ppl, inspect):
    target = resolve_name(ppl.record.target)(read(ppl, grouped), GROUPS, ppl.settings())
    other, x = GROUPS | {"y": Y + 1}, np.array([0.3, -0.2, 0.5, 0.1])
    target.bind(other)
    found = inspect(grouped, **other)
    assert target.log_density(x) == pytest.approx(found.log_density(x))
    np.testing.assert_allclose(target.constrain(x[None])["effect"][0], found.values(x)["effect"])


@pytest.mark.parametrize("name", [CONTINUOUS_MODELS[0], *slow(*CONTINUOUS_MODELS[1:])])
def test_bundled_programs_can_be_inspected(ppl, name):
    _, _, data = example(name)
    program = ppl.program(name)
    found = resolve_name(ppl.record.language.inspection)(program, data, ppl.settings())
    x = np.random.default_rng(0).uniform(-1, 1, found.dim)
    expected = resolve_name(ppl.record.density)(program, data, ppl.settings())(found.values(x))
    assert found.log_density(x, jacobian=False) == pytest.approx(expected)
