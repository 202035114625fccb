"""What the commands that run fits share: their flags, and how they stop and resume."""

import signal
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pplbench.cli.main import FAILED, INTERRUPTED, complain
from pplbench.report.text import shell_word


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="the run folder (default: a new one under outputs/); given again, the run resumes",
    )
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=int,
        help="fits to run side by side, each on its own cores (default: 1, or one per Dask thread)",
    )
    parser.add_argument(
        "--oversubscribe",
        action="store_true",
        help="allow --jobs to exceed the cores, which distorts the timings",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the fits on this Dask cluster")
    parser.add_argument(
        "--verbose", action="store_true", help="tell of every fit, and print every table"
    )


def resuming(
    command: Sequence[str],
    files: Sequence[str],
    options: Sequence[tuple[str, object]],
    args: Namespace,
    folder: Path,
) -> str:
    """The command that continues this run, for pasting into a shell."""
    words = ["pplbench", *command, *(f"./{f}" if f.startswith("-") else f for f in files)]
    shared = [("--out", folder), ("--jobs", args.jobs), ("--scheduler", args.scheduler)]
    for option, value in [*shared, *options]:
        if value is not None:
            words += [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
    words += ["--oversubscribe"] * args.oversubscribe + ["--verbose"] * args.verbose
    return " ".join(map(shell_word, words))


def stopped(error: KeyboardInterrupt | OSError, resume: str) -> int:
    """Says how to go on, and returns the exit status."""
    if isinstance(error, OSError):
        complain(f"{error}. Finished trials are kept. Put that right, then resume:\n  {resume}")
        return FAILED
    complain(f"interrupted. Finished trials are kept. To resume:\n  {resume}")
    return INTERRUPTED


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Batch systems send SIGTERM when a job's time is up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
