"""Environment variables: which reach a worker, and which are part of a fit's identity."""

import pytest

import pplbench
from tests.support.harness import spec_of, trial_files, two_worker_cluster

NAMES = ["MALLOC_TRIM_THRESHOLD_", "OMP_PROC_BIND", "XLA_FLAGS", "FAULTY_MODE", "UNRELATED"]


def seen_by_worker(run):
    return {k: v for k, v in run.extras("good")[0]["environment"].items() if v is not None}


@pytest.mark.parametrize("name", ["XLA_FLAGS", "FAULTY_MODE"])
def test_a_variable_that_sways_a_fit_is_recorded_and_runs_it_again(name, tmp_path, monkeypatch):
    spec = spec_of({"good": {"report": NAMES}})
    pplbench.run(spec, tmp_path)
    first = trial_files(tmp_path)
    monkeypatch.setenv("UNRELATED", "secret")
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    pplbench.run(spec, tmp_path)
    assert trial_files(tmp_path) == first

    monkeypatch.setenv(name, "--fast")
    run = pplbench.run(spec, tmp_path)
    assert seen_by_worker(run) == {name: "--fast", "UNRELATED": "secret"}
    assert run.rows[0]["environment"][name] == "--fast"
    assert "secret" not in (tmp_path / "summary.json").read_text()


def test_a_dask_worker_passes_on_the_runs_variables_and_not_its_own(tmp_path, monkeypatch):
    def launch():
        import os

        os.environ.update(XLA_FLAGS="--slow", OMP_PROC_BIND="true")
        return os.environ["MALLOC_TRIM_THRESHOLD_"]

    with two_worker_cluster(tmp_path / "dask") as client:
        assert all(client.run(launch).values())
        monkeypatch.setenv("FAULTY_MODE", "ours")
        run = pplbench.run(spec_of({"good": {"report": NAMES}}), tmp_path / "run", client=client)
    assert seen_by_worker(run) == {"FAULTY_MODE": "ours"}
