"""Lets several fits' workers live at once, while only one of them runs."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from pplbench.models.memory import free_mb
from pplbench.records.request import Watcher
from pplbench.worker.protocol import Progress

logger = logging.getLogger(__name__)

T = TypeVar("T")
_HEADROOM = 1.5


def in_turns(jobs: Sequence[Callable[[Watcher], T]]) -> list[T]:
    """Each job runs a worker `in_turns`, and passes its progress to the watcher that it is given.

    All start and compile first, one after another. Then each runs trial 0, then each trial 1.
    """
    turns = _Turns(len(jobs))
    results: dict[int, T] = {}
    errors: list[BaseException] = []

    def run(number: int) -> None:
        try:
            turns.wait(number)
            if not errors:
                results[number] = jobs[number](lambda progress: watch(number, progress))
        except BaseException as error:
            errors.append(error)
        finally:
            turns.leave(number)

    def watch(number: int, progress: Progress) -> None:
        if progress.stopped_mb is not None:
            turns.rest(number, progress.trial, progress.stopped_mb)
        if errors:
            raise errors[0]

    threads = [threading.Thread(target=run, args=(n,), daemon=True) for n in range(len(jobs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(jobs))]


class _Turns:
    def __init__(self, count: int) -> None:
        self._changed = threading.Condition()
        self._next: dict[int, float] = dict.fromkeys(range(count), -1)
        """Each job's next trial. The least goes first, so a resumed fit that lags catches up."""
        self._running = 0
        self._largest_mb = 0.0
        self._crowded = False

    def wait(self, number: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._running == number)

    def rest(self, number: int, trial: int | None, held_mb: float) -> None:
        with self._changed:
            self._next[number] = float("inf") if trial is None else trial
            self._largest_mb = max(self._largest_mb, held_mb)
            self._require_room()
            self._pass_on()
        self.wait(number)

    def leave(self, number: int) -> None:
        with self._changed:
            del self._next[number]
            self._pass_on()

    def _pass_on(self) -> None:
        if self._crowded:  # The first that has started runs to its end, and frees its memory.
            self._running = min(self._next, default=-1)
        else:
            self._running = min(self._next, key=self._next.__getitem__, default=-1)
        self._changed.notify_all()

    def _require_room(self) -> None:
        needed = _HEADROOM * self._largest_mb
        if len(self._next) > 1 and not self._crowded and (free := free_mb()) < needed:
            self._crowded = True
            logger.warning(
                "interleave: the waiting workers would not fit in memory (%s MB are free, and one "
                "may need %s), so these entries run one after another.",
                f"{max(free, 0):,.0f}",
                f"{needed:,.0f}",
            )
