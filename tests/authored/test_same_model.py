"""Programs are held to the first entry's, by density or else by moments."""

import json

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
