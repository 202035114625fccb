"""Through the product, in real workers."""

import pytest

import pplbench

MODEL = {
    "class": "logistic_regression",
    "args": {"n": 60_000, "k": 20, "rho": 0.3, "beta_scale": 0.2},
}
SMALL = {"model": MODEL, "iterations": 40, "trials": 2}


@pytest.fixture(scope="module")
def run(run_spec, ppl):
    import jax

    # Workers that were forked from a process in which JAX has computed would hang.
    jax.numpy.ones(3).sum().block_until_ready()
    inference = {"class": "inference.MCMC", "infer_args": {"max_tree_depth": 4}}
    entry = {"name": "numpyro", "inference": inference, "dtype": "float32"}
    return run_spec(SMALL | {"ppls": [entry], "timeout": 900})


def test_an_original_entry_runs_nuts_on_the_same_model(run):
    (row,) = run.rows
    assert (row["method"], row["same_model"]["status"]) == ("nuts", "same")
    assert 2 * 40 < row["gradients"] < 2 * 40 * 2**4


def test_one_thread_is_one_thread(run):
    (row,) = run.rows
    assert row["cpu_s"] < 1.1 * row["infer_s"]


def test_single_precision_is_honoured(run):
    beta = run.posterior("numpyro-MCMC")["beta"].to_numpy()
    assert (beta == beta.astype("float32")).all()


def test_a_missing_device_is_unavailable(tmp_path):
    entry = {"name": "numpyro", "inference": {"class": "nuts"}, "device": "cuda:99"}
    (row,) = pplbench.run(SMALL | {"ppls": [entry]}, out=tmp_path).rows
    assert row["status"] == "unavailable"
    assert "cuda:99" in row["message"]
