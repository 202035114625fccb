"""Through the product, in real workers."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from pplbench.worker import Unavailable
from pplbench_pymc.configure import configure

MODEL = {
    "class": "logistic_regression",
    "args": {"n": 60_000, "k": 20, "rho": 0.3, "beta_scale": 0.2},
}


@pytest.fixture(scope="module")
def run(run_spec):
    inference = {
        "class": "inference.MCMC",
        "infer_args": {"max_treedepth": 4, "early_max_treedepth": 4},
    }
    entry = {"name": "pymc3", "inference": inference, "dtype": "float32"}
    return run_spec({"model": MODEL, "iterations": 40, "trials": 2, "ppls": [entry]})


def test_an_original_entry_runs_nuts_on_the_same_model(run):
    (row,) = run.rows
    assert (row["ppl"], row["method"], row["same_model"]["status"]) == ("pymc", "nuts", "same")
    assert 2 * 40 < row["gradients"] <= 2 * 40 * 2**4


def test_one_thread_and_single_precision_are_honoured(run):
    (row,) = run.rows
    beta = run.posterior("pymc3-MCMC")["beta"].to_numpy()
    assert row["cpu_s"] < 1.1 * row["infer_s"]
    assert (beta == beta.astype("float32")).all()


def test_a_gpu_is_unavailable(ppl):
    with pytest.raises(Unavailable, match="only on the CPU"):
        configure(ppl.settings(device="cuda"))


def test_the_cache_may_have_any_name_and_the_users_flags_stay(ppl, tmp_path):
    cache = tmp_path / "my runs, é's #1"
    script = (
        "from pytensor import config; print(config.base_compiledir, config.linker, config.floatX)"
    )
    with mock.patch.dict(os.environ, PYTENSOR_FLAGS="linker=py,floatX=float32"):
        configure(ppl.settings(cache=cache))
        output = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert output == f"{cache} py float64\n"


def test_every_step_setting_is_one_that_pymc_takes(ppl):
    from inspect import signature
    from pkgutil import resolve_name

    import pymc as pm

    for method in ppl.record.methods:
        if ".steps:" in method.code:
            step = getattr(resolve_name(method.code), "step_class", pm.BinaryGibbsMetropolis)
            taken = {name for base in step.__mro__ for name in signature(base.__init__).parameters}
            assert set(method.infer_args) <= taken | {"init", "init_radius"}, method.name
