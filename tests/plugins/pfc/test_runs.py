"""The model through pplbench itself."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from scipy import stats

from pplbench import InputError, get_model
from pplbench.worker import Unavailable
from pplbench_pfc import load_circuit
from pplbench_pfc.benchmark.blueprint import trees_of

CONFIGS = sorted((Path(__file__).parents[3] / "configs" / "pfc").glob("*.json"))
TRUTH = stats.multivariate_normal([1000, -3, 0], [[400, 1.6, 0], [1.6, 0.01, 0], [0, 0, 1]])
TINY = {"num_units": 2, "num_replicas": 2, "num_bins": 3, "bound": 3}


def entry(ppl, method, **infer_args):
    return {"name": ppl, "inference": {"class": method, "infer_args": infer_args}}


@pytest.fixture(scope="module")
def own_table(tmp_path_factory):
    """Five columns, so that trees have an inner layer, with a tenth of the cells empty."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "own.csv"
    x = rng.standard_t(3, (24, 5))
    pd.DataFrame(np.where(rng.random(x.shape) < 0.1, np.nan, x)).add_prefix("x").to_csv(
        path, index=False
    )
    return str(path)


@pytest.fixture(scope="module")
def trained(run_spec, tmp_path_factory):
    x, path = TRUTH.rvs(2000, random_state=0), tmp_path_factory.mktemp("data") / "own.csv"
    x[::7, 0] = np.nan
    pd.DataFrame(x, columns=["a", "b", "c"]).to_csv(path, index=False)
    args = {"num_units": 4, "num_replicas": 2, "num_bins": 8, "bound": 8}
    model = {"class": "pfc", "args": args, "data": {"path": str(path)}}
    return run_spec({"model": model, "trials": 2, "ppls": [entry("pyro", "mle", epochs=10)]})


def test_a_point_estimate_is_scored_in_the_tables_own_units(trained):
    (row,), test = trained.rows, trained.problem().test["X"].values
    with torch.no_grad():
        lpds = [load_circuit(trained.folder, "pyro-mle", t).log_prob(test).mean() for t in (0, 1)]
    assert row["lpd"] == pytest.approx(np.mean(lpds))
    assert row["lpd_sd"] == pytest.approx(np.std(lpds, ddof=1)) and row["lpd_sd"] > 0
    marginal = TRUTH.marginal([1, 2]).logpdf(test[:, 1:])
    exact = np.where(np.isnan(test[:, 0]), marginal, TRUTH.logpdf(np.nan_to_num(test))).mean()
    assert exact - 0.25 < row["lpd"] < exact + 0.02
    assert (row["kind"], row["ess_bulk"]["min"], row["flags"]) == ("point", None, [])
    assert row["same_model"]["status"] == "same"
    with pytest.raises(InputError, match="trials 0 to 1"):
        load_circuit(trained.folder, "pyro-mle", 2)


def test_the_figures_are_in_those_units_too(trained):
    figures = trained.figures("pyro-mle")
    (curve,) = figures["learning_curve"].layers
    assert len(curve.y) == 10 and (curve.low < curve.high).all()
    assert curve.y[-1] == pytest.approx(trained.rows[0]["metrics"]["validation_lpd"])
    for layer in figures["samples"].layers:
        assert layer.values.mean(0) == pytest.approx(TRUTH.mean, rel=0.01, abs=0.25)


def test_image_figures_keep_the_bottom_half(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(80, 4, 4))
    np.savez(tmp_path / "own.npz", images=pixels)
    model = get_model("pfc", dataset="mnist", structure="poon_domingos", delta=[2], **TINY)
    problem = model.load({"path": tmp_path / "own.npz"}, 0)
    data, hidden, *completed = (
        layer.values for layer in evaluate_at_zero(model, problem)["completion"].layers
    )
    assert np.ptp(hidden[:, :2]) == 0
    for images in completed:
        assert images[:, 2:] == pytest.approx(data[:, 2:]) and np.ptp(images[:, :2]) > 0


def test_helix_figures_condition_on_the_curve():
    model = get_model("pfc", dataset="helix", n=40, **TINY)
    curve, draws = evaluate_at_zero(model, model.generate(0))["conditional_samples"].layers
    assert np.array_equal(draws.values[:, :2], curve.values[:, :2])
    assert not np.isclose(draws.values[:, 2], curve.values[:, 2]).any()


