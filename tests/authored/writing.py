"""Specs for users' own programs, and edits of the eight schools."""

from pathlib import Path

from pplbench.execution.executor import LocalExecutor
from pplbench.plan.plan import make_plan
from pplbench.workflows.survey import survey

SCHOOLS = Path(__file__).parents[2] / "examples/eight_schools"


def stan(program, **keys):
    return {"name": "stan", "program": program, "inference": {"backend": "stanli"}, **keys}


def custom(*entries, data="schools.json", test=None, args=None, **keys):
    model = {"class": "custom", "args": args or {}}
    if data:
        model["data"] = {"path": data} | ({"test_path": test} if test else {})
    ppls = [stan(entry) if isinstance(entry, str) else entry for entry in entries]
    return {"model": model, "ppls": ppls, "figures": {"generate_pll": False}, **keys}


def edited(name, *pairs):
    """One of the example's files, with each old text replaced by the new one after it."""
    text = (SCHOOLS / name).read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def surveyed(spec):
    """What is known of each entry's program before any sampling."""
    plan = make_plan(spec)
    survey(plan, LocalExecutor())
    [case] = plan.cases
    return [plan.data(case).surveyed(entry) for entry in case.entries]


MARGINALISED = """
data { int J; vector[J] y; vector[J] sigma; }
parameters { real mu; real<lower=0> tau; }
model {
  mu ~ normal(0, 5);
  tau ~ normal(0, 5);
  y ~ normal(mu, sqrt(square(tau) + square(sigma)));
}
generated quantities {
  vector[J] theta;
  for (j in 1:J) {
    real precision = inv_square(tau) + inv_square(sigma[j]);
    real centre = (mu / square(tau) + y[j] / square(sigma[j])) / precision;
    theta[j] = normal_rng(centre, inv_sqrt(precision));
  }
}
"""
