"""Predictive scores of users' own programs, against those of a normal mean in closed form."""

import json

import numpy as np
import pytest
from scipy.stats import norm

import pplbench
from tests.authored.writing import custom, surveyed

pytestmark = pytest.mark.ppl

rng = np.random.default_rng(0)
TRAIN, TEST = rng.normal(1, 1, 30), rng.normal(1.5, 1, 30)
MEAN = """
data { int N; vector[N] y; }
parameters { real mu; }
model { mu ~ std_normal(); y ~ normal(mu, 1); }
generated quantities {
  vector[N] log_lik;
  for (i in 1:N) log_lik[i] = normal_lpdf(y[i] | mu, 1);
}
"""
STANDARDISING = MEAN.replace("vector[N] y; }", "vector[N] raw; }").replace(
    "parameters", "transformed data { vector[N] y = (raw - mean(raw)) / sd(raw); }\nparameters"
)
LATENT_PER_ROW = """
data { int N; vector[N] y; }
parameters { real mu; vector[N] effect; }
model { mu ~ std_normal(); effect ~ normal(mu, 1); y ~ normal(effect, 1); }
generated quantities {
  vector[N] log_lik;
  for (i in 1:N) log_lik[i] = normal_lpdf(y[i] | effect[i], 1);
}
"""
SUMMING_TO_ZERO = LATENT_PER_ROW.replace("vector[N] effect", "sum_to_zero_vector[N] effect")


def _predictive(seen, new):
    return norm.logpdf(new, seen.sum() / (len(seen) + 1), np.sqrt(1 + 1 / (len(seen) + 1)))


@pytest.fixture
def files(here):
    def as_json(y):
        return json.dumps({"N": len(y), "y": y.tolist(), "raw": y.tolist()})

    here(train_json=as_json(TRAIN), test_json=as_json(TEST), short_json=as_json(TEST[:7]))
    here(mean_stan=MEAN, standardising_stan=STANDARDISING, latent_stan=LATENT_PER_ROW)
    here(coupled_stan=SUMMING_TO_ZERO)
    return here


def _row(program, **keys):
    [row] = pplbench.run(custom(program, data="train.json", **keys), "out").rows
    assert row["status"] == "ok", row["message"]
    return row


def test_scores_are_those_of_the_closed_form(files):
    row = _row("mean.stan", test="short.json")
    left_out = [_predictive(np.delete(TRAIN, i), y) for i, y in enumerate(TRAIN)]
    # The posterior mean's Monte Carlo error is 0.005, and a score's is less.
    assert row["lpd"] == pytest.approx(_predictive(TRAIN, TEST[:7]).mean(), abs=0.015)
    assert row["loo"]["lpd"] == pytest.approx(np.mean(left_out), abs=0.005)
    assert row["loo"]["lpd"] != pytest.approx(_predictive(TRAIN, TRAIN).mean(), abs=0.005)
    one_by_one = [_predictive(np.r_[TRAIN, TEST[:i]], TEST[i]) for i in range(7)]
    assert row["pll"] == pytest.approx(sum(one_by_one), abs=0.1)


@pytest.mark.parametrize(
    "program, test, reason",
    [
        ("standardising.stan", "test.json", "changes when other rows do"),
        ("standardising.stan", "short.json", "changes when other rows do"),
        ("latent.stan", "test.json", "effect belongs to one training row"),
        ("coupled.stan", "test.json", "effect belongs to one training row"),
        ("latent.stan", "short.json", "effect has shape (30,) with the training data and (7,)"),
    ],
)
def test_a_program_that_cannot_score_new_rows_is_found_out(files, program, test, reason):
    [found] = surveyed(custom(program, data="train.json", test=test))
    assert reason in found.why_no_lpd


def test_such_a_program_has_null_scores_and_the_reason(files):
    row = _row("standardising.stan", test="test.json")
    assert (row["pll"], row["lpd"]) == (None, None) and "other rows" in row["why_no_lpd"]
    assert row["loo"]["lpd"] < 0


def test_without_log_likelihoods_nothing_fails(files):
    files(bare_stan=MEAN.partition("generated")[0], named_stan=MEAN.replace("log_lik", "ll"))
    row = _row("bare.stan", test="test.json")
    assert (row["pll"], row["lpd"], row["loo"]["lpd"]) == (None, None, None)
    assert _row("named.stan")["loo"]["lpd"] is None
    assert _row("named.stan", args={"log_lik": "ll"})["loo"]["lpd"] < 0
    with pytest.raises(pplbench.InputError, match=r"model\.args\.log_lik.*no 'lik'"):
        _row("named.stan", args={"log_lik": "lik"})


def test_a_derived_quantity_may_be_constant_or_infinite(files):
    derived = "generated quantities { vector[3] state = [negative_infinity(), 0, mu]';"
    files(states_stan=MEAN.replace("generated quantities {", derived))
    row = _row("states.stan", args={"variables": ["mu", "state"]}, reference="auto")
    assert row["flags"] == [] and row["error"] < 0.01


def test_a_python_program_is_scored_on_its_observed_sites(files):
    files(
        in_numpyro_py="import numpyro, numpyro.distributions as d\n"
        "def model(y):\n"
        "    mu = numpyro.sample('mu', d.Normal())\n"
        "    numpyro.sample('y', d.Normal(mu), obs=y)\n"
        "def centring(y):\n"
        "    model(y - y.mean())\n"
    )
    entries = [{"name": "numpyro", "program": f"in_numpyro.py:{n}"} for n in ("model", "centring")]
    spec = custom(*entries, data="train.json", test="short.json", trials=2)
    right, centring = pplbench.run(spec, "out").rows
    assert right["lpd"] == pytest.approx(_predictive(TRAIN, TEST[:7]).mean(), abs=0.02)
    assert centring["lpd"] is None and "other rows" in centring["why_no_lpd"]
