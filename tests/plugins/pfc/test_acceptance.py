import json
from pathlib import Path

import numpy as np
import pytest
import torch

from pplbench_pfc import load_circuit
from tests.plugins.pfc.published import CEILING, SPLINE

pytestmark = pytest.mark.slow

CONFIGS = Path(__file__).parents[3] / "configs" / "pfc"


def config(name, **data):
    spec = json.loads((CONFIGS / f"{name}.json").read_text())
    if data:
        spec["model"]["data"] |= data
    return spec


@pytest.mark.parametrize("dataset", SPLINE)
def test_the_papers_settings_reach_its_spline_figures(run_spec, dataset):
    sweep = {"model.args.dataset": [dataset], "model.args.leaf": ["spline"]}
    (row,) = run_spec(config("paper_3d") | {"sweep": sweep}).rows
    assert (row["trials"], row["gradients"]) == (3, 3 * 200 * 100)
    assert SPLINE[dataset] - 0.1 <= row["lpd"] < row["metrics"]["generator_lpd"]


def test_a_reduced_fashion_mnist_circuit_completes_images(run_spec):
    spec = config("quick_fashion_mnist")
    if not Path(spec["model"]["data"]["path"]).is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    run = run_spec(spec)
    curve = run.extras("pyro-mle")[0]["validation_log_likelihood"]
    assert curve[-1] > curve[0]

    def pixels(data):
        return 256 * (torch.tensor(data["X"].values[:1000]).double().sigmoid() - 0.05) / 0.9

    images, top = pixels(run.problem().test)[:100], slice(14 * 28)
    hidden = images.clone()
    hidden[:, top] = np.nan
    generator = torch.Generator().manual_seed(0)
    guess = load_circuit(run.folder, "pyro-mle").sample(16, hidden, generator=generator).mean(0)
    errors = [
        (image - images)[:, top].square().mean()
        for image in (guess, pixels(run.problem().train).mean(0))
    ]
    assert errors[0] < 0.75 * errors[1]


def test_miniboone_fitted_on_val_beats_the_gaussian_on_test(run_spec, shared):
    path = shared / "data" / "density" / "miniboone_val_test.npz"
    run = run_spec(config("quick_miniboone", path=str(path)))
    assert run.problem(case=run.rows[0]["case"]).train.sizes["item"] == 3284
    for row in run.rows:
        assert row["metrics"]["gaussian_lpd"] == pytest.approx(-37.72, abs=0.01)
        assert row["lpd"] > row["metrics"]["gaussian_lpd"]


def test_magic_beats_a_full_covariance_gaussian(run_spec, shared):
    path = shared / "data" / "density" / "magic.csv.gz"
    for row in run_spec(config("quick_magic", path=str(path))).rows:
        assert row["lpd"] > row["metrics"]["gaussian_lpd"] + 2


@pytest.mark.parametrize("leaf", ["gaussian", "spline"])
@pytest.mark.parametrize("dataset", CEILING)
def test_the_best_settings_come_near_the_ceiling(run_spec, dataset, leaf):
    spec = config(f"best_{dataset}_{leaf}")
    assert spec["model"]["args"]["num_units"] >= 2
    (row,) = run_spec(spec).rows
    # Against the expected ceiling, and against the generator on these very rows.
    for ceiling in (CEILING[dataset], row["metrics"]["generator_lpd"]):
        assert ceiling - 0.2 < row["lpd"] < ceiling


@pytest.mark.parametrize(
    ("name", "file", "lead"),
    [("miniboone", "miniboone_val_test.npz", 5), ("magic", "magic.csv.gz", 0.5)],
)
def test_em_beats_adam_and_the_tuned_mixture(run_spec, shared, name, file, lead):
    em, adam = run_spec(config(f"em_{name}", path=str(shared / "data" / "density" / file))).rows
    for row in (em, adam):
        print(row["label"], row["lpd"], row["lpd_se"], row["infer_s"], row["metrics"])
    assert em["lpd"] > max(adam["lpd"], em["metrics"]["mixture_lpd"] + lead)
