"""A row shows the code that really ran, and a change to that code reruns the fit."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import pplbench
from pplbench.plan.entries import local_path
from pplbench.plan.plan import make_plan
from pplbench.worker.versions import fingerprint, versions

EXAMPLES = Path(__file__).parents[2] / "examples"
WORKING_COPY = r"1\.0\+src\.[0-9a-f]{10}"
PLUGIN = """
import os
import numpy as np
from pplbench.worker import Draws, Inference

class Reporter(Inference):
    def compile(self, data):
        import shifty
        self.mark = shifty.MARK
        if edited := self.settings.infer_args.get("edit"):
            open(edited, "a").write("MARK = 'later'")

    def infer(self, seed, clock):
        mu = np.random.default_rng(seed).normal(size=(self.settings.num_draws, 3))
        return Draws({"mu": mu}, extras={"mark": self.mark, "pid": os.getpid()})
"""
REGISTRATION = """
from pplbench import PPL, Method, Program, hookimpl
@hookimpl
def pplbench_ppls():
    return [PPL("shifty", [Method("report", "reporter.py:Reporter")], packages=["shifty"])]
@hookimpl
def pplbench_programs():
    return [Program("means", "shifty", "reporter.py")]
"""
PROJECT = (
    '[project]\nname = "shifty"\nversion = "1.0"\n[tool.setuptools]\npy-modules = ["shifty"]\n'
)


@pytest.fixture
def spec(toy_spec, tmp_path):
    (tmp_path / "reporter.py").write_text(PLUGIN)
    (tmp_path / "registration.py").write_text(REGISTRATION)
    spec = toy_spec() | {"trials": 1, "iterations": 20}
    spec["plugins"].append(str(tmp_path / "registration.py"))
    return spec | {"ppls": [entry("a")]}


def entry(label, **keys):
    return {"name": "shifty", "inference": {"class": "report"}, "legend": {"name": label}} | keys


def ran(spec, folder):
    """The version in the first row, and the mark and process that made its draws."""
    run = pplbench.run(spec, folder / "run")
    assert run.rows[0]["status"] == "ok", run.rows[0]["message"]
    return run.rows[0]["versions"]["shifty"], *run.extras("a")[0].values()


def direct_url(**source):
    return {"direct_url_json": json.dumps({"url": "file:///somewhere", **source})}


@pytest.mark.parametrize(
    ("metadata", "version"),
    [
        ({}, r"1\.0"),
        (direct_url(dir_info={}) | {"INSTALLER": "conda"}, r"1\.0"),
        (direct_url(dir_info={}), WORKING_COPY),
        (direct_url(dir_info={"editable": True}), WORKING_COPY),
        (direct_url(archive_info={}), WORKING_COPY),
        (direct_url(vcs_info={"commit_id": "ab" * 20}), r"1\.0\+git\.ababababab"),
    ],
)
def test_only_a_release_is_known_by_its_version_alone(package, metadata, version):
    package("shifty", "", **metadata)
    assert re.fullmatch(version, versions(["shifty"])["shifty"])


def test_a_fingerprint_follows_code_and_ignores_what_tools_leave(tmp_path):
    def after_writing(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
        return fingerprint([tmp_path])

    first = after_writing("pyproject.toml")
    litter = ["build/lib/a.py", "a.egg-info/x", "a/__pycache__/b.pyc", ".git/HEAD", "a/b.py~"]
    litter += ["env/pyvenv.cfg", "env/lib/c.py", "outputs/1/.pplbench", "outputs/1/summary.json"]
    assert {after_writing(name) for name in litter} == {first}
    code = ["a/b.py", "a/build/c.py", "a/native.so", "a/table.json"]
    assert len({first, *map(after_writing, code)}) == 1 + len(code)


def test_an_edit_to_an_editable_install_reruns_its_fit(spec, package, tmp_path):
    file = package("shifty", "MARK = 'old'", **direct_url(dir_info={"editable": True}))
    old = ran(spec, tmp_path)
    assert ran(spec, tmp_path) == old
    file.write_text("MARK = 'newer'")
    new = ran(spec, tmp_path)
    assert (old[1], new[1]) == ("old", "newer")
    assert old[0] != new[0] and re.fullmatch(WORKING_COPY, new[0])


def test_a_copy_that_shadows_the_release_counts_only_if_the_worker_sees_it(
    spec, package, tmp_path, monkeypatch
):
    package("shifty", "MARK = 'release'")
    (copy := tmp_path / "copy").mkdir()
    (copy / "shifty.py").write_text("MARK = 'copy'")
    monkeypatch.syspath_prepend(copy)
    assert ran(spec, tmp_path)[:2] == ("1.0", "release")
    monkeypatch.setenv("PYTHONPATH", str(copy), prepend=os.pathsep)
    version, mark, _ = ran(spec, tmp_path)
    assert re.fullmatch(WORKING_COPY, version) and mark == "copy"


def test_an_edit_during_a_run_fails_the_later_fits(spec, package, tmp_path):
    file = package("shifty", "MARK = 'old'\n", **direct_url(dir_info={"editable": True}))
    spec["ppls"][0]["inference"]["infer_args"] = {"edit": str(file)}
    spec["ppls"].append(entry("b"))
    first, second = pplbench.run(spec, tmp_path / "run").rows
    assert (first["status"], second["status"]) == ("ok", "failed")
    assert f"shifty was {first['versions']['shifty']} when the run began" in second["message"]


def test_python_runs_an_entry_in_that_interpreter(spec, package, tmp_path, cli):
    package("shifty", "MARK = 'ours'")
    (theirs := tmp_path / "theirs" / "site-packages" / "shifty-2.0.dist-info").mkdir(parents=True)
    (theirs / "METADATA").write_text("Name: shifty\nVersion: 2.0\n")
    (theirs.parent / "shifty.py").write_text("MARK = 'theirs'")
    python = tmp_path / "theirs" / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{theirs.parent}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    spec["ppls"].append(entry("b", python="theirs/python"))
    result = cli(spec, "--out", "run")
    run = pplbench.load("run")
    assert [row["versions"]["shifty"] for row in run.rows] == ["1.0", "2.0"]
    assert [run.extras(label)[0]["mark"] for label in "ab"] == ["ours", "theirs"]
    assert "a: shifty 1.0" in result.out and "b: shifty 2.0" in result.out


@pytest.mark.parametrize(
    "written", ["./my copy", "my copy/", "./my copy[cpu]", "shifty @ file://{folder}/my%20copy"]
)
def test_a_local_requirement_is_found_from_the_specs_folder(spec, tmp_path, written):
    spec["ppls"] = [entry("a", requirements=[written.format(folder=tmp_path), "jax>=0.4"])]
    with pytest.raises(pplbench.InputError, match=r"requirements: .*my copy was not found"):
        make_plan(spec, tmp_path)
    (tmp_path / "my copy").mkdir()
    requirements = make_plan(spec, tmp_path).cases[0].entries[0].requirements
    assert list(map(local_path, requirements)) == [tmp_path / "my copy", None]


@pytest.mark.slow
def test_a_working_copy_in_requirements_is_reinstalled_when_it_changes(spec, tmp_path, monkeypatch):
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path / "cache"))
    (copy := tmp_path / "my copy").mkdir()
    (copy / "pyproject.toml").write_text(PROJECT)
    (copy / "shifty.py").write_text("MARK = 'old'")
    spec["ppls"] = [entry("a", requirements=[str(copy)])]
    old = ran(spec, tmp_path)
    (stamp,) = tmp_path.glob("cache/environments/*/pplbench-stamp")
    built = stamp.stat().st_mtime_ns
    assert ran(spec, tmp_path) == old and stamp.stat().st_mtime_ns == built

    (copy / "shifty.py").write_text("MARK = 'new'")
    os.utime(copy / "shifty.py", (1e9, 1e9))  # Older than its copy in build/, as after a `mv`.
    new = ran(spec, tmp_path)
    assert (old[1], new[1]) == ("old", "new")
    assert old[0] != new[0] and re.fullmatch(WORKING_COPY, new[0])

    (copy / "pyproject.toml").write_text("not TOML")
    (row,) = pplbench.run(spec, tmp_path / "run").rows
    assert row["status"] == "unavailable" and not stamp.parent.exists()


@pytest.mark.slow
@pytest.mark.ppl
def test_one_spec_compares_two_releases_of_numpyro(cli):
    result = cli(EXAMPLES / "two_versions.json", "--out", "run")
    assert result.status == 0, result.out
    rows = pplbench.load("run").rows
    assert [row["versions"]["numpyro"] for row in rows] == ["0.21.0", "0.22.0"]
    assert all(row["same_model"]["status"] == "same" and not row["flags"] for row in rows)
    assert "before: numpyro 0.21.0" in result.out and "after: numpyro 0.22.0" in result.out
