"""The manual's examples, as they are printed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pplbench
from tests.support.harness import spec_of


def examples_in(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    return re.findall(r"(?s)```python\n(.*?)```", text)


def test_the_dask_example_runs_to_its_end(tmp_path):
    (example,) = (code for code in examples_in("large-studies.md") if "LocalCluster" in code)
    (tmp_path / "example.py").write_text(example)
    (tmp_path / "study.json").write_text(json.dumps(spec_of(save_samples=True)))
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True, timeout=600)
    folder = tmp_path / "outputs" / "study"
    assert pplbench.load(folder).rows[0]["status"] == "ok"
    assert all((folder / name).exists() for name in ("samples.nc", "report.html"))


@pytest.mark.parametrize("page", ["models.md", "targets.md"])
def test_a_pages_example_runs(page):
    (example,) = examples_in(page)
    exec(example, names := {})
    assert names["problem"].train is not None
