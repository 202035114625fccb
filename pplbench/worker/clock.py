"""Wall time, CPU time and peak memory of one timed region."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_PROC = Path("/proc")
_REPORT_EVERY_S = 0.5


class Stopwatch:
    """Implements `Clock`. CPU time and memory are None where there is no /proc to read."""

    def __init__(self, report: Callable[[int], None] = lambda done: None) -> None:
        self.wall_s = 0.0
        self.cpu_s = 0.0 if (_PROC / "self/stat").exists() else None
        self.peak_mb: float | None = None
        self.ticks: list[tuple[int, float]] = []
        self._report = report
        self._reported = 0.0
        self._paused = False

    def __enter__(self) -> "Stopwatch":
        with contextlib.suppress(OSError):
            (_PROC / "self/clear_refs").write_text("5")  # Forgets the peak so far.
        self._start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()
        with contextlib.suppress(OSError, IndexError):
            status = (_PROC / "self/status").read_text()
            self.peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def tick(self, done: int) -> None:
        elapsed = self.wall_s + time.perf_counter() - self._wall_start
        self.ticks.append((done, elapsed))
        if elapsed - self._reported > _REPORT_EVERY_S:
            self._reported = elapsed
            self._report(done)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        if self._paused:
            yield
            return
        self._stop()
        self._paused = True
        try:
            yield
        finally:
            self._paused = False
            self._start()

    def _start(self) -> None:
        self._cpu_start = _children_cpu_s() + time.process_time()
        self._wall_start = time.perf_counter()

    def _stop(self) -> None:
        self.wall_s += time.perf_counter() - self._wall_start
        if self.cpu_s is not None:
            self.cpu_s += max(0.0, time.process_time() + _children_cpu_s() - self._cpu_start)


def _has_children() -> bool:
    """Asked first, since reading all of /proc is slow on a busy host."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):  # macOS has neither waitid nor /proc.
        return False
    return True


def _children_cpu_s() -> float:
    """CPU time of all descendants. `os.times` alone misses those that are still running."""
    children: dict[int, list[tuple[int, int]]] = {}
    for stat in _PROC.glob("[0-9]*") if _has_children() else ():
        with contextlib.suppress(OSError, IndexError):
            fields = (stat / "stat").read_bytes().rpartition(b")")[2].split()
            ticks = sum(map(int, fields[11:15]))  # utime, stime, cutime, cstime
            children.setdefault(int(fields[1]), []).append((int(stat.name), ticks))
    total, parents = 0, [os.getpid()]
    while parents:
        for pid, ticks in children.pop(parents.pop(), []):
            total += ticks
            parents.append(pid)
    ended = os.times()
    return total / os.sysconf("SC_CLK_TCK") + ended.children_user + ended.children_system
