import shutil

import pytest

import pplbench
from pplbench.execution.cache import cache_folder
from pplbench_logistic_regression.programs.stan import source
from tests.plugins.stan import direct

PLUGIN = """
from pathlib import Path
from pplbench import Program, hookimpl

PPLBENCH_API = 1
source = Path(__file__).with_name("main.stan")

@hookimpl
def pplbench_programs():
    return [Program("logistic_regression", "stan", __name__)]
"""
SPEC = {
    "model": {"class": "logistic_regression", "args": {"n": 40, "k": 2, "rho": 0.3}},
    "iterations": 100,
    "trials": 1,
    "figures": {"generate_pll": False},
    "ppls": [
        {"name": "stan", "inference": {"class": "nuts", "backend": name}, "legend": {"name": name}}
        for name in ("pystan", "cmdstan")
    ],
}


@pytest.mark.parametrize("cold", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_everything_under_a_path_with_spaces(run_spec, tmp_path, monkeypatch, cold):
    home = tmp_path / ("too long for a socket " * 3).strip() / "my runs" / "é 1"
    home.mkdir(parents=True)
    (home / "mine.py").write_text(PLUGIN)
    (home / "main.stan").write_text('#include "the part é.stan"')
    shutil.copy(source, home / "the part é.stan")
    plain = run_spec(SPEC)
    if not cold:
        for backend in ("pystan", "cmdstan"):
            _link_files(cache_folder("compiled/stan", backend), home / "compiled/stan" / backend)
    monkeypatch.setenv("CMDSTAN", str(direct.tool_path("stan")))
    monkeypatch.setenv("PPLBENCH_CACHE", str(home))
    monkeypatch.setattr("tempfile.tempdir", str(home))
    spec = SPEC | {"plugins": [str(home / "mine.py")]}

    first = pplbench.run(spec, out=home / "run")
    assert [(row["message"], row["compile_cached"]) for row in first.rows] == [(None, not cold)] * 2
    built = {file: file.lstat().st_mtime_ns for file in home.glob("compiled/*/*/" + "?" * 32)}
    resumed = pplbench.run(spec | {"trials": 2 if cold else 1}, out=home / "run")
    for before, after in zip(first.rows, resumed.rows, strict=True):
        assert (after["status"], after["trial_s"][0]) == ("ok", before["trial_s"][0])
        draws = resumed.posterior(after["label"]).isel(chain=[0])
        assert draws.equals(plain.posterior(after["label"]))
    assert built == {f: f.lstat().st_mtime_ns for f in home.glob("compiled/*/*/" + "?" * 32)}
    assert len(built) == 2 or not cold


def _link_files(folder, copy):
    copy.mkdir(parents=True)
    for file in folder.glob("?" * 32):
        (copy / file.name).symlink_to(file)
