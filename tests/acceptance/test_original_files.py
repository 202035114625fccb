"""PPL Bench 0.0.3's own experiment files, in the real PPLs."""

import json
import re

import pytest
import xarray as xr

import pplbench

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

MODELS = ["crowd_sourced_annotation", "logistic_regression", "n_schools", "noisy_or_topic"]
FILES = [
    *(f"bm_g_jsons/{model}" for model in MODELS[:3]),
    *(f"bm_py_jsons/{model}" for model in [*MODELS[1:], "robust_regression"]),
    *(
        f"examples/{name}"
        for name in [*MODELS, "robust_regression", "example+profiling", "example"]
    ),
]
GIVING_UP = re.compile("Stan gave up|The ELBO became NaN")
SMALLER = {"n": 60, "k": 3, "num_states": 2, "num_districts_per_state": 2, "num_words": 30}


def assert_complete(run, entries):
    for row in run.rows:
        if row["status"] == "unavailable":
            pytest.skip(row["message"])
        given_up = row["kind"] == "approximation" and bool(GIVING_UP.search(row["message"] or ""))
        assert row["status"] == "ok" or given_up, f"{row['label']}: {row['message']}"
    assert len(run.rows) == entries
    labels = [row["label"] for row in run.rows if row["status"] == "ok"]
    for name in ("metrics", "diagnostics", "samples"):
        saved = xr.load_dataset(run.folder / f"{name}.nc", engine="h5netcdf")
        assert saved["ppl"].values.tolist() == labels
    assert len(list(run.folder.glob("pll*.png"))) == 5


@pytest.mark.parametrize("name", FILES)
def test_file_runs_with_fewer_iterations_and_less_data(shared, tmp_path, name):
    spec = json.loads((shared / "original-configs" / f"{name}.json").read_text())
    args = spec["model"]["args"]
    args |= {key: min(size, args[key]) for key, size in SMALLER.items() if key in args}
    run = pplbench.run(spec | {"iterations": 10}, tmp_path)
    assert_complete(run, len(spec["ppls"]))
    assert (tmp_path / "profile_data").exists() == ("profiling" in name)


def test_the_example_runs_untouched(shared, tmp_path):
    assert_complete(pplbench.run(shared / "original-configs/examples/example.json", tmp_path), 2)
