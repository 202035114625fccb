"""What fixes a target, what is scored, and which arguments are refused."""

import subprocess
import sys

import numpy as np
import pytest

import pplbench
from tests.plugins.targets.exact import NAMES, Case

# Published figures depend on these, so a change needs a new version of each suite that has them.
SEEDED = {
    "correlated_gaussian": -317.7810073053,
    "linear_regression": -9726807.430293,
    "flow_circuit": -41.46530208181,
}


@pytest.mark.parametrize("name", NAMES)
def test_the_specs_seed_changes_nothing(name):
    first, second = (pplbench.get_model(name).generate(seed) for seed in (1, 2))
    assert first.train.identical(second.train)
    assert not first.has_test and not first.truth


@pytest.mark.parametrize("name", SEEDED)
def test_the_seed_argument_fixes_the_target(name):
    def fingerprint(case):
        shapes = {key: variable.shape for key, variable in case.variables.items()}
        return case.log_joint({key: np.ones(shape) for key, shape in shapes.items()})

    assert fingerprint(Case(name)) == pytest.approx(SEEDED[name], rel=1e-9)
    assert fingerprint(Case(name, seed=1)) != pytest.approx(SEEDED[name])


def test_the_regressions_columns_are_unequal_and_correlated():
    x = Case("linear_regression").problem.train["X"].values
    assert x.std(axis=0).max() > 500 * x.std(axis=0).min()
    assert np.diag(np.corrcoef(x.T), 1).min() > 0.9


def test_the_funnel_is_scored_on_omega_and_z():
    case = Case("funnel")
    assert list(case.variables) == ["omega", "x"]
    assert list(case.model.reference(case.problem).mean) == ["omega", "z"]
    runaway = case.as_chain({"omega": np.float32([-1e5]), "x": np.ones((1, 10), np.float32)})
    assert np.isfinite(case.model.identified(runaway, case.problem)["z"]).all()


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("student_t", {"nu": 4}, "no fourth moment.*more than 4"),
        ("dirichlet", {"dim": 2}, "dim"),
        ("correlated_gaussian", {"condition": 0.5}, "condition"),
        ("banana", {"dim": 3}, "dim"),
        ("gaussian", {"dim": 10**13}, "memory"),
        ("correlated_gaussian", {"dim": 10**7}, "memory"),
        ("linear_regression", {"n": 10**13}, "memory"),
        ("flow_circuit", {"num_units": 10**5}, "memory"),
    ],
)
def test_bad_arguments_are_refused(name, args, message):
    with pytest.raises(pplbench.InputError, match=message):
        Case(name, **args)


def test_the_models_import_no_ppl():
    script = (
        "import sys, pplbench\n"
        f"for name in {NAMES}:\n"
        "    model = pplbench.get_model(name)\n"
        "    model.reference(model.generate(0))\n"
        "assert not {'torch', 'jax', 'numpyro', 'stanli'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
