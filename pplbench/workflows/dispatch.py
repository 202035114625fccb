"""Keeps an executor's slots busy with fits.

A thread per running fit only waits for its worker. The main thread prepares and scores, so a
model's code never runs twice at once and Ctrl-C reaches it. It does so on the cores of a slot that
it holds back, and never on those where a fit is being timed.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Iterable
from queue import Empty, SimpleQueue

from pplbench.execution.cores import pinned
from pplbench.plan.cases import Fit
from pplbench.records.request import Outcome
from pplbench.worker.protocol import Progress
from pplbench.workflows.fitting import Fitter, Work

_RECOUNT_S = 1.0  # A cluster may have grown.


class _Stopped(Exception):
    """The run is ending."""


class Dispatcher:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        self._running: dict[int, threading.Thread] = {}
        self._ended: SimpleQueue[tuple[int, Work, Outcome | BaseException]] = SimpleQueue()
        self._unscored: deque[tuple[Work, Outcome | None]] = deque()
        self._stopping = threading.Event()

    def run(self, fits: Iterable[Fit]) -> None:
        """Take each fit to its result. However this ends, no worker is left."""
        waiting = deque(fits)
        try:
            while waiting or self._running or self._unscored:
                slots = self._fitter.executor.slots()
                free = [slot for slot in range(len(slots)) if slot not in self._running]
                spare = len(slots) - len(self._running) - bool(self._unscored)
                idle = False
                with pinned(slots[free[0]] if free else ()):
                    if waiting and spare > 0 and len(self._unscored) <= len(slots):
                        self._start(waiting.popleft(), free[0])
                    elif self._unscored:
                        self._fitter.finish(*self._unscored.popleft())
                    else:
                        idle = True
                self._collect(_RECOUNT_S if idle else 0)
        finally:
            self._stopping.set()
            for thread in self._running.values():
                if thread.is_alive():
                    thread.join()

    def _start(self, fit: Fit, slot: int) -> None:
        work = self._fitter.prepare(fit)
        if work and self._fitter.has_work(work):
            thread = threading.Thread(target=self._execute, args=(work, slot), daemon=True)
            self._running[slot] = thread
            thread.start()
        elif work:
            self._unscored.append((work, None))

    def _execute(self, work: Work, slot: int) -> None:
        def watch(progress: Progress) -> None:
            if self._stopping.is_set():
                raise _Stopped
            show(progress)

        outcome: Outcome | BaseException
        try:
            with self._fitter.log.following(work.fit) as show:
                outcome = self._fitter.execute(work, watch)
        except BaseException as error:
            outcome = error
        self._ended.put((slot, work, outcome))

    def _collect(self, patience_s: float) -> None:
        with contextlib.suppress(Empty):
            while True:
                slot, work, outcome = self._ended.get(timeout=patience_s)
                self._running.pop(slot).join()
                if isinstance(outcome, BaseException):
                    raise outcome
                self._unscored.append((work, outcome))
                patience_s = 0
