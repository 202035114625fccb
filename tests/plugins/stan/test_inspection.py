"""Users' own files on stanli, which needs no compiler."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pplbench.worker import BadProgram, Declared, Unavailable
from pplbench_stan.inspection import StanInspection
from pplbench_stan.program import read
from pplbench_stan.stanli import NUTS
from pplbench_stan.target import Target
from tests.plugins.stan import direct, everything

CODE = """
functions { int twice(int n) { return 2 * n; } }
data {
  int<lower=1> N, K;  // real<lower=0> ghost;
  matrix[N, K] X;
  vector<lower=-10>[N] y;
  array[twice(K)] int<lower=0, upper=(K > 1 ? 5 : 6)> counts;
  matrix[0, K] none;
  real odd;
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
  array[2] simplex[3] weights;
  real<lower=0.5, upper=1> p;
  real<lower=beta[1]> above;
  vector[0] nothing;
}
transformed parameters { vector[N] mu = X * beta; }
model {
  beta ~ std_normal();
  if (N > 1) { sigma ~ exponential(1); } else { sigma ~ exponential(2); }
  y ~ normal(mu, sigma);
}
generated quantities {
  array[2] real<upper=100> scales = {sigma, 2 * sigma};
  vector[N] log_lik;
  for (n in 1:N) { log_lik[n] = normal_lpdf(y[n] | mu[n], sigma); }
  int<lower=0, upper=1> heads = bernoulli_rng(p);
  int<lower=0> count = poisson_rng(1000);
  real odd_again = odd;
}
"""
DATA = {
    "N": 3,
    "K": 2,
    "X": np.arange(6.0).reshape(3, 2),
    "y": np.array([1.0, -2, 4]),
    "counts": np.array([0, 1, 2, 3]),
    "none": np.empty(0, int),
    "odd": -np.inf,
    "ghost": [[1], [2, 3]],
}
POINTS = np.random.default_rng(0).normal(size=(4, 9))


@pytest.fixture
def inspect(tmp_path):
    def make(code=CODE, data=DATA):
        (tmp_path / "mine.stan").write_text(code)
        return StanInspection(read(tmp_path / "mine.stan"), data, direct.settings(tmp_path))

    return make


def test_variables_come_from_the_program(inspect):
    inspection = inspect()
    assert inspection.variables == {
        "beta": Declared((2,), True),
        "sigma": Declared((), True, "positive"),
        "weights": Declared((2, 3), True, "simplex"),
        "p": Declared((), True, "unit"),
        "above": Declared((), True),
        "mu": Declared((3,), False),
        "scales": Declared((2,), False),
        "log_lik": Declared((3,), False),
        "heads": Declared((), False, "binary"),
        "count": Declared((), False, "count"),
        "odd_again": Declared((), False),
    }
    assert (inspection.dim, inspection.first_index, inspection.log_lik) == (9, 1, ["log_lik"])


def test_density_is_the_programs_with_or_without_the_jacobian(inspect):
    inspection = inspect()

    def misfit(jacobian):
        gaps = []
        for x in POINTS:
            at = inspection.values(x)
            prior = stats.norm.logpdf(at["beta"]).sum() - at["sigma"]
            likelihood = stats.norm(DATA["X"] @ at["beta"], at["sigma"]).logpdf(DATA["y"]).sum()
            gaps.append(inspection.log_density(x, jacobian) - prior - likelihood)
        return np.ptp(gaps)

    assert misfit(False) < 1e-10 and misfit(True) > 0.1


def test_values_follow_the_seed_and_survive_a_rejected_generated_quantity(inspect):
    inspection = inspect()
    first, again, other = (inspection.values(POINTS[0], seed) for seed in (1, 1, 2))
    assert first["count"] == again["count"] != other["count"]
    assert first["odd_again"] == -np.inf
    np.testing.assert_allclose(first["weights"].sum(axis=-1), 1)
    wide = inspection.values(inspection.unconstrain({"sigma": 90}, POINTS[0]))
    assert np.isnan(wide["scales"]).all() and (wide["mu"] == first["mu"]).all()


def test_some_parameters_are_set_and_the_others_stay(inspect):
    inspection = inspect()
    weights = [[0.2, 0.3, 0.5], [0.7, 0.2, 0.1]]
    x = inspection.unconstrain({"weights": weights}, POINTS[0])
    np.testing.assert_allclose(inspection.values(x)["weights"], weights)
    assert np.flatnonzero(x != POINTS[0]).tolist() == [3, 4, 5, 6]
    with pytest.raises(ValueError, match="sigma"):
        inspection.unconstrain({"sigma": -1}, POINTS[0])


def test_log_likelihoods_of_draws_on_other_data(inspect):
    values = [inspect().values(x) for x in POINTS[:2]]
    draws = {name: np.array([each[name] for each in values]) for name in values[0]}
    held_out = DATA | {"N": 1, "X": np.array([[1.0, 2]]), "y": np.array([3.0])}
    found = inspect(data=held_out).log_likelihoods(draws, ["log_lik"])
    expected = stats.norm(draws["beta"] @ [1, 2], draws["sigma"]).logpdf(3)
    np.testing.assert_allclose(found["log_lik"], expected[:, None])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": None}, "'y' is declared as vector<lower=-10>.N., but in the data it is missing"),
        ({"K": None}, "'K'.*missing"),
        ({"y": ["a", "b", "c"]}, "'y'.*is text"),
        ({"X": [[1, 2], [3], [4, 5]]}, "'X'.*ragged"),
        ({"X": DATA["X"].T}, "'X'.*size 3 x 2, but in the data it is of size 2 x 3"),
        ({"X": DATA["X"].ravel()}, "'X'.*of size 6"),
        ({"N": np.array([3])}, "'N'.*one number"),
        ({"counts": np.array([0, 1])}, "'counts'.*must be of size 4"),
        ({"none": np.ones((1, 2))}, "'none'.*0 x 2"),
        ({"counts": np.array([0, 1, 2.5, 3])}, r"'counts'.*2.5 at \[3\], which is not an integer"),
        ({"counts": np.array([0, 1, 2, 7])}, "counts.* is 7, but must be less"),
        ({"y": np.array([1, -20, 4])}, "y.* is -20, but must be greater"),
        ({"N": 0}, "N is 0, but must be greater"),
    ],
)
def test_a_bad_datum_is_named(inspect, change, message):
    data = {name: value for name, value in (DATA | change).items() if value is not None}
    with pytest.raises(BadProgram, match=message):
        inspect(data=data)


def test_an_empty_datum_may_be_left_out_and_all_derived_variables_may_be_empty(tmp_path):
    (tmp_path / "mine.stan").write_text(
        "data { int N; matrix[N, 2] X; } parameters { vector[2] b; }"
        "model { b ~ std_normal(); } generated quantities { vector[N] mu = X * b; }"
    )
    program, settings = read(tmp_path / "mine.stan"), direct.settings(tmp_path, backend="stanli")
    assert Target(program, {"N": 0}, settings).log_density(np.ones(2)) == -1
    with pytest.raises(BadProgram, match=r"'X'.*missing"):
        Target(program, {"N": 1}, settings)


@pytest.mark.parametrize(
    "block", ["model { b[i] ~ std_normal(); }", "generated quantities { real c = b[i]; }"]
)
def test_a_bad_index_is_reported_even_without_a_compiler(inspect, monkeypatch, block):
    monkeypatch.setenv("CXX", "absent-compiler")
    code = f"data {{ int i; }} parameters {{ vector[2] b; }} {block}"
    assert inspect(code, {"i": 2}).dim == 2
    with pytest.raises(Unavailable, match=r"index 3 out of bounds.*absent-compiler"):
        inspect(code, {"i": 3})


def test_a_syntax_error_has_the_users_file_and_line(inspect, tmp_path):
    (tmp_path / "part.stan").write_text("real f(real x) {\n  return x;\n} // The end.")
    code = (
        "functions { #include part.stan }\nparameters { real a; }\nmodel {\n  b ~ normal(0, 1);\n}"
    )
    with pytest.raises(BadProgram, match=r"(?s)'mine.stan', line 4, .* 4: +b ~.*not in scope"):
        inspect(code)
    (tmp_path / "part.stan").write_text("real f(real x) {\n  return x x;\n}")
    with pytest.raises(BadProgram, match=r"Syntax error in 'part.stan', line 2"):
        inspect(code)
    (tmp_path / "part.stan").unlink()
    with pytest.raises(BadProgram, match=r"'mine.stan', line 1: there is no file 'part.stan'"):
        inspect(code)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("2 ~ uniform(0, inv_logit(a));", "the log density is -inf"),
        ("a ~ normal(0, -1);", "Scale parameter is -1"),
        ('if (a < 9) reject("too small");', "too small"),
    ],
)
def test_the_statement_that_spoils_the_density_is_named(inspect, statement, reason):
    code = f"parameters {{ real a; }}\nmodel {{\n  a ~ std_normal();\n  {statement}\n}}"
    inspection, x = inspect(code), np.ones(1)
    assert inspection.log_density(x) == -np.inf
    assert reason in inspection.why_not_finite(x)
    assert f"'mine.stan', line 4: {statement}" in inspection.why_not_finite(x)


def test_what_is_no_program_is_refused(inspect, tmp_path):
    with pytest.raises(BadProgram, match=r"mine.stan has no parameters"):
        inspect("generated quantities { real a = 1; }")
    with pytest.raises(BadProgram, match="no Stan program"):
        read(tmp_path / "absent.stan")


def test_the_target_has_a_c_function_and_says_what_it_cannot_run(tmp_path):
    (tmp_path / "mine.stan").write_text(CODE)
    settings = direct.settings(tmp_path, backend="stanli", shapes={"nothing": (0,)})
    target = Target(read(tmp_path / "mine.stan"), DATA, settings)
    rejected = np.full(9, np.nan)
    for x in (POINTS[0], rejected):
        np.testing.assert_equal(direct.call_c(target, x), (0, *target.log_density_and_gradient(x)))
    assert target.log_density(rejected) == -np.inf
    assert target.constrain(POINTS)["nothing"].shape == (4, 0)
    with pytest.raises(Unavailable, match=r"inference.backend"):
        Target(everything, everything.DATA, replace(settings, shapes={}))


def test_stanlis_nuts_puts_each_element_in_its_place(tmp_path):
    (tmp_path / "mine.stan").write_text("""
        data { array[2] matrix[2, 3] centre; }
        parameters { array[2] matrix[2, 3] b; }
        transformed parameters { matrix[3, 2] turned = b[2]'; }
        model { for (i in 1:2) to_vector(b[i]) ~ normal(to_vector(centre[i]), 0.1); }
        generated quantities { array[2] row_vector[3] tops = b[:, 1]; }
    """)
    centre = np.arange(12.0).reshape(2, 2, 3)
    method = NUTS(read(tmp_path / "mine.stan"), direct.settings(tmp_path, backend="stanli"))
    method.compile({"centre": centre})
    draws, again, other = (direct.infer(method, seed).values for seed in (1, 1, 2))
    np.testing.assert_allclose(draws["b"].mean(axis=0), centre, atol=0.1)
    np.testing.assert_array_equal(draws["turned"], draws["b"][:, 1].swapaxes(1, 2))
    np.testing.assert_array_equal(draws["tops"], draws["b"][:, :, 0])
    assert (draws["b"] == again["b"]).all() and (draws["b"] != other["b"]).all()
