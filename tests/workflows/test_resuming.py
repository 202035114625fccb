import filecmp
import shutil
from pathlib import Path

import pytest

import pplbench
from pplbench.report import original_files
from pplbench.workflows.dispatch import Dispatcher
from tests.support import SUPPORT

TOY = SUPPORT / "toy"


def workers(run):
    """The process that made each trial, by label."""
    labels = [row["label"] for row in run.rows if row["status"] == "ok"]
    return {label: [extras["pid"] for extras in run.extras(label)] for label in labels}


@pytest.fixture
def spec(toy_spec, tmp_path):
    """Entries `a` and `b` run separate programs, in a copy of the plugin that tests may edit."""
    folder = shutil.copytree(TOY, tmp_path / "my plugins é")
    shutil.copy(folder / "toy_program.py", folder / "other.py")
    plugin = folder / "plugin.py"
    other = 'Program("means", "toy", "other.py", ["independent"]), Program('
    plugin.write_text(plugin.read_text().replace("[Program(", f"[{other}"))
    entries = toy_spec(a={})["ppls"] + toy_spec(method="independent", b={})["ppls"]
    return toy_spec() | {"plugins": [str(plugin)], "ppls": entries, "trials": 2}


def edit(spec, name, old, new):
    file = Path(spec["plugins"][0]).with_name(name)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_only_what_changed_runs_again(spec, tmp_path):
    out = tmp_path / "my runs" / "é 1"
    first = workers(pplbench.run(spec, out))

    spec |= {"ppls": spec["ppls"][::-1], "timeout": 500}
    moved = shutil.move(Path(spec["plugins"][0]).parent, tmp_path / "elsewhere")
    spec["plugins"] = [str(moved / "plugin.py")]
    assert workers(pplbench.run(spec, out)) == first

    edit(spec, "toy_program.py", "PRIOR_SD = 1.0", "PRIOR_SD = 2.0")
    run = pplbench.run(spec, out)
    second = workers(run)
    assert second["b"] == first["b"] and second["a"] != first["a"]
    assert [row["same_model"]["status"] for row in run.rows] == ["same", "different"]

    spec["ppls"][0]["inference"]["infer_args"] = {"spread": 2}
    third = workers(pplbench.run(spec, out))
    assert third["a"] == second["a"] and third["b"] != second["b"]

    more = workers(pplbench.run(spec | {"trials": 3}, out))
    assert more["a"][:2] == third["a"] and len(more["a"]) == 3

    spec["model"]["seed"] = 5
    assert workers(pplbench.run(spec, out))["a"] != third["a"]


def test_a_new_version_runs_again(toy_spec, tmp_path, monkeypatch):
    first = workers(pplbench.run(toy_spec(), tmp_path))
    assert "new trials replace" not in (tmp_path / "logging.txt").read_text()
    (newer := tmp_path / "site" / "numpy-99.dist-info").mkdir(parents=True)
    (newer / "METADATA").write_text("Name: numpy\nVersion: 99\n")
    monkeypatch.setenv("PYTHONPATH", str(newer.parent))
    assert workers(pplbench.run(toy_spec(), tmp_path)) != first
    assert "new trials replace" in (tmp_path / "logging.txt").read_text()


def test_a_fault_in_scoring_costs_no_draws(spec, tmp_path):
    spec["ppls"].pop()
    edit(spec, "toy_model.py", "np.linalg.norm", "np.linalg.nrm")
    run = pplbench.run(spec, tmp_path / "run")
    assert run.rows[0]["status"] == "failed" and "nrm" in run.rows[0]["message"]
    made_by = run.extras("a")[0]["pid"]
    edit(spec, "toy_model.py", "np.linalg.nrm", "np.linalg.norm")
    assert workers(pplbench.run(spec, tmp_path / "run")) == {"a": [made_by] * 2}


def test_a_failed_fit_resumes_at_its_first_missing_trial(toy_spec, tmp_path, monkeypatch):
    spec = toy_spec(flaky={"fault": "raise", "after": 2})
    assert pplbench.run(spec, tmp_path / "run").rows[0]["status"] == "failed"
    monkeypatch.setenv("TOY_CURED", "1")
    resumed = pplbench.run(spec, tmp_path / "run")
    made_by = workers(resumed)["flaky"]
    assert made_by[0] == made_by[1] != made_by[2] == made_by[3]
    undisturbed = pplbench.run(spec, tmp_path / "other")
    assert resumed.posterior("flaky").equals(undisturbed.posterior("flaky"))


def test_sweeps_and_repeats_derive_their_seeds_by_name(toy_spec, tmp_path):
    spec = toy_spec() | {"trials": 1, "seed": 2**70}
    run = pplbench.run(spec | {"sweep": {"model.args.n": [5, 9]}, "repeats": 2}, tmp_path / "all")
    assert [(row["case"], row["repeat"]) for row in run.rows] == [
        ({"model.args.n": n}, repeat) for n in (5, 9) for repeat in (0, 1)
    ]
    case = {"model.args.n": 9}
    assert run.problem(case, 0).train.sizes["row"] == 9
    assert not run.problem(case, 0).truth.equals(run.problem(case, 1).truth)
    with pytest.raises(pplbench.InputError, match="2 matches"):
        run.posterior("good", case)
    spec["model"]["args"] = {"n": 9}
    alone = pplbench.run(spec, tmp_path / "all")
    assert len(alone.rows) == 1 and not (alone.folder / "cases").exists()
    assert alone.posterior("good").equals(run.posterior("good", case, repeat=0))


@pytest.mark.parametrize(
    ("file", "stale"), [("other.py", ["b"]), ("toy_model.py", ["a", "b"]), (None, [])]
)
def test_an_interrupted_resume_ranks_no_outdated_row(spec, tmp_path, monkeypatch, cli, file, stale):
    def interrupt(*_):
        raise KeyboardInterrupt

    out = tmp_path / "run"
    assert all(row["rank"] for row in pplbench.run(spec, out).rows)
    if file:
        changed = Path(spec["plugins"][0]).with_name(file)
        changed.write_text(changed.read_text() + "\nEDITED = True\n")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dispatcher, "run", interrupt)
        pplbench.run(spec, out)
    rows = pplbench.load(out).rows
    assert not (out / "metrics.nc").exists()
    assert [row["label"] for row in rows if row["status"] == "stale"] == stale
    assert [row["label"] for row in rows if not row["rank"]] == stale
    assert ("stale" in cli("report", out).out) == bool(stale)
    assert all(row["rank"] for row in pplbench.run(spec, out).rows)


def test_each_case_is_written_once_and_as_a_later_report_would_have_it(toy_spec, cli, monkeypatch):
    spec = toy_spec(a={}, b={}) | {"sweep": {"model.args.k": [1, 2]}, "repeats": 2, "trials": 2}
    summary_was_there, write = [], original_files.write

    def noting(folder, *rest):
        summary_was_there.append(Path("run/summary.json").exists())
        write(folder, *rest)

    monkeypatch.setattr(original_files, "write", noting)
    assert cli(spec, "--out", "run").status == 0
    assert summary_was_there == [False] * 4
    assert len(list(Path("run/cases").glob("*/metrics.nc"))) == 4
    cli("report", "run", "--out", "again")
    assert filecmp.cmp("run/report.html", "again/report.html", shallow=False)
