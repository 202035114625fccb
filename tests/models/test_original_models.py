"""Model classes that were written for PPL Bench 0.0.3."""

import json

import numpy as np
import pytest
import xarray as xr
from scipy.special import logsumexp

import pplbench
from pplbench.plan.original_model import OriginalModel
from pplbench.records.models import labelled

OWN_MODEL = """
import numpy as np
import xarray as xr
from pplbench.models.base_model import BaseModel

class Shifted(BaseModel):
    @staticmethod
    def generate_data(seed, n):
        y = np.random.default_rng(seed).normal(2, 1, (2, n, 1))
        return [xr.Dataset({"y": (("row", "column"), part)}) for part in y]

    @staticmethod
    def evaluate_posterior_predictive(samples, test):
        return -0.5 * ((samples["mu"].values - test["y"].values.T) ** 2).sum(axis=1)
"""
OWN_PROGRAM = """
from pplbench import Program, hookimpl

@hookimpl
def pplbench_programs():
    return [Program("shifted.Shifted", "toy", {program!r})]
"""


def test_a_model_class_written_for_the_original_runs(toy_spec, tmp_path):
    spec = toy_spec()
    (tmp_path / "old_models").mkdir()
    (tmp_path / "old_models" / "shifted.py").write_text(OWN_MODEL)
    program = spec["plugins"][0].replace("plugin.py", "toy_program.py")
    (tmp_path / "programs.py").write_text(OWN_PROGRAM.format(program=program))
    spec["plugins"].append("programs.py")
    spec["model"] = {"package": "old_models", "class": "shifted.Shifted", "args": {"n": 30}}
    (tmp_path / "spec.json").write_text(json.dumps(spec | {"output_root_dir": "elsewhere"}))
    run = pplbench.run(tmp_path / "spec.json")
    (row,) = run.rows
    assert row["status"] == "ok", row["message"]
    assert run.folder.parent == tmp_path / "elsewhere"
    mu, y = run.posterior("good")["mu"].values.reshape(-1, 1), run.problem().test["y"].values.T
    assert row["pll"] == pytest.approx(logsumexp(-0.5 * ((mu - y) ** 2).sum(axis=1), b=1 / len(mu)))
    assert row["lpd"] is None


class CrowdSourcedAnnotation:
    """Written for the original, with a prior of its own. Its labelers always agree."""

    @staticmethod
    def generate_data(seed):
        dims, labels = ("item", "item_label"), np.repeat([[0], [1], [1]], 3, axis=1)
        attrs = {"n": 3, "k": np.int64(3), "num_categories": 2, "num_labels_per_item": 3}
        attrs |= {"expected_correctness": 0.55, "concentration": 2.0}
        arrays = {"labelers": (dims, [[0, 1, 2]] * 3), "labels": (dims, labels)}
        return [xr.Dataset(arrays, attrs=attrs)] * 2


def test_a_namesake_of_a_bundled_model_keeps_its_own_prior_and_is_relabelled():
    code = f"{__name__}:CrowdSourcedAnnotation"
    model = OriginalModel(code, {}, "crowd_sourced_annotation", {})
    problem = model.generate(0)
    prior = model.inputs(problem.train)["confusion_prior"]
    np.testing.assert_allclose(prior, [[1.1, 0.9], [0.9, 1.1]])
    swapped = {"prev": [0.7, 0.3], "confusion_matrix": [[[0.1, 0.9], [0.9, 0.1]]] * 3}
    draws = labelled(
        {name: np.array([[value]]) for name, value in swapped.items()},
        model.variables(problem.train),
    )
    assert model.relabel(draws, problem)["prev"].values.ravel().tolist() == [0.3, 0.7]
