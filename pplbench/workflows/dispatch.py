"""Keeps an executor's slots busy with fits.

A thread per running fit only waits for its worker. The main thread prepares and scores, so a
model's code never runs twice at once and Ctrl-C reaches it. It does so on the cores of a slot that
it holds back, and never on those where a fit is being timed.
"""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from queue import Empty, SimpleQueue

from pplbench.execution.cores import pinned
from pplbench.execution.turns import in_turns
from pplbench.plan.cases import Fit
from pplbench.records.request import Outcome, Watcher
from pplbench.worker.protocol import Progress
from pplbench.workflows.fitting import Fitter
from pplbench.workflows.work import Work

logger = logging.getLogger(__name__)

_RECOUNT_S = 1.0  # A cluster may have grown.

_Batch = Sequence[Fit | Work]
"""What shares a slot: one fit, or the fits of a case that take turns."""
_Ended = Sequence[tuple[Work, Outcome | None]]


class _Stopped(Exception):
    """The run is ending."""


class Dispatcher:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter = fitter
        self._running: dict[int, threading.Thread] = {}
        self._ended: SimpleQueue[tuple[int, _Ended | BaseException]] = SimpleQueue()
        self._unscored: deque[_Ended] = deque()
        self._stopping = threading.Event()
        self._local = not fitter.executor.conditions["scheduler"]

    def run(self, fits: Sequence[Fit]) -> None:
        """Take each fit to its result. However this ends, no worker is left."""
        if not self._local and any(fit.case.spec.get("interleave") for fit in fits):
            logger.warning("interleave: it needs one machine, so on a cluster no fit takes turns.")
        waiting = deque(self._batches(fits))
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
                        ended = self._unscored.popleft()
                        left = [more for each in ended for more in self._fitter.finish(*each)]
                        waiting.extendleft(reversed(list(self._batches(left))))
                    else:
                        idle = True
                self._collect(_RECOUNT_S if idle else 0)
        finally:
            self._stopping.set()
            for thread in self._running.values():
                if thread.is_alive():
                    thread.join()

    def _batches(self, items: Iterable[Fit | Work]) -> Iterator[_Batch]:
        def company(item: Fit | Work) -> int:
            case = (item.fit if isinstance(item, Work) else item).case
            return id(case if self._local and case.spec.get("interleave") else item)

        return (list(batch) for _, batch in groupby(items, company))

    def _start(self, batch: _Batch, slot: int) -> None:
        prepared = (self._fitter.prepare(each) if isinstance(each, Fit) else each for each in batch)
        works = [(work, work.is_left) for work in prepared if work]
        if any(left for _, left in works):
            thread = threading.Thread(target=self._execute, args=(works, slot), daemon=True)
            self._running[slot] = thread
            thread.start()
        elif works:
            self._unscored.append([(work, None) for work, _ in works])

    def _execute(self, works: Sequence[tuple[Work, bool]], slot: int) -> None:
        ended: _Ended | BaseException
        try:
            if len(busy := [work for work, left in works if left]) == 1:
                outcomes = iter([self._outcome(busy[0], lambda progress: None)])
            else:
                busy = [replace(w, request=replace(w.request, in_turns=True)) for w in busy]
                outcomes = iter(in_turns([partial(self._outcome, work) for work in busy]))
            ended = [(work, next(outcomes) if left else None) for work, left in works]
        except BaseException as error:
            ended = error
        self._ended.put((slot, ended))

    def _outcome(self, work: Work, take_turns: Watcher) -> Outcome:
        def watch(progress: Progress) -> None:
            if self._stopping.is_set():
                raise _Stopped
            show(progress)
            take_turns(progress)

        with self._fitter.log.following(work.fit) as show:
            return self._fitter.execute(work, watch)

    def _collect(self, patience_s: float) -> None:
        with contextlib.suppress(Empty):
            while True:
                slot, ended = self._ended.get(timeout=patience_s)
                self._running.pop(slot).join()
                if isinstance(ended, BaseException):
                    raise ended
                self._unscored.append(ended)
                patience_s = 0
