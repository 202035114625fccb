"""Runs fits on a Dask cluster: the client's side. `cluster_task.py` is the other."""

import contextlib
import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.config
from distributed import Client, Event, KilledWorker, Queue
from distributed.comm import get_address_host

from pplbench.errors import InputError
from pplbench.execution import cluster_task
from pplbench.execution.cores import Cores
from pplbench.execution.mirror import Mirror
from pplbench.execution.runtime import Resolver, Runtime
from pplbench.records.request import Dependencies, Outcome, Request, Watcher
from pplbench.version import __version__
from pplbench.worker.api import Unavailable
from pplbench.worker.files import replacing
from pplbench.worker.protocol import Progress

MAX_LOSSES = 3
"""Of Dask workers, in a row, by a fit that finishes no trial in between."""

_CONNECT_S = 10
_POLL_S = 0.25
_RECOUNT_S = 1.0

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address} ({error}). Give the address "
            "that `dask scheduler` printed, as in tcp://127.0.0.1:8786."
        ) from None
    with client:
        yield client


class DaskExecutor:
    """Runs a fit on each of the cluster's threads, or at most `jobs` fits."""

    conditions: Mapping[str, Any]

    def __init__(self, client: Client, jobs: int | None) -> None:
        if not isinstance(client, Client) or client.status != "running" or client.asynchronous:
            raise InputError("client: give an open, synchronous distributed.Client.")
        self._client, self._jobs, self._address = client, jobs, client.scheduler.address
        self.conditions = {"jobs": jobs, "oversubscribed": None, "scheduler": self._address}
        self._run = uuid.uuid4().hex
        self.resolve = Resolver(self._runtime_for)
        self._threads: Counter[str] = Counter()
        self._counted = -_RECOUNT_S
        self._warned: set[str] = set()
        self._submitting = threading.Lock()

    def slots(self) -> Sequence[Cores]:
        # One more than can run, so that no Dask worker waits while we score.
        threads = self._threads_by_host().total()
        return [()] * (self._jobs or threads + 1)

    def _runtime_for(self, dependencies: Dependencies) -> Runtime:
        self._threads_by_host()  # It says so if we must wait.
        try:
            with self._reaching():
                future = self._submit(cluster_task.resolve, self._run, dependencies, __version__)
                answer = future.result()
        except ConnectionError:
            raise
        except Exception as error:
            answer = (
                f"The cluster cannot run pplbench ({type(error).__name__}: {error}). Start "
                "its scheduler and workers in an environment like this one."
            )
        if isinstance(answer, str):
            raise Unavailable(answer)
        return answer

    def run(self, request: Request, inputs: Path, results: Path, watch: Watcher) -> Outcome:
        files = {file.name: file.read_bytes() for file in inputs.iterdir()}
        inbox, losses, mirror = _Inbox(results), 0, Mirror.of(request)
        if mirror.left:
            self._warn(
                f"Files near your code are too large to send to the cluster, such as "
                f"{mirror.left[-1]}. If it needs one, name it in the code or in `infer_args`."
            )
        while losses < MAX_LOSSES:
            held, name = set(inbox.received), f"pplbench-{uuid.uuid4().hex}"
            seeds = {n: seed for n, seed in request.seeds.items() if f"trial-{n}.npz" not in held}
            left = replace(request, seeds=seeds)
            task = cluster_task.Task(name, self._run, left, files, mirror, self._threads_by_host())
            with contextlib.closing(inbox):
                if outcome := self._attempt(task, inbox, watch):
                    return outcome
            losses = losses + 1 if inbox.received == held else 1
            logger.warning("A Dask worker was lost, and with it a fit's unfinished trial.")
        message = (
            f"{MAX_LOSSES} Dask workers in a row were lost while they ran it. Look in their logs. "
            "If memory ran out, set `memory_limit_mb`; if their time did, give them longer."
        )
        return Outcome("failed", message)

    def _attempt(self, task: cluster_task.Task, inbox: "_Inbox", watch: Watcher) -> Outcome | None:
        """None if its Dask worker was lost."""
        progress, done = Progress("waiting"), threading.Event()
        with self._reaching():
            mail = Queue(task.name, self._client)
            future = self._submit(cluster_task.serve, task)
        future.add_done_callback(lambda _: done.set())
        try:
            while True:
                watch(progress)
                ended = done.is_set()  # Before the mail is read, so that none is left behind.
                with self._reaching():
                    messages = mail.get(batch=True)
                for message in messages:
                    if "progress" in message:
                        progress = Progress(**message["progress"])
                    if "warning" in message:
                        self._warn(message["warning"])
                    if "file" in message:
                        inbox.add(message["file"], message["chunk"], message["last"])
                if ended:
                    with self._reaching():
                        # The task's own error says that its worker was cut off, not that we are.
                        if future.status == "error" and isinstance(future.exception(), OSError):
                            return None
                        return future.result()
                if not messages:
                    done.wait(_POLL_S)
        except KilledWorker:
            return None
        finally:
            future.release()  # If its worker is still at it, that ends it.
            mail.close()
            if self._client.status == "running":
                with contextlib.suppress(OSError):
                    Event(task.name, self._client).clear()

    def _submit(self, function: Any, *arguments: Any) -> Any:
        # A request holds its data. Scattered instead, they would be lost with their worker.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
        with self._submitting, dask.config.set(quiet):
            return self._client.submit(function, *arguments, pure=False)

    def _threads_by_host(self) -> Counter[str]:
        if time.monotonic() - self._counted > _RECOUNT_S:
            with self._reaching():
                workers = self._client.nthreads()
            if not workers and (self._threads or self._counted < 0):
                logger.warning("Waiting for a Dask worker to join %s.", self._address)
            hosts = (get_address_host(w) for w, count in workers.items() for _ in range(count))
            self._threads, self._counted = Counter(hosts), time.monotonic()
        return self._threads

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        lost = ConnectionError(f"The Dask scheduler at {self._address} was lost")
        try:
            yield
        except (OSError, CancelledError) as error:
            if getattr(error, "reason", None) == "scheduler-restart":
                lost = ConnectionError(f"The Dask cluster at {self._address} was restarted")
            raise lost from error
        except Exception as error:
            if self._client.status != "running":  # Dask then raises errors of many kinds.
                raise lost from error
            raise


class _Inbox:
    """Puts a fit's files together from their chunks. Each appears only once it is whole."""

    def __init__(self, folder: Path) -> None:
        self.received: set[str] = set()
        self._folder = folder
        self._chunks: list[bytes] = []

    def add(self, name: str, chunk: bytes, last: bool) -> None:
        self._chunks.append(chunk)
        if not last:
            return
        path = self._folder / Path(name).name
        if name == cluster_task.LOG:  # It continues those of earlier attempts.
            with path.open("ab") as log:
                log.writelines(self._chunks)
        else:
            with replacing(path) as partial, partial.open("wb") as file:
                file.writelines(self._chunks)
            self.received.add(name)
        self.close()

    def close(self) -> None:
        """Drop what has come of an unfinished file."""
        self._chunks.clear()
