"""Programs are held to the first entry's, by density or else by moments."""

import json

import numpy as np
import pytest

import pplbench
from tests.authored.writing import MARGINALISED, custom, edited, stan, surveyed

pytestmark = pytest.mark.ppl

LOG_TAU = (
    *("real<lower=0> tau;", "real log_tau;"),
    *("vector[J] theta =", "real tau = exp(log_tau);\n  vector[J] theta ="),
)


def _verdicts(*entries, **keys):
    found = surveyed(custom(*entries, **keys))[1:]
    return [(each.same_model.status, each.same_model.variable) for each in found]


def test_a_reparameterisation_is_the_same_model_only_with_its_jacobian(here):
    jacobian = ("z ~ std_normal();", "z ~ std_normal();\n  target += log_tau;")
    here(right_stan=edited("noncentred.stan", *LOG_TAU, *jacobian))
    here(wrong_stan=edited("noncentred.stan", *LOG_TAU))
    assert _verdicts("centred.stan", "noncentred.stan", "right.stan", "wrong.stan") == [
        ("same", None),
        ("same", None),
        ("different", "tau"),
    ]


def test_the_variable_that_differs_is_named(here):
    here(
        mu_stan=edited("centred.stan", "mu ~ normal(0, 5)", "mu ~ normal(0, 6)"),
        tau_stan=edited("centred.stan", "tau ~ normal(0, 5)", "tau ~ normal(0, 4)"),
        bound_stan=edited("centred.stan", "real mu;", "real<lower=0> mu;"),
        derived_stan=edited("noncentred.stan", "mu + tau * z", "mu + 1.1 * tau * z"),
    )
    found = _verdicts("noncentred.stan", "mu.stan", "tau.stan", "bound.stan", "derived.stan")
    assert found[:3] == [("different", "mu"), ("different", "tau"), ("different", "mu")]
    assert found[3][0] == "different"


def test_programs_that_meet_only_in_a_derived_variable_are_compared_there(here):
    renamed = ("[J] z;", "[J] eta;", "* z", "* eta")
    here(
        right_stan=edited("noncentred.stan", *renamed, "z ~ std_normal()", "eta ~ std_normal()"),
        wrong_stan=edited("noncentred.stan", *renamed, "z ~ std_normal()", "eta ~ normal(0, 2)"),
    )
    found = _verdicts("noncentred.stan", "right.stan", "wrong.stan")
    assert [status for status, _ in found] == ["same", "different"]


SALARIES = """
data { int N; vector[N] y; vector[N] year; }
parameters { real mu; real slope; real<lower=0> sigma; }
model {
  mu ~ normal(0, 1e8); slope ~ normal(0, 1e5); sigma ~ normal(0, 1e6);
  y ~ normal(mu + slope * year, sigma);
}
"""


def test_priors_are_compared_at_the_scale_of_the_data(here):
    year = np.arange(1980, 2020)
    y = np.random.default_rng(0).normal(300_000 + 9000 * (year - 2000), 50_000)
    here(d_json=json.dumps({"N": 40, "y": y.tolist(), "year": year.tolist()}), a_stan=SALARIES)
    edits = {
        "right": ("y ~ normal(mu + slope * year, sigma)", "y - mu ~ normal(slope * year, sigma)"),
        "mu": ("1e8", "1e7"),
        "sigma": ("1e6", "1e5"),
        "bound": ("real slope", "real<upper=1000> slope"),
    }
    here(**{f"{name}_stan": SALARIES.replace(*edit) for name, edit in edits.items()})
    assert _verdicts("a.stan", *(f"{name}.stan" for name in edits), data="d.json") == [
        ("same", None),
        ("different", "mu"),
        ("different", "sigma"),
        ("different", "slope"),
    ]


def test_a_port_that_rounds_probabilities_far_from_the_posterior_is_not_accused(here):
    rng = np.random.default_rng(0)
    income = rng.normal(50_000, 15_000, 200)
    y = (rng.logistic(size=200) < (income - 50_000) / 15_000).astype(int)
    code = """
    data { vector[200] income; array[200] int y; }
    parameters { real a; real b; }
    model { a ~ normal(0, 5); b ~ normal(0, 1); y ~ bernoulli_logit(a + b * income); }
    """
    port = code.replace("_logit(a + b * income)", "(inv_logit(a + b * income))")
    here(d_json=json.dumps({"income": income.tolist(), "y": y.tolist()}), a_stan=code)
    here(port_stan=port, wrong_stan=port.replace("(0, 5)", "(0, 2)"))
    right, wrong = _verdicts("a.stan", "port.stan", "wrong.stan", data="d.json")
    assert right[0] != "different" and wrong == ("different", "a")


