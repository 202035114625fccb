"""Users' own files: what the inspection tells of them, and that sampling agrees with it."""

from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy import stats

from pplbench.tables.named import read_named
from pplbench.worker import BadProgram
from pplbench_jags.formats import read_given
from pplbench_jags.gibbs import Gibbs
from pplbench_jags.plugin import pplbench_ppls
from tests.plugins.ppl_contract import example, has_mean
from tests.plugins.stan import direct

LANGUAGE = pplbench_ppls()[0].language
SCHOOLS = Path(__file__).parents[3] / "examples" / "eight_schools"
EVERYTHING = """
var L[N, 3], twice[4];  # Only some of their elements are defined.
data {
  centre <- mean(x)
  for (i in 1:N) { centred[i] <- x[i] - centre }
}
model {
  /* hidden ~ dnorm(0, 1)
     is a comment, like this: größe */
  a[1] <- 0
  for (k in 2:3) { a[k] ~ dnorm(0, 1.0E-2) }
  sd.y ~ dgamma(2, 2); precision = pow(sd.y, -2)
  L[2, 1] ~ dnorm(0, 1)
  L[3, 2] ~ dnorm(0, 1)
  twice[2] <- 2 * sd.y
  one[1] ~ dnorm(0, 1)
  type ~ dbern(0.5)
  mean ~ dnorm(0, 1) T(0,)
  of.data <- mean(centred) + 3 * centre
  impossible <- log(0 * sd.y)
  for (i in 1:N) {
    logit(p[i]) <- a[group[i]] * centred[i]
    y[i] ~ dnorm(p[i], precision)
    seen[i] ~ dpois(p[i])
    log_lik[i] <- logdensity.pois(seen[i], p[i])
  }
  for (i in 1:0) { never[i] <- sd.y }
}
"""
DATA = {
    "N": 3,
    "x": np.array([1.0, 2.0, 4.0]),
    "y": np.array([1.0, np.nan, 0.5]),
    "seen": np.array([0, 2, 1]),
    "group": np.array([1, 3, 2]),
    "unused": [[1], [2, 3]],
}
MEAN = "model {\n mu ~ dnorm(0, 1)\n for (i in 1:N) {\n  y[i] ~ dpois(exp(mu * x[g[i]]))\n }\n}"
ROWS = {"N": 2, "y": np.array([1, 2]), "x": np.array([0.5, 1.0]), "g": np.array([1, 2])}


@pytest.fixture
def settings(tmp_path):
    tools = {"jags": direct.tool_path("jags")}
    return lambda **changes: direct.settings(tmp_path, tools=tools, **changes)


@pytest.fixture
def read(tmp_path):
    def program(code, encoding="utf-8"):
        (file := tmp_path / "mine.txt").write_bytes(code.encode(encoding))
        return resolve_name(LANGUAGE.read)(file)

    return program


@pytest.fixture
def inspect(settings):
    return lambda program, data, **changes: resolve_name(LANGUAGE.inspection)(
        program, data, settings(**changes)
    )


@pytest.fixture
def sample(inspect, settings):
    def draws(program, data, count):
        shapes = {name: each.shape for name, each in inspect(program, data).variables.items()}
        with closing(Gibbs(program, settings(shapes=shapes, num_draws=count))) as method:
            method.compile(data)
            values = direct.infer(method, 1).values
        assert {name: array.shape[1:] for name, array in values.items()} == shapes
        return values

    return draws


def test_eight_schools_has_its_exact_mean(inspect, sample):
    program = resolve_name(LANGUAGE.read)(SCHOOLS / "schools.bug")
    data = read_named(SCHOOLS / "schools.json")
    found = inspect(program, data)
    declared = {name: (each.shape, each.sampled) for name, each in found.variables.items()}
    assert declared == {
        "mu": ((), True),
        "tau": ((), True),
        "z": ((8,), True),
        "theta": ((8,), False),
    }
    assert (found.dim, found.first_index, found.log_lik) == (None, 1, [])
    mu, tau = np.meshgrid(np.linspace(-20, 30, 200), np.arange(0.05, 30, 0.1))
    rows = stats.norm(mu[..., None], np.hypot(tau[..., None], data["sigma"])).pdf(data["y"])
    weights = stats.norm(0, 5).pdf(mu) * stats.norm(0, 5).pdf(tau) * rows.prod(axis=-1)
    draws = sample(program, data, 5000)
    assert has_mean(draws["mu"][None], np.average(mu, weights=weights))
    assert has_mean(draws["tau"][None], np.average(tau, weights=weights))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_variables_are_the_nodes_that_vary(inspect, read, encoding):
    found = inspect(read(EVERYTHING.replace("\n", "\r\n"), encoding), DATA)
    sampled = {name: (v.shape, v.support) for name, v in found.variables.items() if v.sampled}
    assert sampled == {
        "a": ((3,), "real"),
        "sd.y": ((), "positive"),
        "L": ((3, 3), "real"),
        "one": ((1,), "real"),
        "type": ((), "binary"),
        "mean": ((), "real"),
        "y": ((3,), "real"),
    }
    derived = {name: v.shape for name, v in found.variables.items() if not v.sampled}
    assert derived == {"precision": (), "twice": (4,), "impossible": (), "p": (3,), "log_lik": (3,)}
    assert found.log_lik == ["log_lik"]
    partly = {name: np.argwhere(mask).tolist() for name, mask in found.partly_sampled.items()}
    assert partly == {"a": [[1], [2]], "L": [[1, 0], [2, 1]], "y": [[1]]}


