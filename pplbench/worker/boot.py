"""The worker's entry point: `python boot.py LAUNCH.json`, in any environment that has NumPy.

It is a script because pplbench need not be installed there. Only the packages that the fit names
are mounted, one by one, so nothing else of the main environment leaks in.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import signal
import sys
import threading
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_GENERATIONS = 20


class Mounts:
    """Finds top-level modules at known files."""

    def __init__(self, files: dict[str, str], loose: dict[str, str]) -> None:
        self.files, self.loose = files, loose

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if file := self.loose.get(name):  # As a package, so that `from . import sibling` works.
            beside = [str(Path(file).parent)]
            return spec_from_file_location(name, file, submodule_search_locations=beside)
        return spec_from_file_location(name, self.files[name]) if name in self.files else None


def die_with_parent() -> None:
    """End this process group when the parent's end of standard input closes."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if hasattr(fcntl, "F_SETSIG"):
        # The kernel sends the signal, so it works even while native code holds the interpreter.
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            wait_and_die(lifeline)  # Returns at once, unless the parent has already gone.
    else:
        threading.Thread(target=wait_and_die, args=(lifeline,), daemon=True).start()


def wait_and_die(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def adopt_orphans() -> None:
    """On Linux, a descendant that loses its parent then becomes this process's child."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def end_children() -> None:
    """Each one's own children fall to this process in turn."""
    for _ in range(_GENERATIONS):
        listings = Path("/proc/self/task").glob("*/children")
        if not (children := " ".join(map(_text_or_nothing, listings)).split()):
            return
        for pid in map(int, children):
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _text_or_nothing(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:  # Its thread has ended.
        return ""


def main() -> int:
    die_with_parent()
    adopt_orphans()
    launch = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    with contextlib.suppress(OSError):
        # When memory runs out, Linux should end a fit and not the run.
        Path("/proc/self/oom_score_adj").write_text("1000")
    here = Path(__file__).resolve().parent
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != here]
    # Last, so that a user's file can never shadow an installed package.
    sys.path.extend(str(Path(file).parent) for file in launch["loose"].values())
    if launch["home"] and launch["home"]["working"]:
        sys.path.append(launch["home"]["folder"])
    sys.meta_path.insert(0, Mounts(launch["mounts"], launch["loose"]))
    del sys.argv[1:]  # A user's script may parse its arguments.

    from pplbench.worker.fit import serve

    return serve(launch)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    with contextlib.suppress(OSError):
        end_children()
    # Everything is saved; a PPL's stray threads and exit handlers must not hold the fit up.
    os._exit(status)
