import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import pplbench
from pplbench.execution.cache import cache_folder
from pplbench_logistic_regression.programs.stan import source
from pplbench_stan.cache import compile_flags, compiled
from pplbench_stan.program import stan_code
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


def test_concurrent_workers_build_once_and_never_see_half_a_file(tmp_path):
    together, builds = threading.Barrier(6), []

    def build(target):
        builds.append(target)
        target.write_text("half")
        threading.Event().wait(0.2)
        target.write_text("whole")

    def work(_):
        together.wait()
        path, cached = compiled(tmp_path, ["code"], build)
        return path.read_text(), cached

    with ThreadPoolExecutor(6) as pool:
        results = sorted(pool.map(work, range(6)))
    assert len(builds) == 1
    assert results == [("whole", False), *[("whole", True)] * 5]


def test_a_failed_build_is_not_served_and_other_code_is_built_apart(tmp_path):
    def fail(target):
        target.write_text("half")
        raise OSError

    with pytest.raises(OSError):
        compiled(tmp_path, ["a"], fail)
    for code in "ab":
        path, cached = compiled(tmp_path, [code], lambda target, code=code: target.write_text(code))
        assert (path.read_text(), cached) == (code, False)


def test_includes_are_part_of_the_code(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.stan").write_text("one\n#include parts/a.stan\n// #include none.stan")
    (tmp_path / "parts/a.stan").write_text('#include "b c.stan"')
    (tmp_path / "parts/b c.stan").write_text("two")
    program = SimpleNamespace(source=tmp_path / "main.stan")
    assert stan_code(program, {}) == "one\ntwo\n// #include none.stan"
    (tmp_path / "parts/b c.stan").write_text("#include <a.stan>")
    with pytest.raises(ValueError, match="includes itself"):
        stan_code(program, {})


def test_compile_args_are_checked(tmp_path):
    def flags(**given):
        return compile_flags(direct.settings(tmp_path, compile_args=given), ["extra_compile_args"])

    assert flags(verbose=True, extra_compile_args=["-O2"]) == {"extra_compile_args": ["-O2"]}
    with pytest.raises(ValueError, match="Choose from: extra_compile_args"):
        flags(extra=["-O2"])
    with pytest.raises(ValueError, match="list of strings"):
        flags(extra_compile_args="-O2")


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
