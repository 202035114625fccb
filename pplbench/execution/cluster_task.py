"""Runs fits on a Dask cluster: a task, which shares no files with the client.

Its inputs arrive as bytes, and the same supervised worker serves them as on one machine. Each trial
goes back through a queue on the scheduler as soon as it is saved.
"""

import platform
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import psutil
from distributed import Event, Queue, get_client, get_worker
from distributed.comm import CommClosedError, get_address_host
from distributed.core import Status

from pplbench.execution.cores import capacity
from pplbench.execution.mirror import Mirror, write_files
from pplbench.execution.runtime import Resolver, Runtime, runtime_for
from pplbench.execution.supervisor import supervise
from pplbench.records.request import Dependencies, Outcome, Request
from pplbench.registry.code import CodeIndex
from pplbench.version import __version__
from pplbench.worker.api import Unavailable
from pplbench.worker.protocol import Progress

LOG = "log.txt"

_CHUNK_BYTES = 8 * 2**20
_CHUNKS_IN_FLIGHT = 8
_SAME_ENVIRONMENT = "Give every Dask worker the same environment as the run."


@dataclass(frozen=True, repr=False)
class Task:
    name: str
    """Of its queue, and of the event which says that it has been started."""
    run: str
    request: Request
    inputs: Mapping[str, bytes]
    mirror: Mirror
    threads_by_host: Mapping[str, int]


class _Abandoned(Exception):
    """The client has cancelled the task, or has gone."""


def resolve(run: str, dependencies: Dependencies, version: str) -> Runtime | str:
    """What would run a method here, or why nothing would."""
    if version != __version__:
        return f"{platform.node()} has pplbench {__version__}, not {version}. {_SAME_ENVIRONMENT}"
    try:
        return _resolver(run)(dependencies)
    except Unavailable as error:
        return f"On {platform.node()}: {error}"


@lru_cache(maxsize=8)
def _resolver(run: str) -> Resolver:
    """One per run, since a cluster outlives changes to what is installed."""
    return Resolver(runtime_for)


def serve(task: Task) -> Outcome | None:
    """None if it was cut short through no fault of the fit's."""
    started = Event(task.name, get_client())
    if started.is_set():  # Dask is repeating it for a lost worker. The client knows what is left.
        return None
    started.set()
    outbox = _Outbox(task.name)
    try:
        with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as folder:
            return _serve(task, Path(folder, "inputs"), Path(folder, "results"), outbox)
    except (_Abandoned, CommClosedError):
        return None
    except OSError as error:
        return Outcome("failed", f"On {platform.node()}: {error}. Put that right, and resume.")
    finally:
        outbox.close()


def _serve(task: Task, inputs: Path, results: Path, outbox: "_Outbox") -> Outcome | None:
    results.mkdir()
    write_files(inputs, task.inputs)
    request = task.mirror.unpack(task.request, inputs.with_name("disk").resolve())
    runtime = resolve(task.run, request.dependencies, __version__)
    if isinstance(runtime, str):
        return Outcome("unavailable", runtime)
    if difference := _difference(request, runtime):
        return Outcome("unavailable", f"{platform.node()} has {difference}. {_SAME_ENVIRONMENT}")

    worker, threads = get_worker(), request.resources.threads
    own = worker.state.nthreads
    jobs = task.threads_by_host.get(get_address_host(worker.address), own)
    if own * threads > capacity() or jobs * threads > psutil.cpu_count():
        outbox.warn(
            f"Fits on {platform.node()} share cores, which distorts their timings. Start its Dask "
            "workers with fewer threads: each thread runs one fit."
        )

    def watch(progress: Progress) -> None:
        outbox.report(progress)
        outbox.send_new(results, "trial-*.npz")

    outcome = supervise(request, inputs, results, runtime, watch, jobs)
    outbox.send_new(results, "[!.]*")
    # When a batch job's time is up, the fit may get the signal before its Dask worker does.
    return None if outcome.terminated else outcome


def _difference(request: Request, runtime: Runtime) -> str | None:
    """How this host differs from what the run is filing its results under."""
    for name, version in request.versions.items():
        if (found := runtime.versions.get(name)) != version:
            return f"{name} {found}, where another host has {version}"
    for code in request.code.values():
        own = CodeIndex().sources(code.name) if code.mounted else code.sources
        for name, source in code.sources.items():
            if own.get(name) != source:
                return f"a different {name}" if name in own else f"no {name}"
    return None


class _Outbox:
    def __init__(self, name: str) -> None:
        self._queue = Queue(name, get_client())
        self._worker = get_worker()
        self._task = self._worker.get_current_task()
        self._progress: Progress | None = None
        self._sent: set[str] = set()

    def report(self, progress: Progress) -> None:
        self._require_client()
        if progress != self._progress:
            self._progress = progress
            self._queue.put({"progress": asdict(progress)})

    def warn(self, message: str) -> None:
        self._queue.put({"warning": message})

    def send_new(self, folder: Path, pattern: str) -> None:
        for path in sorted(folder.glob(pattern)):
            if path.name not in self._sent:
                self._sent.add(path.name)
                self._send(path)

    def close(self) -> None:
        self._queue.close()

    def _send(self, path: Path) -> None:
        size = path.stat().st_size
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                while size > _CHUNK_BYTES and self._queue.qsize() >= _CHUNKS_IN_FLIGHT:
                    self._require_client()
                    time.sleep(0.1)
                self._queue.put({"file": path.name, "chunk": chunk, "last": file.tell() == size})

    def _require_client(self) -> None:
        # Dask cannot stop a running task. It only marks one that nobody wants any more.
        task = self._worker.state.tasks.get(self._task)
        closing = self._worker.status in (Status.closing, Status.closed)
        if closing or task is None or task.state == "cancelled":
            raise _Abandoned
