"""`pplbench SPEC`"""

import signal
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pplbench.cli.main import FAILED, INTERRUPTED, complain
from pplbench.report.text import printable, shell_word, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="an experiment's JSON file")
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
        "--only", metavar="LABEL", action="append", help="run just this entry; may be repeated"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the fits and what is unavailable; run nothing"
    )


def execute(args: Namespace) -> int:
    # Imported here, so that --help stays quick.
    from pplbench.execution.request import why_unavailable
    from pplbench.plan.plan import make_plan
    from pplbench.report.progress import dry_run
    from pplbench.report.terminal import print_results
    from pplbench.workflows import run
    from pplbench.workflows.survey import survey

    plan = make_plan(args.spec)
    console = terminal()
    options = (args.only, args.jobs, args.oversubscribe, args.scheduler)
    with _termination_as_interrupt(), run.executor_for(plan, *options) as executor:
        if args.dry_run:
            fits = plan.fits(args.only)
            reasons = [why_unavailable(fit.entry, executor, build=False) for fit in fits]
            console.print("\n".join(dry_run(fits, reasons)), soft_wrap=True)
            return 0
        survey(plan, executor)
        plan.fits(args.only)
        store = run.folder_for(plan, args.out)
        resume = _resuming(args, store.path)
        try:
            results = run.execute(plan, store, executor, args.only, progress=True)
        except KeyboardInterrupt:
            complain(f"interrupted. Finished trials are kept. To resume:\n  {resume}")
            return INTERRUPTED
        except OSError as error:
            complain(f"{error}. Finished trials are kept. Put that right, then resume:\n  {resume}")
            return FAILED
    print_results(results, store.path, console)
    console.print(f"\nResults and plots: {printable(str(store.path))}", soft_wrap=True)
    failed = any(result.status != "ok" or result.reference.refusal for result in results)
    return FAILED if failed else 0


def _resuming(args: Namespace, folder: Path) -> str:
    """The command that continues this run, for pasting into a shell."""
    words = ["pplbench", f"./{args.spec}" if args.spec.startswith("-") else args.spec]
    options = [("--out", folder), ("--jobs", args.jobs), ("--scheduler", args.scheduler)]
    for option, value in [*options, *(("--only", label) for label in args.only or ())]:
        if value is not None:
            words += [f"{option}={value}"] if str(value).startswith("-") else [option, str(value)]
    return " ".join(map(shell_word, words + ["--oversubscribe"] * args.oversubscribe))


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Batch systems send SIGTERM when a job's time is up."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
