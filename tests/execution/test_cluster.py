import json
import os
import platform
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from distributed import LocalCluster

import pplbench
from pplbench.execution import cluster_task
from pplbench.execution.cluster import MAX_LOSSES
from pplbench.execution.runtime import Runtime
from pplbench.records.request import Code
from pplbench.registry.code import CodeIndex
from tests.support.harness import (
    ON_LOOPBACK,
    Command,
    all_ended,
    assert_same_draws,
    lines_of,
    need_cores,
    spec_of,
    trial_files,
    two_worker_cluster,
    wait_until,
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with two_worker_cluster(tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=300)
    return cluster


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return pplbench.run(spec_of({"a": {}, "b": {}}), tmp_path_factory.mktemp("local"))


def test_the_cluster_listens_on_loopback_only(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [found for pid in pids for found in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_cluster_gives_the_same_draws_without_our_files(cli, client, tmp_path, local):
    (place := tmp_path / "place").mkdir()
    meeting = {"fault": "meet", "place": place, "count": 2}  # Both workers must take part.
    spec = spec_of({"a": meeting, "b": meeting}, timeout=200)
    assert cli(spec, "--scheduler", client.scheduler.address, "--out", "there").status == 0
    run = pplbench.load("there")
    assert_same_draws(run, local)
    assert {(row["host"], row["jobs"]) for row in run.rows} == {(platform.node(), 2)}
    assert json.loads(Path("there/run.json").read_text())["scheduler"] == client.scheduler.address
    extras = [run.extras(label)[0] for label in "ab"]
    assert {extra["parent"] for extra in extras} == set(client.run(os.getpid).values())
    for ours in (f'"{tmp_path}', f'"{spec["plugins"][0]}', "pplbench-inputs-"):
        assert not any(ours in extra["launch"].replace(str(place), "") for extra in extras)
    # Its trials serve a local run, too.
    kept = trial_files("there")
    assert cli(spec, "--out", "there").status == 0
    assert trial_files("there") == kept


@pytest.mark.slow
def test_a_large_trial_comes_back_in_chunks(client, tmp_path, local):
    client.run(lambda: setattr(cluster_task, "_CHUNK_BYTES", 300))
    try:
        run = pplbench.run(spec_of({"a": {}}), tmp_path / "there", client=client)
    finally:
        client.run(
            lambda size=cluster_task._CHUNK_BYTES: setattr(cluster_task, "_CHUNK_BYTES", size)
        )
    assert_same_draws(run, local)


def test_a_crashing_fit_is_not_retried_and_its_trials_come_back(client, tmp_path):
    ledger = tmp_path / "ledger"
    spec = spec_of({"crash": {"fault": "segfault", "after": 1, "ledger": ledger}, "gone": {}})
    spec["ppls"][1]["inference"]["class"] = "absent"
    run = pplbench.run(spec, tmp_path / "run", client=client)
    assert [row["status"] for row in run.rows] == ["failed", "unavailable"]
    assert f"On {platform.node()}: Not installed" in run.rows[1]["message"]
    assert "in segfault" in run.log("crash")
    assert (len(lines_of(ledger)), len(trial_files(run.folder))) == (2, 1)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_its_trials_and_frees_the_cluster(client, tmp_path, number):
    pids, address = tmp_path / "pids", client.scheduler.address
    spec = spec_of({"stuck": {"fault": "hang", "after": 1, "pids": pids}})
    with Command(tmp_path, spec, "--out", "run", "--scheduler", address) as command:
        wait_until(lambda: lines_of(pids) and trial_files(tmp_path / "run"))
        command.send(number)
        assert command.wait(60) == (130 if number == signal.SIGINT else -number)
    wait_until(lambda: all_ended(lines_of(pids)))
    assert number == signal.SIGKILL or command.output.endswith(f"--scheduler {address}\n")


@pytest.mark.slow
def test_fits_on_unlike_hardware_are_not_ranked_against_each_other(client, tmp_path):
    def pose_as(hardware):
        from pplbench.execution import runtime, supervisor

        posed = runtime.describe_machine() | ({"hardware": hardware} if hardware else {})
        supervisor.describe_machine = lambda: dict(posed)

    def ranks(**options):
        run = pplbench.run(spec, tmp_path / "run", **options)
        return [(row["hardware"] == "abacus", row["rank"]) for row in run.rows]

    spec = spec_of({"quick": {}, "slow": {"fault": "nap", "seconds": 1}}, iterations=4000)
    assert ranks() == [(False, 1), (False, 2)]
    for file in tmp_path.glob("run/fits/slow-*/trial-*.npz"):
        file.unlink()
    client.run(pose_as, "abacus")
    try:
        assert ranks(client=client) == [(False, 1), (True, 1)]
    finally:
        client.run(pose_as, None)


def test_a_host_with_other_versions_or_code_is_noticed():
    def difference(version="2.1", **edited):
        sources = CodeIndex().sources("pplbench.errors") | edited
        code = {"method": Code("pplbench.errors", sources, mounted=True)}
        request = SimpleNamespace(versions={"numpy": "2.1"}, code=code)
        return cluster_task._difference(request, Runtime("python", {}, {"numpy": version}))

    assert difference() is None
    assert difference(version="2.0").startswith("numpy 2.0")
    assert difference(**{"pplbench/errors.py": b""}) == "a different pplbench/errors.py"
    assert difference(**{"no_such/nuts.py": b""}) == "no no_such/nuts.py"


def test_a_lost_workers_fit_goes_on_from_its_last_trial(client, tmp_path, local):
    out, ledger, pids, cure = (tmp_path / name for name in ("run", "ledger", "pids", "cure"))
    args = {"fault": "hang", "after": 1, "pids": pids, "cure": cure, "ledger": ledger}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(pplbench.run, spec_of({"a": args}), out, client=client)
        wait_until(lambda: lines_of(pids) and trial_files(out))
        cure.touch()
        dask_worker = psutil.Process(int(lines_of(pids)[0])).parent()
        assert dask_worker.pid in client.run(os.getpid).values()
        dask_worker.kill()
        run = running.result()
    wait_until(lambda: all_ended(lines_of(pids)))
    first, second, again = (json.loads(line)["seed"] for line in lines_of(ledger))
    assert first != second == again
    assert_same_draws(run, local)


@pytest.mark.parametrize(
    "fault", ["terminated", pytest.param("kill_parent", marks=pytest.mark.slow)]
)
def test_a_fit_that_keeps_losing_its_worker_is_given_up(client, tmp_path, fault):
    ledger = tmp_path / "ledger"
    spec = spec_of({"killer": {"fault": fault, "ledger": ledger}, "good": {}})
    killer, good = pplbench.run(spec, tmp_path / "run", client=client, jobs=1).rows
    assert (killer["status"], good["status"]) == ("failed", "ok")
    assert "Dask workers in a row were lost" in killer["message"]
    assert len(lines_of(ledger)) == MAX_LOSSES


def test_a_scheduler_that_does_not_answer_is_bad_input(cli, monkeypatch):
    monkeypatch.setattr("pplbench.execution.cluster._CONNECT_S", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "nonsense://"):
            result = cli(spec_of(), "--scheduler", address)
            assert result.status == 2
            assert "no Dask scheduler answers" in result.err
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_losing_the_scheduler_ends_with_the_command_that_resumes(tmp_path):
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:
        command = Command(tmp_path, spec_of(), "--scheduler", empty.scheduler_address)
        with command:
            wait_until(lambda: "Waiting for a Dask worker" in command.output)
            empty.close()
            assert command.wait() == 1
    assert "was lost. Finished trials are kept" in command.output


@pytest.mark.slow
def test_500_fits_give_equal_draws_locally_and_on_a_cluster_that_loses_a_worker(client, tmp_path):
    need_cores(2)
    entries = {f"entry-{number}": {} for number in range(20)}
    spec = spec_of(entries, sweep={"model.args.n": list(range(20, 70, 2))})
    here, out = pplbench.run(spec, tmp_path / "here", jobs=2), tmp_path / "there"
    workers = set(client.run(os.getpid).values())
    with ThreadPoolExecutor(1) as background:
        running = background.submit(pplbench.run, spec, out, client=client)
        for count in range(1, 251):
            wait_until(lambda n=count: running.done() or len(list(out.glob("fits/*"))) >= n)
        victim = psutil.Process(min(workers))
        wait_until(victim.children)  # In the middle of a fit.
        victim.kill()
        there = running.result()
    assert [row["status"] for row in here.rows + there.rows] == ["ok"] * 1000
    assert_same_draws(here, there)
    served = {there.extras(row["label"], row["case"])[0]["parent"] for row in there.rows}
    assert served > workers  # Both, and the one that replaced the victim.
    assert "A Dask worker was lost" in (out / "logging.txt").read_text()
