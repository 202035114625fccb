import itertools
import json
import os
import random
import shlex
import signal
import time
from pathlib import Path

import pytest

import pplbench
from pplbench.execution.executor import LocalExecutor
from pplbench.records.request import Outcome
from tests.support.harness import (
    Command,
    all_ended,
    assert_same_draws,
    lines_of,
    need_cores,
    spec_of,
    trial_files,
    wait_until,
)


def hanging_spec(folder):
    """`good` finishes, and `stuck` hangs in its second trial until the file `cure` exists."""
    hang = {"fault": "hang", "after": 1, "pids": folder / "pids", "cure": folder / "cure"}
    return spec_of({"good": {}, "stuck": hang})


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return pplbench.run(spec_of({"good": {}, "stuck": {}}), tmp_path_factory.mktemp("undisturbed"))


@pytest.mark.parametrize(
    ("number", "jobs"),
    [
        (signal.SIGINT, 1),
        (signal.SIGKILL, 2),
        pytest.param(signal.SIGTERM, 2, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(cli, tmp_path, undisturbed, number, jobs):
    need_cores(jobs)
    out, pids = tmp_path / "my run's", tmp_path / "pids"
    arguments = ["--out", str(out), "--jobs", str(jobs)]
    with Command(tmp_path, hanging_spec(tmp_path), *arguments) as command:
        wait_until(lambda: lines_of(pids) and list(out.glob("fits/good-*/row.json")))
        kept = trial_files(out)
        command.send(number)
        status = command.wait(60)  # The hang lasts ten minutes.
    wait_until(lambda: all_ended(lines_of(pids)))
    assert len(kept) == 3
    assert [row["label"] for row in pplbench.load(out).rows] == ["good"]
    if number != signal.SIGKILL:
        assert status == 130
        assert "Traceback" not in command.output
        assert shlex.split(command.output.splitlines()[-1]) == ["pplbench", "spec.json", *arguments]
    (tmp_path / "cure").touch()
    assert cli("spec.json", *arguments).status == 0
    assert kept.items() <= trial_files(out).items()
    assert_same_draws(pplbench.load(out), undisturbed)


def test_a_second_run_at_one_folder_is_refused(cli, tmp_path):
    def contents():
        return {file: file.read_bytes() for file in Path("run").rglob("*") if file.is_file()}

    with Command(tmp_path, hanging_spec(tmp_path), "--out", "run") as first:
        wait_until(lambda: lines_of(tmp_path / "pids"))
        before = contents()
        second = cli(spec_of(iterations=60), "--out", "run")
        assert (second.status, first.wait(0)) == (2, None)
        assert "in use by another run" in second.err
        assert contents() == before


@pytest.fixture(scope="module")
def faulty_run(tmp_path_factory):
    """Each fault strikes in its fit's second trial, while another fit runs beside it."""
    need_cores(2)
    folder = tmp_path_factory.mktemp("faults")
    faults = ["segfault", "killed", "hog", "flood", "rant"]
    spec = spec_of({fault: {"fault": fault, "after": 1} for fault in faults} | {"good": {}})
    spec["ppls"][2]["memory_limit_mb"] = 200
    with Command(folder, spec, "--out", "run", "--jobs", 2) as command:
        assert command.wait() == 1
    return pplbench.load(folder / "run"), command.output


@pytest.mark.parametrize(
    ("label", "status", "words"),
    [
        ("segfault", "failed", "Segmentation fault"),
        ("killed", "failed", "may have run out of memory"),
        ("hog", "out_of_memory", "Raise `memory_limit_mb`"),
        ("rant", "failed", "The log has the rest"),
    ],
)
def test_a_fault_ends_only_its_own_trial(faulty_run, label, status, words):
    run, output = faulty_run
    rows = {row["label"]: row for row in run.rows}
    assert (rows[label]["status"], rows["good"]["status"]) == (status, "ok")
    assert words in rows[label]["message"]
    assert words in " ".join(output.split())
    assert (run.folder / "fits" / rows[label]["fit"] / "trial-0.npz").exists()


def test_a_segfaults_log_names_the_line(faulty_run):
    assert "in segfault" in faulty_run[0].log("segfault")


def test_linux_would_end_a_worker_before_the_run(faulty_run):
    assert faulty_run[0].extras("good")[0]["oom_score_adj"] == 1000


def test_a_flood_reaches_neither_the_disk_nor_the_terminal(faulty_run):
    run, output = faulty_run
    log = run.log("flood")
    assert log.startswith("the first line")
    assert log.endswith("the last line\n")
    assert "bytes of output left out" in log
    assert len(log) < 2.1 * 2**20
    assert run.posterior("flood").sizes["chain"] == 2
    assert "keeps only the start and the end" in output
    assert len(output) < 20_000
    assert "\x1b[2J" not in output


def test_a_limit_that_is_broken_before_sampling_blames_neither_iterations_nor_data(tmp_path):
    spec = spec_of({"late": {}, "large": {}})
    spec["ppls"][0]["timeout"], spec["ppls"][1]["memory_limit_mb"] = 1e-3, 1e-3
    for row in pplbench.run(spec, tmp_path / "run", progress=False).rows:
        # On a fast machine the first look at a worker may come later.
        assert ("iterations" in (message := row["message"] or "")) == ("Still sampling" in message)
        assert "data" not in message or not ("starting" in message or "importing" in message)


def test_a_hang_ends_at_the_timeout(tmp_path):
    need_cores(2)
    spec = spec_of({"stuck": {"fault": "hang", "pids": tmp_path / "pids"}, "good": {}})
    spec["ppls"][0]["timeout"] = 3
    stuck, good = pplbench.run(spec, tmp_path / "run", jobs=2).rows
    assert (stuck["status"], good["status"]) == ("timeout", "ok")
    assert "Raise `timeout`" in stuck["message"]
    wait_until(lambda: all_ended(lines_of(tmp_path / "pids")))


@pytest.mark.slow
def test_killing_the_run_at_20_random_moments_loses_no_finished_trial(cli, tmp_path):
    need_cores(2)

    def spec_in(folder):
        folder.mkdir()
        args = {"ledger": folder / "ledger", "fault": "nap", "seconds": 0.1}
        return spec_of(dict.fromkeys("abc", args), trials=4)

    def ledger_in(folder):
        return [json.loads(line) for line in lines_of(folder / "ledger")]

    seconds = {}
    for jobs in (1, 2):
        folder = tmp_path / f"undisturbed-{jobs}"
        with Command(folder, spec_in(folder), "--out", "run", "--jobs", jobs) as command:
            started = time.monotonic()
            assert command.wait() == 0
            seconds[jobs] = time.monotonic() - started
    expected, rng, kept_counts = pplbench.load(folder / "run"), random.Random(7), []
    for attempt in itertools.count():
        folder, jobs = tmp_path / str(attempt), 1 + attempt % 2
        spec, out = spec_in(folder), folder / "run"
        with Command(folder, spec, "--out", out, "--jobs", jobs) as command:
            command.wait(rng.uniform(0, seconds[jobs]))
        if command.wait() != -signal.SIGKILL:
            continue  # It had finished.
        begun = ledger_in(folder)
        wait_until(lambda begun=begun: all_ended(trial["pid"] for trial in begun))
        kept, begun = trial_files(out), ledger_in(folder)
        # A worker that began a trial had finished all its earlier ones.
        assert len(kept) >= len(begun) - len({trial["pid"] for trial in begun})
        assert cli(folder / "spec.json", "--out", out).status == 0
        assert kept.items() <= trial_files(out).items()
        assert len(ledger_in(folder)) - len(begun) == 12 - len(kept)
        assert not list(out.rglob(".partial-*"))
        assert_same_draws(pplbench.load(out), expected)
        kept_counts.append(len(kept))
        if len(kept_counts) == 20:
            break
    print("Trials kept at each kill:", kept_counts)
    assert len(set(kept_counts)) >= 4


@pytest.mark.parametrize("how", [{}, {"bare": True}, {"crash": True}], ids=str)
def test_an_orphan_in_a_session_of_its_own_ends_with_its_fit(tmp_path, how):
    spec = spec_of({"good": {"fault": "orphan", "pids": tmp_path / "pids"} | how})
    pplbench.run(spec, tmp_path / "run")
    pids = lines_of(tmp_path / "pids")
    deadline = time.monotonic() + 5
    while not (ended := all_ended(pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid in () if ended else pids:
        os.kill(int(pid), signal.SIGKILL)
    assert pids and ended


def test_a_cache_that_cannot_be_written_names_its_remedy(cli, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("PPLBENCH_CACHE", str(tmp_path / "home" / "cache"))
    result = cli(spec_of())
    assert result.status != 0
    assert "Set the environment variable PPLBENCH_CACHE" in result.err


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_a_failure_points_only_to_a_log_that_exists(cli, monkeypatch, flags):
    spec = spec_of({"bad": {"fault": "segfault"}, "good": {}}, iterations=2000)
    assert "Log: " in cli(spec, *flags).out
    lost = Outcome("failed", "Its workers were lost.")
    run = LocalExecutor.run

    def losing(self, request, *rest):
        return lost if request.settings["infer_args"] else run(self, request, *rest)

    monkeypatch.setattr(LocalExecutor, "run", losing)
    output = cli(spec, *flags).out
    assert lost.message in output and "Log: " not in output
