"""What Dask does to a running fit, other than killing its worker."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from distributed import Client
from distributed.comm import CommClosedError

import pplbench
from pplbench.execution import cluster_task
from tests.support.harness import (
    all_ended,
    lines_of,
    spec_of,
    trial_files,
    two_worker_cluster,
    wait_until,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    with two_worker_cluster(tmp_path_factory.mktemp("dask")) as client:
        yield client


def upset(client: Client, folder: Path, action: Callable[[], Any]) -> Any:
    """A run in whose second trial `action` happens."""
    out, pids, cure = (folder / name for name in ("run", "pids", "cure"))
    spec = spec_of({"a": {"fault": "hang", "after": 1, "pids": pids, "cure": cure}})
    with ThreadPoolExecutor(1) as background:
        running = background.submit(pplbench.run, spec, out, client=client)
        wait_until(lambda: running.done() or (lines_of(pids) and trial_files(out)))
        cure.touch()
        action()
        wait_until(lambda: all_ended(lines_of(pids)))
        return running.result()


def test_a_worker_that_cannot_reach_the_scheduler_is_a_lost_worker(
    client: Client, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    cut = tmp_path / "cut"

    def serve(task: cluster_task.Task) -> Any:
        if not cut.exists():
            cut.touch()
            raise CommClosedError
        return cluster_task.serve(task)  # A Dask worker has the real one.

    monkeypatch.setattr(cluster_task, "serve", serve)
    (row,) = pplbench.run(spec_of(), tmp_path / "run", client=client).rows
    assert cut.exists()
    assert row["status"] == "ok"


def test_a_restart_is_not_taken_for_a_lost_scheduler(client: Client, tmp_path: Path) -> None:
    with pytest.raises(ConnectionError, match="was restarted"):
        upset(client, tmp_path, lambda: client.restart(timeout=300))
    assert len(trial_files(tmp_path / "run")) == 1


def test_a_retired_workers_fit_goes_on_elsewhere(client: Client, tmp_path: Path) -> None:
    def retire() -> None:
        client.retire_workers([worker for worker, tasks in client.processing().items() if tasks])

    (row,) = upset(client, tmp_path, retire).rows
    assert row["status"] == "ok"
    assert len(trial_files(tmp_path / "run")) == 2
