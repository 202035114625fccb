"""The manual's first spec, as it is written: eight schools in four languages."""

import json
import shutil
from pathlib import Path

import pytest

import pplbench
from pplbench.plan.plan import make_plan
from pplbench.workflows.check import check
from tests.authored.writing import MARGINALISED, SCHOOLS, edited

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

SPEC = json.loads((SCHOOLS / "spec.json").read_text())
IN_PYRO = """
import pyro
import pyro.distributions as dist

def model(J, sigma, y):
    mu = pyro.sample("mu", dist.Normal(0.0, 5.0))
    tau = pyro.sample("tau", dist.HalfNormal(5.0))
    with pyro.plate("school", J):
        theta = pyro.sample("theta", dist.Normal(mu, tau))
        pyro.sample("y", dist.Normal(theta, sigma), obs=y)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SCHOOLS, tmp_path / "schools"))


def _checked(spec):
    [(_, verdicts)] = check(make_plan(spec), lambda entry: None)
    for label, verdict in verdicts.items():
        print(label, verdict)
        if verdict.status == "unavailable":
            pytest.skip(verdict.message)
    return list(verdicts.values())


def test_the_manual_shows_this_spec():
    page = (SCHOOLS.parents[1] / "docs/your-model.md").read_text()
    assert json.loads(page.split("```json")[1].partition("```")[0]) == SPEC


def test_all_are_the_same_model(folder):
    Path("marginal.stan").write_text(MARGINALISED)
    Path("in_pyro.py").write_text(IN_PYRO)
    more = [
        {"name": "stan", "program": "marginal.stan", "inference": {"backend": "stanli"}},
        {"name": "pyro", "program": "in_pyro.py:model"},
    ]
    verdicts = _checked(SPEC | {"ppls": [*SPEC["ppls"], *more]})
    assert {verdict.status for verdict in verdicts} == {"same"}
    assert [verdict.by for verdict in verdicts[1:]] == [
        *["density"] * 3,
        *["moments"] * 2,
        "density",
    ]


def test_a_wrong_prior_scale_is_caught_in_each_language(folder):
    Path("centred.stan").write_text(edited("centred.stan", "mu ~ normal(0, 5", "mu ~ normal(0, 10"))
    Path("schools.bug").write_text(edited("schools.bug", "dnorm(0, 1 / 5^2)\n", "dnorm(0, 0.01)\n"))
    python = edited("schools.py", '"mu", 0, 5', '"mu", 0, 10', "Normal(0, 5)", "Normal(0, 10)")
    Path("schools.py").write_text(python)
    Path("in_pyro.py").write_text(IN_PYRO.replace("0.0, 5.0", "0.0, 10.0"))
    pyro = {"name": "pyro", "program": "in_pyro.py:model"}
    verdicts = _checked(SPEC | {"ppls": [*SPEC["ppls"], pyro]})
    assert [(each.status, each.variable) for each in verdicts[1:]] == [("different", "mu")] * 5


def test_the_run_reports_the_centred_programs_divergences(folder):
    rows = {row["label"]: row for row in pplbench.run("spec.json", "out").rows}
    for label, row in rows.items():
        print(label, {key: row[key] for key in ("flags", "divergences", "error", "rank", "loo")})
        if row["status"] == "unavailable":
            pytest.skip(row["message"])
        assert (row["status"], row["reference"]["source"]) == ("ok", "auto")
        assert "different_model" not in row["flags"]
    assert list(rows) == [
        "stan-nuts-noncentred",
        "stan-nuts-centred",
        "pymc-nuts-schools-build",
        "numpyro-mclmc-schools-model",
        "jags-gibbs-schools",
    ]
    centred, noncentred = rows["stan-nuts-centred"], rows["stan-nuts-noncentred"]
    assert "divergences" in centred["flags"]
    assert centred["divergences"] > 10 + noncentred["divergences"]
    for label in ("pymc-nuts-schools-build", "numpyro-mclmc-schools-model"):
        assert rows[label]["loo"]["lpd"] == pytest.approx(noncentred["loo"]["lpd"], abs=0.03)
