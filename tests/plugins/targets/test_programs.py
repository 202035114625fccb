"""Each target's programs have its density, and whole runs are scored against its reference."""

import pytest

from pplbench.testing import check_program
from pplbench.worker import Unavailable
from tests.plugins.targets.exact import NAMES

pytestmark = pytest.mark.ppl

NUMPYRO = {"name": "numpyro", "inference": {"class": "nuts"}}
STANLI, CMDSTAN = (
    {"name": "stan", "inference": {"class": "nuts", "backend": backend}}
    for backend in ("stanli", "cmdstan")
)
OTHER_ARGUMENTS = [
    ("gaussian", {"dim": 1}),
    ("funnel", {"dim": 1}),
    ("rosenbrock", {"pairs": 1}),
    ("student_t", {"dim": 1, "nu": 7.5}),
    ("mixture", {"dim": 1, "separation": 2.5}),
    ("dirichlet", {"dim": 3}),
    ("linear_regression", {"n": 1, "dim": 1}),
    ("flow_circuit", {"dim": 2, "num_units": 1}),
    ("flow_circuit", {"dim": 101, "num_units": 2, "separation": 100}),
]
MIXTURE = """
data { int dim; real separation; }
parameters { vector[dim] x; }
model {
  target += log_mix(%s, normal_lpdf(x[1] | -separation / 2, 1),
                        normal_lpdf(x[1] | separation / 2, 1));
  x[2:] ~ std_normal();
}
"""


def check(name, *entries, **args):
    try:
        check_program({"model": {"class": name, "args": args}, "ppls": list(entries)})
    except Unavailable as error:
        if "pplbench setup" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("name", NAMES)
def test_programs_define_the_target(name):
    check(name, NUMPYRO, STANLI)


def test_a_circuit_whose_tree_is_uneven():
    check("flow_circuit", NUMPYRO, STANLI, dim=11, num_units=2)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "args"), OTHER_ARGUMENTS, ids=str)
def test_programs_take_other_arguments(name, args):
    check(name, NUMPYRO, STANLI, **args)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_compiled_stan_defines_the_target(name):
    check(name, CMDSTAN)


def test_a_users_program_is_held_to_the_target(tmp_path):
    for weight in (0.3, 0.7):
        (tmp_path / f"{weight}.stan").write_text(MIXTURE % weight)
    check("mixture", STANLI | {"program": str(tmp_path / "0.3.stan")})
    with pytest.raises(AssertionError, match="different"):
        check("mixture", STANLI | {"program": str(tmp_path / "0.7.stan")})


def test_a_run_on_the_funnel_scores_z_and_keeps_x(run_spec):
    run = run_spec({"model": {"class": "funnel"}, "ppls": [STANLI], "iterations": 400})
    (row,) = run.rows
    assert row["reference"]["source"] == "model" and row["same_model"]["status"] == "same"
    assert row["accuracy"]["worst"].split(" of ")[1].split("[")[0] in ("omega", "z")
    assert row["lpd"] is None
    assert {"omega", "x"} == set(run.posterior(row["label"]).data_vars)
