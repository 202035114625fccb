"""PPL Bench 0.0.3's keys and output files."""

import json
import os
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import logsumexp

import pplbench
from pplbench.report.charts.prediction import original_plot
from pplbench.stats.predictive import pll_curves


@pytest.fixture(scope="module")
def run(toy_spec, run_spec):
    spec = toy_spec(chains={"warmup_offset": 0.5}, stuck={"fault": "constant"})
    spec["ppls"] += toy_spec(method="independent", approximate={})["ppls"]
    extra = {"iterations": 200, "trials": 2, "save_samples": True, "figures": {"suffix": "svg"}}
    profiling = {"profile_run": True, "num_profiled": 3, "strip_profiled_names": True}
    return run_spec(spec | extra | profiling)


def opened(run, name):
    return xr.load_dataset(run.folder / f"{name}.nc", engine="h5netcdf")


def test_files_have_the_original_s_names_and_dims(run):
    expected = {
        "metrics": {
            "timing": ("ppl", "chain", "phase"),
            "pll": ("ppl", "chain", "draw"),
            "overall_neff": ("ppl", "percentile"),
            "overall_neff_per_time": ("ppl", "percentile"),
        },
        "diagnostics": {"mu": ("ppl", "metric", "component")},
        "samples": {"mu": ("ppl", "chain", "draw", "component")},
    }
    for name, variables in expected.items():
        saved = opened(run, name)
        assert {variable: array.dims for variable, array in saved.items()} == variables
        assert saved["ppl"].values.tolist() == ["chains", "stuck", "approximate"]
        for variable, dims in variables.items():
            table = pd.read_csv(run.folder / name / f"{variable}.csv")
            assert list(table) == [*dims, variable]
            np.testing.assert_allclose(table[variable], saved[variable].values.ravel())
    plots = {"pll", "pll_three_quarter", "pll_half", "pll_quarter", "pll_post_warmup"}
    assert {file.stem for file in run.folder.glob("pll*.svg")} == plots
    assert json.loads((run.folder / "config.json").read_text()) == run.spec


def test_pll_keeps_the_warm_up(run):
    mu = opened(run, "samples")["mu"].sel(ppl="chains", chain=1).to_numpy()
    totals = stats.norm.logpdf(run.problem().test["y"].to_numpy(), mu[:, None]).sum(axis=(1, 2))
    expected = [logsumexp(totals[:n]) - np.log(n) for n in range(1, 201)]
    np.testing.assert_allclose(opened(run, "metrics")["pll"].sel(ppl="chains", chain=1), expected)


def test_pll_post_warmup_drops_it():
    scores = SimpleNamespace(log_likelihood=np.log([[9.0, 9.0, 1.0, 3.0]]))
    fit = SimpleNamespace(label="a", num_warmup=2, scores=scores)
    drawn = [original_plot(name, [fit]).series[0].low for name in ("pll_half", "pll_post_warmup")]
    np.testing.assert_allclose(np.exp(drawn), [[19 / 3, 22 / 4], [1, 2]])


def test_warm_up_that_was_not_kept_does_not_count():
    curve = pll_curves(np.log([np.nan, np.nan, 1.0, 3.0]))
    np.testing.assert_allclose(np.exp(curve), [np.nan, np.nan, 1, 2])


def test_the_original_s_inflated_figures_are_not_reproduced(run):
    metrics = opened(run, "metrics")
    n_eff = opened(run, "diagnostics")["mu"].sel(metric="n_eff")
    fit = metrics.sel(ppl="chains", percentile="median")
    assert fit["overall_neff"] == n_eff.sel(ppl="chains").median()
    seconds = float(fit["timing"].sel(phase="infer").sum())
    assert float(fit["overall_neff_per_time"]) == pytest.approx(
        float(fit["overall_neff"]) / seconds
    )
    assert n_eff.sel(ppl="stuck").isnull().all()


def test_profiling_sees_the_worker(run):
    profile = (run.folder / "profile_data" / "chains.txt").read_text()
    assert "to 3 due to restriction" in profile and "(_run_trials)" in profile
    assert "/fit.py" not in profile
    assert profile in (run.folder / "logging.txt").read_text()


def test_statistical_profiling(toy_spec, run_spec):
    keys = {"profile_run": True, "profiling_type": "statistical", "trials": 1}
    run = run_spec(toy_spec(lazy={"fault": "lazy"}) | keys)
    assert "(__array__)" in (run.folder / "profile_data" / "lazy.txt").read_text().splitlines()[1]


@pytest.mark.parametrize(
    ("level", "kept"), [("INFO", {"INFO", "WARNING"}), ("WARNING", {"WARNING"})]
)
def test_the_log_keeps_what_reaches_its_level(toy_spec, tmp_path, level, kept):
    # Too many threads earn a warning, so there is something to keep at either level.
    keys = {"loglevels": {"pplbench": level}, "threads": os.cpu_count() + 1, "trials": 1}
    pplbench.run(toy_spec() | keys | {"iterations": 20}, tmp_path)
    lines = (tmp_path / "logging.txt").read_text().splitlines()
    assert {line.split()[2] for line in lines} == kept
