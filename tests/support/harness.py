"""Specs for the faulty PPL, and the command in a process of its own."""

import contextlib
import json
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import dask.config
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster

from pplbench.cli.main import main
from pplbench.execution import cores

# Forking from a server that has done the imports saves seconds for each process.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "pplbench.workflows.run",
        "dask.array",
        "h5netcdf",
        "matplotlib.backends.backend_svg",
        __name__,
    ]
)
_PATIENCE_S = 300

ON_LOOPBACK = {
    "host": "127.0.0.1",
    "scheduler_port": 0,
    "dashboard_address": None,
    # Without a dashboard it still serves HTTP, by default on a fixed port.
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def need_cores(count):
    if cores.capacity() < count:
        pytest.skip(f"{count} jobs need {count} cores")


def spec_of(entries=None, **keys):
    """`entries` holds each label's `infer_args`."""
    return {
        "plugins": [str(Path(__file__).with_name("faulty.py"))],
        "model": {"class": "logistic_regression", "args": {"n": 20, "k": 1}},
        "iterations": 40,
        "trials": 2,
        "figures": {"generate_pll": False},
        "ppls": [
            {
                "name": "faulty",
                "inference": {
                    "class": "noise",
                    "infer_args": json.loads(json.dumps(args, default=str)),
                },
                "legend": {"name": label},
            }
            for label, args in (entries or {"good": {}}).items()
        ],
        **keys,
    }


def assert_same_draws(run, other):
    """Every fit of `run` is ok, and has the draws that it has in `other`."""
    assert {row["status"] for row in run.rows} == {"ok"}
    for row in run.rows:
        which = row["label"], row["case"], row["repeat"]
        xr.testing.assert_identical(run.posterior(*which), other.posterior(*which))


def trial_files(folder):
    """They hold their timings, so a trial that ran again has other bytes."""
    return {file: file.read_bytes() for file in Path(folder).glob("fits/*/trial-*.npz")}


def lines_of(file):
    return file.read_text().splitlines() if file.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def all_ended(pids):
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


class Command:
    """`pplbench spec.json ARGUMENTS`, in `folder`. It is killed on leaving."""

    def __init__(self, folder, spec, *arguments):
        (folder / "spec.json").write_text(json.dumps(spec))
        self._output = folder / "output.txt"
        self._output.touch()
        self._process = _PROCESSES.Process(
            target=_command, args=(self._output, ["spec.json", *map(str, arguments)])
        )

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.join()

    def send(self, number):
        os.kill(self._process.pid, number)

    def wait(self, seconds=_PATIENCE_S):
        """The exit status, or None if it is still running."""
        self._process.join(seconds)
        return self._process.exitcode

    @property
    def output(self):
        return self._output.read_text()


def _command(output, arguments):
    os.chdir(output.parent)
    os.environ["TMPDIR"] = str(output.parent)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.exit(main(arguments))


@contextlib.contextmanager
def two_worker_cluster(folder):
    with (
        # On a busy machine a killed worker may take longer to restart than Dask would wait.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            local_directory=str(folder),
            **ON_LOOPBACK,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