def test_a_parameter_under_another_name_does_not_pass_unseen(cli, here):
    code = """
    parameters { real mu; simplex[3] p; }
    model { mu ~ std_normal(); p ~ dirichlet(rep_vector(2, 3)); }
    """
    renamed = code.replace(" p;", " probs;").replace("p ~", "probs ~")
    here(a_stan=code, b_stan=renamed.replace("(2, ", "(200, "))
    said = " ".join(cli("check", custom("a.stan", "b.stan", data=None)).out.split())
    assert "Programs: 1 same, 1 not checked." in said and '"probs":' in said
    port = stan("b.stan", rename={"probs": "p"})
    assert _verdicts("a.stan", port, data=None) == [("different", "p")]


def test_a_port_may_have_its_own_names_and_data(here):
    here(port_stan=edited("centred.stan", "tau", "spread", "sigma", "se"))
    data = json.loads(edited("schools.json", "sigma", "se"))
    here(port_json=json.dumps(data), other_json=json.dumps(data | {"y": data["y"][::-1]}))
    port = stan("port.stan", data="port.json", rename={"spread": "tau"})
    other = port | {"data": "other.json", "legend": {"name": "other"}}
    assert _verdicts("centred.stan", port, other) == [("same", None), ("different", "theta")]
    run = pplbench.run(custom("centred.stan", port, iterations=200), "out")
    assert set(run.posterior("stan-nuts-port")) == {"mu", "tau", "theta"}


def test_a_marginalised_program_is_compared_by_moments(cli, here):
    here(marginal_stan=MARGINALISED)
    here(wrong_stan=MARGINALISED.replace("inv_sqrt(precision)", "2 * inv_sqrt(precision)"))
    spec = custom("noncentred.stan", "marginal.stan", args={"variables": ["mu", "tau", "theta"]})
    assert _verdicts(*spec["ppls"], args=spec["model"]["args"]) == [("not_checked", None)]
    spec["ppls"].append(stan("wrong.stan"))
    ended = cli("check", spec)
    said = " ".join(ended.out.split())
    assert "Programs: 2 same, 1 different." in said and ended.status == 1
    assert "smallest shift" in said


@pytest.mark.parametrize(
    "edit, words",
    [
        (("mu", "m", "tau", "t", "theta", "th"), ["share no variable", "samples m, t, th"]),
        (
            ("real mu;", "vector[J] mu;"),
            ["ppls[1].program", "mu has shape (8,) in other.stan, but () in centred.stan"],
        ),
    ],
)
def test_programs_that_cannot_be_compared_are_refused_before_sampling(here, edit, words):
    here(other_stan=edited("centred.stan", *edit))
    with pytest.raises(pplbench.InputError) as error:
        pplbench.run(custom("centred.stan", "other.stan"), "out")
    assert all(word in str(error.value) for word in words), error.value


def test_a_program_replaces_that_of_a_bundled_model(here):
    code = """
    data { int n; int k; matrix[n, k] X; array[n] int Y; real alpha_scale, beta_scale, beta_loc; }
    parameters { real alpha; vector[k] beta; }
    model {
      alpha ~ normal(0, alpha_scale);
      beta ~ normal(beta_loc, beta_scale);
      Y ~ bernoulli_logit(alpha + X * beta);
    }
    """
    here(mine_stan=code, wrong_stan=code.replace("(0, alpha_scale)", "(0, 0.1)"))
    model = {"class": "logistic_regression", "args": {"n": 100, "k": 2}}
    spec = custom("mine.stan", "wrong.stan", iterations=400) | {"model": model}
    mine, wrong = pplbench.run(spec, "out").rows
    assert (mine["program"], mine["same_model"]["status"]) == ("mine.stan", "same")
    assert mine["lpd"] < 0 and "different_model" not in mine["flags"]
    assert wrong["same_model"]["variable"] == "alpha" and "different_model" in wrong["flags"]
