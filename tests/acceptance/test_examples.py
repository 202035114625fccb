"""The examples that need no installing. `test_installed.py` has the others."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import pplbench

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = [pytest.mark.slow, pytest.mark.ppl]


@pytest.mark.parametrize("example", ["local_model", "sampler"])
def test_the_spec_gives_two_sound_fits(cli, example):
    result = cli(EXAMPLES / example / "spec.json", "--out", "run")
    assert result.status == 0, result.out
    rows = pplbench.load("run").rows
    assert [(row["same_model"]["status"], row["flags"]) for row in rows] == [("same", [])] * 2
    assert rows[0]["lpd"] == pytest.approx(rows[1]["lpd"], abs=0.01)


def test_the_notebook_runs_and_draws_its_plots(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "notebook" / "python_api.ipynb", as_version=4)
    NotebookClient(
        notebook, startup_timeout=600, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
    assert [row["status"] for row in pplbench.load(tmp_path / "outputs/notebook").rows] == [
        "ok"
    ] * 2
