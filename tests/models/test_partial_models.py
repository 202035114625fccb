"""A plugin's model that leaves out `generate` or `log_likelihood` lacks only their figures."""

import re
import shutil

import pytest

import pplbench
from tests.support import SUPPORT
from tests.support.harness import trial_files


def test_adding_a_log_likelihood_scores_the_trials_that_are_there(tmp_path, toy_spec):
    toy = shutil.copytree(SUPPORT / "toy", tmp_path / "toy")
    whole = (toy / "toy_model.py").read_text()
    partial = re.sub(r"    def log_likelihood.*?\n\n", "", whole, count=1, flags=re.S)
    spec = toy_spec() | {"plugins": [str(toy / "plugin.py")]}
    (toy / "toy_model.py").write_text(partial)
    [row] = pplbench.run(spec, tmp_path / "out").rows
    assert (row["status"], row["flags"], row["lpd"], row["pll"]) == ("ok", [], None, None)
    assert "log_likelihood" in row["why_no_lpd"] and row["error"] < 0.01
    before = trial_files(tmp_path / "out")
    (toy / "toy_model.py").write_text(whole)
    [row] = pplbench.run(spec, tmp_path / "out").rows
    assert row["lpd"] < 0 and row["why_no_lpd"] is None
    assert trial_files(tmp_path / "out") == before


def test_a_model_without_generate_runs_on_the_data_that_it_loads(tmp_path, toy_spec):
    toy = shutil.copytree(SUPPORT / "toy", tmp_path / "toy")
    model, plugin = toy / "toy_model.py", toy / "plugin.py"
    model.write_text(model.read_text().replace("generate(self, seed)", "load(self, source, seed)"))
    plugin.write_text(plugin.read_text().replace("_ARGS)]", '_ARGS, data={"type": "object"})]'))
    spec = toy_spec() | {"plugins": [str(plugin)]}
    with pytest.raises(pplbench.InputError, match="generates no data"):
        pplbench.run(spec, tmp_path / "out")
    spec["model"]["data"] = {}
    [row] = pplbench.run(spec, tmp_path / "out").rows
    assert (row["status"], row["flags"]) == ("ok", [])
