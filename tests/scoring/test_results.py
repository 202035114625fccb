"""One run of a NumPy-only PPL with planted faults, checked from many sides."""

import json

import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.special import logsumexp

import pplbench
from pplbench.scoring.cost import iteration_times
from pplbench.store.folder import RunFolder
from tests.support import made_up

AWKWARD = {"init": None, "dense": True, "adapt": {"delta": 0.9}}


@pytest.fixture(scope="module")
def run(toy_spec, tmp_path_factory):
    spec = toy_spec(
        good={"warmup_offset": 3},
        constant={"fault": "constant"},
        one_seed={"fault": "one_seed"},
        nan={"fault": "nan"},
        divergent={"divergences": 2, "extras": AWKWARD},
        short={"fault": "short", "after": 2},
        transposed={"fault": "transposed"},
        weighted={"fault": "weighted", "spread": 1.5},
    )
    spec["ppls"] += toy_spec(method="mode", point={})["ppls"]
    return pplbench.run(spec | {"iterations": 2000}, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def rows(run):
    return {row["label"]: row for row in run.rows}


def pointwise(run, label):
    """log P(test row | draw) over (chain, draw, row), by SciPy."""
    mu = run.posterior(label)["mu"].to_numpy()[:, :, None]
    return stats.norm.logpdf(run.problem().test["y"].to_numpy(), mu).sum(axis=-1)


def test_predictive_scores_follow_their_definitions(run, rows):
    row, log_p = rows["good"], pointwise(run, "good").reshape(4000, -1)
    per_unit = logsumexp(log_p, axis=0) - np.log(4000)
    assert row["pll"] == pytest.approx(logsumexp(log_p.sum(axis=1)) - np.log(4000))
    assert row["lpd"] == pytest.approx(per_unit.mean())
    assert row["lpd_se"] == pytest.approx(stats.sem(per_unit))


def test_lpd_matches_the_exact_predictive_density(run, rows):
    problem = run.problem()
    mean, sd = problem.train["y"].sum("row") / 21, (1 + 1 / 21) ** 0.5
    exact = stats.norm.logpdf(problem.test["y"], mean, sd).sum(axis=1).mean()
    error = rows["good"]["lpd_sd"] / 2
    assert abs(rows["good"]["lpd"] - exact) < 6 * error < 0.02


def test_a_point_estimate_scores_as_the_mean_of_its_trials(run, rows):
    row, per_trial = rows["point"], pointwise(run, "point").mean(axis=(1, 2))
    assert run.posterior("point").sizes["draw"] == 1
    assert (row["lpd"], row["lpd_sd"]) == pytest.approx((per_trial.mean(), per_trial.std(ddof=1)))
    assert row["ess_bulk"]["min"] is None and row["rhat_max"] is None


def test_diagnostics_are_arviz_s_and_rates_charge_all_trials(run, rows):
    row, data = rows["good"], run.to_arviz("good")
    bulk = az.ess(data)["mu"].to_numpy()
    assert row["ess_bulk"] == pytest.approx(
        {"min": bulk.min(), "median": np.median(bulk), "max": bulk.max()}
    )
    assert row["rhat_max"] == pytest.approx(float(az.rhat(data)["mu"].max()))
    assert row["infer_s"] == pytest.approx(sum(row["trial_s"]))
    assert row["ess_per_s"]["min"] == pytest.approx(bulk.min() / row["infer_s"])
    assert row["gradients"] == 8000 and row["peak_mb"] > 10
    assert len(az.summary(data)) == 3


def test_warm_up_is_kept_apart(run):
    data = run.to_arviz("good")
    offset = data["warmup_posterior"]["mu"].mean() - data["posterior"]["mu"].mean()
    assert float(offset) == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(
    ("label", "flag"),
    [
        ("constant", "stuck"),
        ("one_seed", "duplicate_chains"),
        ("nan", "non_finite"),
        ("divergent", "divergences"),
    ],
)
def test_flags(rows, label, flag):
    assert rows[label]["status"] == "ok" and flag in rows[label]["flags"]
    assert rows["good"]["flags"] == []


def test_a_stuck_fit_has_no_ess_and_no_rank(rows):
    row = rows["constant"]
    assert (row["ess_per_s"]["max"], row["rank"], row["constants"]) == (None, None, 3)


def test_a_short_chain_is_refused_with_its_length(rows):
    assert rows["short"]["status"] == "failed"
    assert "(700, 3), not (1000, 3)" in rows["short"]["message"]


def test_swapped_axes_are_refused_with_both_shapes(run, rows):
    assert "'mu' have shape (3, 1000), not (1000, 3)" in rows["transposed"]["message"]
    with pytest.raises(pplbench.InputError, match="failed"):
        run.posterior("transposed")


def test_weights_are_applied_and_cost_ess(run, rows):
    sd = run.posterior("weighted")["mu"].std(["chain", "draw"]) * 21**0.5
    ess = rows["weighted"]["ess_bulk"]["min"]
    assert abs(sd - 1).max() < 4 / (2 * ess) ** 0.5 < 0.1
    assert rows["weighted"]["ess_bulk"]["max"] < 3000


def test_metadata_that_netcdf_rejects_survives(run, tmp_path):
    assert pplbench.load(run.folder).extras("divergent") == [AWKWARD] * 4
    run.to_arviz("divergent").to_netcdf(str(tmp_path / "saved.nc"), engine="h5netcdf")
    with xr.open_datatree(tmp_path / "saved.nc", engine="h5netcdf") as saved:
        assert json.loads(saved["posterior"].attrs["pplbench_row"])["divergences"] == 8


def test_known_structure_is_saved_as_arrays(tmp_path):
    problem = pplbench.get_model("n_schools", n=20).generate(1)
    (folder := RunFolder(tmp_path)).save_problem("schools", problem)
    saved = folder.problem("schools")
    assert saved.train.identical(problem.train) and saved.truth.identical(problem.truth)
    assert isinstance(saved.train.attrs["state_idx"], np.ndarray)


def test_the_worker_is_thin_and_fresh(run):
    imported = {name.partition(".")[0] for name in run.extras("good")[0]["modules"]}
    assert "numpy" in imported
    assert not imported & {"xarray", "pandas", "scipy", "pluggy", "pytest"}
    assert run.extras("good")[0]["pid"] != run.extras("nan")[0]["pid"]


def test_the_model_s_own_results_are_saved(run, rows):
    distance = np.linalg.norm(run.arrays("good")["mean"] - run.problem().truth["mu"])
    assert rows["good"]["metrics"] == {"distance": pytest.approx(distance)}
    assert run.figures("good")["means"].title == "Means"
    assert run.summary().set_index("label").loc["good", "metrics.distance"] == pytest.approx(
        distance
    )


def test_a_wrong_label_or_folder_is_explained(run, tmp_path):
    with pytest.raises(pplbench.InputError, match="Did you mean 'good'"):
        run.posterior("goood")
    with pytest.raises(pplbench.InputError, match="not a run folder"):
        pplbench.load(tmp_path)
    (tmp_path / "run.json").write_text('{"format": 99}')
    with pytest.raises(pplbench.InputError, match="Upgrade"):
        pplbench.load(tmp_path)


def test_times_follow_ticks_and_then_work():
    trial = made_up.trial(infer_s=10.0, ticks=np.array([[2, 2.0]]), work=np.array([1, 1, 3, 1]))
    times, measured = iteration_times(trial, 4, "chains")
    assert (times.tolist(), measured) == ([1, 2, 8, 10], False)
    assert iteration_times(trial, 2, "approximation")[0].tolist() == [10, 10]
