import shutil
from pathlib import Path

import numpy as np
import pytest

import pplbench
from pplbench.stats.same_model import DensityCheck
from pplbench.worker.protocol import Densities


@pytest.fixture(scope="module")
def check():
    model = pplbench.get_model("robust_regression", n=400, k=3)
    data = model.generate(0).train
    return DensityCheck.of(lambda point: model.log_joint(point, data), model.variables(data), 0)


def judged(check, extra, dtype="float64"):
    density = check.log_joint + np.array([extra(point) for point in check.points])
    return check.judge(Densities(density.astype(dtype).astype(float)), dtype)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_constant_and_rounding_are_no_difference(check, dtype):
    assert judged(check, lambda point: 1234.5, dtype).status == "same"


@pytest.mark.parametrize(
    ("variable", "extra"),
    [
        ("alpha", lambda point: 1e-4 * point["alpha"] ** 2),
        ("beta", lambda point: 1e-4 * point["beta"][2]),
        ("sigma", lambda point: -np.log(point["sigma"])),
        ("nu", lambda point: -np.inf if point["nu"] < 1 else 0),
    ],
)
def test_the_variable_that_differs_is_named(check, variable, extra):
    verdict = judged(check, extra)
    assert (verdict.status, verdict.variable) == ("different", variable)


def verdicts(result):
    lines = [line.split() for line in result.out.splitlines()]
    return {
        line[0].removesuffix("-nuts"): line[1:] for line in lines if line and "-nuts" in line[0]
    }


def test_right_and_declared_programs_pass(cli, lab_spec, fresh_cache):
    result = cli("check", lab_spec("lab", "declared", "blind", twin={}, args={"n": 5000}))
    found = verdicts(result)
    assert result.status == 0 and "Programs: 2 same, 1 declared." in result.out
    assert (found["lab"][:2], found["blind"][:2]) == (["same", "density"], ["same", "moments"])


def test_wrong_programs_fail_even_where_the_data_swamp_the_prior(cli, lab_spec):
    spec = lab_spec("askew", "blind_askew", "broken", args={"n": 50_000, "exact": True})
    result = cli("check", spec)
    found = verdicts(result)
    assert result.status == 1 and max(map(len, result.out.splitlines())) <= 80
    assert found["askew"][:3] == ["different", "density", "mu"]
    assert found["blind_askew"][:3] == ["different", "moments", "mu"]
    assert found["broken"][0] == "failed"


@pytest.mark.parametrize(("factor", "verdict"), [(2, "same"), (1, "different")])
def test_the_map_back_to_the_models_variables_is_checked(cli, toy_spec, factor, verdict):
    spec = toy_spec()
    folder = Path(shutil.copytree(Path(spec["plugins"][0]).parent, "toy"))
    with (folder / "toy_program.py").open("a") as program:
        program.write(
            "def parameters(values, data): return values | {'half': values['mu'] / 2}, 0.0\n"
            f"def variables(draws, data): return {{'mu': {factor} * draws['half']}}\n"
        )
    result = cli("check", spec | {"plugins": ["toy/plugin.py"]})
    assert f"Programs: 1 {verdict}." in result.out and result.status == (verdict == "different")