def test_draws_hold_data_where_observed_and_nan_where_undefined(sample, read):
    draws = sample(read(EVERYTHING), DATA, 20)
    assert (draws["y"][:, [0, 2]] == [1, 0.5]).all() and draws["y"][:, 1].std() > 0
    assert np.argwhere(np.isfinite(draws["L"][0])).tolist() == [[1, 0], [2, 1]]
    expected = draws["sd.y"][:, None] * [np.nan, 2, np.nan, np.nan]
    np.testing.assert_allclose(draws["twice"], expected, rtol=1e-5)
    expected = stats.poisson.logpmf(DATA["seen"], draws["p"])
    np.testing.assert_allclose(draws["log_lik"], expected, rtol=1e-4)
    assert set(draws["type"]) == {0, 1} and (draws["impossible"] == -np.inf).all()


def test_a_bundled_program_can_be_inspected(inspect):
    model, problem, data = example("n_schools")
    found = inspect(resolve_name("pplbench_n_schools.programs.jags"), data)
    for name, variable in model.variables(problem.train).items():
        assert found.variables[name].shape == variable.shape


@pytest.mark.parametrize(
    ("code", "changes", "message"),
    [
        (MEAN.replace("(0, 1)", "(0, 1"), {}, "syntax error on line 3"),
        ("", {}, "Nothing to compile"),
        ("/*\n*/" + MEAN.replace("dpois", "dpoiss"), {}, r"line 5.*dpoiss.*module"),
        (MEAN, {"x": None}, r"line 4.*Unknown variable x.*hold N, y\[2\], g\[2\]"),
        (MEAN, {"N": None}, "Unknown variable N"),
        (MEAN, {"x": np.ones((2, 2))}, r"Dimension mismatch.* x.*x\[2, 2\]"),
        (MEAN, {"g": np.array([0, 1])}, "out of range.* x.*counts from 1"),
        (MEAN, {"N": 3}, "out of range"),
        (MEAN, {"x": np.array([1, np.nan])}, r"x\[2\]"),
        (MEAN, {"y": np.array([1, -2])}, r"y\[2\].*outside its support"),
        (MEAN, {"y": np.array([1, 2.5])}, r"y\[2\]"),
        (MEAN, {"y": ["1", "2"]}, "'y' is no array of numbers"),
        (MEAN, {"y": [[1], [2, 3]]}, "'y' is no array of numbers"),
        (MEAN, {"y": None}, "No node is observed.*'y'"),
        (MEAN, {"y": np.full(2, np.nan)}, "No node is observed"),
        (MEAN, {"y": None, "Y": np.ones(2)}, "'y' has no data.*'Y' is unused"),
        (MEAN, {"mu": 0.5}, "no unobserved stochastic node"),
        ("data { z ~ dnorm(0, 1) }" + MEAN, {}, "draws 'z' at random"),
    ],
)
def test_bad_input_is_named(inspect, read, code, changes, message):
    data = {name: value for name, value in (ROWS | changes).items() if value is not None}
    with pytest.raises(BadProgram, match=message):
        inspect(read(code), data)


def test_a_prior_and_a_prediction_need_no_data(inspect, read):
    prior = "data { N <- 2 } model { for (i in 1:N) { x[i] ~ dnorm(0, 1) } }"
    assert inspect(read(prior), {}).variables["x"].shape == (2,)
    predicting = MEAN.replace("mu ~", "y.new ~ dpois(exp(mu))\n mu ~")
    assert inspect(read(predicting), ROWS).variables["y.new"].support == "count"


def test_the_entrys_modules_are_loaded(inspect, read):
    program = read("model { precision ~ dscaled.gamma(1, 2) }")
    assert list(inspect(program, {}, infer_args={"modules": ["glm"]}).variables) == ["precision"]
    with pytest.raises(BadProgram, match="modules"):
        inspect(program, {})


def test_a_distributions_alias_has_its_support(inspect, read):
    found = inspect(read("model { a ~ dchisq(2)\n b ~ dweibull(1, 1) }"), {})
    assert [variable.support for variable in found.variables.values()] == ["positive"] * 2


@pytest.mark.parametrize("attribute", [".Dim", "dim"])
def test_a_dumps_shape_is_read_in_either_spelling(tmp_path, attribute):
    (dump := tmp_path / "dump.R").write_text(
        f"`x` <- \nstructure(c(1,NA,2,3), {attribute} = c(2L,2L))\n"
    )
    assert read_given(dump)["x"].tolist() == [[True, True], [False, True]]