def evaluate_at_zero(model, problem):
    zeros = {
        name: (("chain", "draw", *variable.dims), np.zeros((1, 1, *variable.shape)))
        for name, variable in model.variables(problem.train).items()
    }
    return model.evaluate(xr.Dataset(zeros), problem, [{}]).figures


def test_diagnostics_ignore_a_relabelling_of_the_units():
    model = get_model("pfc", n=40, num_vars=2, **TINY)
    problem = model.generate(0)
    truth = problem.truth
    swapped = truth.isel(unit=[1, 0], pair=[3, 2, 1, 0])
    broken = truth.isel(unit=[1, 0])
    draws = xr.concat([truth, swapped, broken], "chain").expand_dims("draw")
    logs = model.identified(draws, problem)["log_density"].values
    assert logs[1] == pytest.approx(logs[0]) and logs[2] != pytest.approx(logs[0])


@pytest.mark.slow
@pytest.mark.parametrize("ppl", ["numpyro", "stan"])
def test_each_program_is_the_same_model(run_spec, own_table, ppl):
    args = TINY | {"num_splines": 2, "bound": 1.5}
    run = run_spec(
        {
            "model": {"class": "pfc", "args": args, "data": {"path": own_table}},
            "sweep": {"model.args.leaf": ["gaussian", "affine", "spline"]},
            "iterations": 4,
            "trials": 1,
            "ppls": [entry(ppl, "nuts")],
        }
    )
    assert {row["same_model"]["status"] for row in run.rows} == {"same"}


@pytest.mark.slow
def test_every_method_predicts_alike_on_a_small_circuit(run_spec):
    spec = json.loads(next(path for path in CONFIGS if path.stem == "cross_ppl").read_text())
    rows = run_spec(spec).rows
    reference = rows[0]
    for row in rows:
        assert row["same_model"]["status"] == "same"
        tolerance = 0.01 if row["kind"] == "chains" else 0.15
        assert row["lpd"] == pytest.approx(reference["lpd"], abs=tolerance), row["label"]
    assert reference["rhat_max"] < 1.1
    assert reference["lpd"] > reference["metrics"]["generator_lpd"] - 0.15


@pytest.mark.slow
def test_pyros_other_methods_fit_the_same_model(run_spec):
    methods = {
        "nuts": {"max_tree_depth": 5},
        "meanfield": {"steps": 300},
        "map": {"epochs": 100, "lr": 0.02},
    }
    args = {"leaf": "affine", "num_vars": 2, "num_units": 2, "num_replicas": 1, "n": 400}
    spec = {"model": {"class": "pfc", "args": args}, "iterations": 80, "trials": 1}
    run = run_spec(spec | {"ppls": [entry("pyro", name, **a) for name, a in methods.items()]})
    for row in run.rows:
        assert row["same_model"]["status"] == "same"
        assert row["lpd"] == pytest.approx(row["metrics"]["generator_lpd"], abs=0.2), row["label"]
    assert list(run.diagnostics("pyro-nuts")) == ["log_density"]


def test_em_runs_beside_adam_and_a_tuned_mixture(run_spec):
    args = {"dataset": "helix", "n": 3000, "leaf": "multivariate_spline", "structure": "learned"}
    model = {"class": "pfc", "args": args | {"num_units": 24, "num_replicas": 2}}
    ppls = [entry("pyro", "em"), entry("pyro", "mle", epochs=3)]
    run = run_spec({"model": model, "trials": 1, "ppls": ppls})
    (em, adam), test = run.rows, run.problem().test["X"].values
    metrics = em["metrics"]
    assert metrics["generator_lpd"] > em["lpd"] > adam["lpd"] + 0.3
    assert metrics["generator_lpd"] > metrics["mixture_lpd"] > metrics["gaussian_lpd"] + 3
    assert metrics["mixture_lpd"] == adam["metrics"]["mixture_lpd"]
    assert em["same_model"]["status"] == "same"
    assert load_circuit(run.folder, "pyro-em")(test).mean().item() == pytest.approx(em["lpd"])


def test_programs_refuse_the_leaves_that_they_lack():
    model = get_model("pfc", leaf="multivariate_gaussian", n=20)
    with pytest.raises(Unavailable, match="Use pyro"):
        trees_of(model.inputs(model.generate(0).train), "Stan")
