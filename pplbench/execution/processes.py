"""Measures and ends a worker together with everything that it started."""

import contextlib
import os
import signal

import psutil

MARK = "PPLBENCH_FIT"
"""The environment variable by which a worker's descendants are known, even as orphans."""
_KILL_ROUNDS = 20


class ProcessTree:
    """`pid` must be our child, just started with this `mark`, and lead its own session."""

    def __init__(self, pid: int, mark: str) -> None:
        self._mark = mark
        self._root = psutil.Process(pid)
        # Remembered, because a descendant can leave both the session and its parent.
        self._members = {self._root}
        self._seen = {other for other in psutil.pids() if not self._in_session(other)} | {pid}
        self._summed = 0
        self._shared_once = 0

    def resident_mb(self) -> float:
        self._refresh()
        summed = self._total("memory_info", "rss")
        if len(self._members) == 1 or not psutil.LINUX:
            return summed / 2**20
        # Forked children share pages, which PSS counts once. It is slow, so it waits for a change.
        if abs(summed - self._summed) > 0.01 * summed:
            self._summed, self._shared_once = summed, self._total("memory_full_info", "pss")
        return self._shared_once / 2**20

    def stopped(self) -> bool:
        return self._root.status() == psutil.STATUS_STOPPED

    def wake(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._root.pid, signal.SIGCONT)

    def kill(self) -> None:
        self._refresh()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._root.pid, signal.SIGKILL)
        killed: set[psutil.Process] = set()
        for _ in range(_KILL_ROUNDS):  # One may start another before it dies.
            for process in self._members - killed:
                with contextlib.suppress(psutil.Error):
                    process.kill()  # psutil first makes sure that the id has not been reused.
            killed |= self._members
            self._refresh()
            if self._members <= killed:
                break

    def _refresh(self) -> None:
        """Looks only at new processes, since this takes its time from the worker's own cores."""
        self._members = {process for process in self._members if process.is_running()}
        present = set(psutil.pids())
        for pid in sorted(present - self._seen):
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                if (
                    self._in_session(pid)
                    or process.ppid() in {member.pid for member in self._members}
                    or process.environ().get(MARK) == self._mark
                ):
                    self._members.add(process)
        self._seen = present

    def _in_session(self, pid: int) -> bool:
        try:
            return os.getsid(pid) == self._root.pid
        except OSError:
            return False

    def _total(self, query: str, field: str) -> int:
        total = 0
        for process in self._members:
            with contextlib.suppress(psutil.Error):
                total += getattr(getattr(process, query)(), field)
        return total
