"""Holds fits to a timetable, on a clock that stands still while they compile."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pplbench.execution.cores import Cores
from pplbench.execution.executor import Executor
from pplbench.records.request import Outcome, Request, Watcher
from pplbench.worker.protocol import Progress

REMEDY = "Give the race more --minutes."
_TOO_LATE, _TOO_SLOW = f"No time was left for it. {REMEDY}", f"It was too slow. {REMEDY}"


@dataclass(frozen=True)
class Timetable:
    """Readings of the clock, and the seconds of sampling that one fit may have."""

    last_start: float = math.inf
    finish: float = math.inf
    """The slowest fits are dropped as soon as the others would otherwise end later."""
    cut_off: float = math.inf
    per_fit_s: float = math.inf


@dataclass(eq=False)
class _Lane:
    trials: Sequence[int]
    begun: int = 0
    sampled_s: float = 0.0

    @property
    def left_s(self) -> float:
        """The least that its further trials will take, if they are like those so far."""
        return self.sampled_s / max(self.begun, 1) * (len(self.trials) - self.begun)


class _Dropped(Exception):
    pass


class Paced:
    """An executor in front of another."""

    conditions: Mapping[str, Any]

    def __init__(self, executor: Executor, elapsed_s: float = 0, compiling_s: float = 0) -> None:
        self.conditions, self.resolve = {**executor.conditions, "paced": True}, executor.resolve
        self.timetable, self.compiling_s = Timetable(), compiling_s
        self._executor, self._lock = executor, threading.Lock()
        self._zero = self._compiled_until = time.monotonic() - elapsed_s - compiling_s
        self._lanes: list[_Lane] = []
        self.started, self.sampling_s = 0, 0.0

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._zero - self.compiling_s

    def slots(self) -> Sequence[Cores]:
        return self._executor.slots()

    def run(self, request: Request, inputs: Path, results: Path, watch: Watcher) -> Outcome:
        if not request.seeds:  # A question must have its answer.
            return self._executor.run(request, inputs, results, watch)
        if self.elapsed_s > self.timetable.last_start:
            return Outcome("timeout", _TOO_LATE)
        lane, polled = _Lane(list(request.seeds)), time.monotonic()
        slots = 1 if request.in_turns else max(len(self.slots()), 1)

        def timing(progress: Progress) -> None:
            nonlocal polled
            with self._lock:
                self._note(lane, progress, polled)
                starting = not lane.begun and progress.phase != "compiling"
                if (starting or progress.phase == "sampling") and self._is_too_slow(lane, slots):
                    raise _Dropped
            watch(progress)  # It may wait for its turn there.
            polled = time.monotonic()

        with self._lock:
            self._lanes.append(lane)
            self.started += 1
        try:
            return self._executor.run(request, inputs, results, timing)
        except _Dropped:
            return Outcome("timeout", _TOO_SLOW)
        finally:
            with self._lock:
                self._lanes.remove(lane)

    def _note(self, lane: _Lane, progress: Progress, since: float) -> None:
        now = time.monotonic()
        if progress.phase == "compiling":  # Fits that compile at once stop the clock only once.
            self.compiling_s += now - max(since, self._compiled_until)
            self._compiled_until = now
        elif progress.phase == "sampling" and progress.trial is not None:
            lane.begun = lane.trials.index(progress.trial) + 1
            lane.sampled_s += now - since
            self.sampling_s += now - since

    def _is_too_slow(self, lane: _Lane, slots: int) -> bool:
        table, now = self.timetable, self.elapsed_s
        late = now + sum(each.left_s for each in self._lanes) / slots > table.finish
        slowest = lane.left_s >= max(each.left_s for each in self._lanes) and lane.left_s > 0
        greedy = lane.sampled_s + lane.left_s > table.per_fit_s
        return greedy or (late and slowest) or now > table.cut_off
