"""The one way through: spec, plan, worker processes, run folder, scoring, report."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pplbench.errors import InputError
from pplbench.execution.executor import Executor, LocalExecutor
from pplbench.execution.request import why_unavailable
from pplbench.execution.runtime import describe_machine
from pplbench.plan.plan import Plan, SpecSource, make_plan
from pplbench.records.result import Result, by_case
from pplbench.report.progress import Detail, ProgressLog
from pplbench.scoring.fit import unscored
from pplbench.scoring.standings import results_in
from pplbench.stats.leaderboard import leaderboard
from pplbench.stats.ranks import ranked
from pplbench.store.folder import RunFolder
from pplbench.workflows.dispatch import Dispatcher
from pplbench.workflows.fitting import Fitter
from pplbench.workflows.load import Run, load
from pplbench.workflows.publishing import publishing
from pplbench.workflows.survey import survey

_MAX_JOBS = 4096


def run(
    spec: SpecSource,
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    oversubscribe: bool = False,
    client: Any = None,
    only: str | Collection[str] | None = None,
    progress: bool = True,
) -> Run:
    """Run an experiment, given as a JSON file's path or as a dict.

    `out` is the run folder: by default a new one under `outputs/`; given again, the run resumes.
    `jobs` fits run at once, each on cores of its own unless you allow it to `oversubscribe`. With
    a Dask `client` they run on its cluster, by default one per thread. `only` picks by label.

    Bad input raises `InputError` before any work. A fit that fails only says so in its row.
    """
    plan = make_plan(spec)
    labels = [only] if isinstance(only, str) else only
    with executor_for(plan, labels, jobs, oversubscribe, client) as executor:
        survey(plan, executor)
        plan.fits(labels)
        store = folder_for(plan, out)
        execute(plan, store, executor, labels, progress="usual" if progress else "none")
    return load(store.path)


@contextmanager
def executor_for(
    plan: Plan, only: Collection[str] | None, jobs: int | None, oversubscribe: bool, client: Any
) -> Iterator[Executor]:
    """`client` is None, a Dask client, or a scheduler's address."""
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= _MAX_JOBS):
        raise InputError(f"jobs: {jobs!r} is not allowed. Give a number from 1 to {_MAX_JOBS:,}.")
    # A label may still change, if a program turns out to need another method.
    fits = plan.fits(None if any(case.surveyed for case in plan.cases) else only)
    picked = [entry for _, entry in fits if only is None or entry.label in only]
    threads = max((entry.resources.threads for entry in picked), default=1)
    if client is None:
        yield LocalExecutor(jobs or 1, threads, oversubscribe)
        return
    try:
        from pplbench.execution.cluster import DaskExecutor, connected
    except ImportError as error:
        raise InputError(f"{error}. Run `python -m pip install distributed`.") from None
    with connected(client) if isinstance(client, str) else nullcontext(client) as opened:
        yield DaskExecutor(opened, jobs)


def folder_for(plan: Plan, out: str | os.PathLike[str] | None) -> RunFolder:
    if out is not None:
        return RunFolder(Path(out))
    return RunFolder.new_under(Path(plan.spec.get("output_root_dir", "outputs")))


def execute(
    plan: Plan,
    store: RunFolder,
    executor: Executor,
    only: Collection[str] | None = None,
    *,
    progress: Detail,
) -> list[Result]:
    with store.claimed(), logged(plan, store, progress) as log, publishing(plan, store) as files:
        results = fit_all(Fitter(plan, store, executor, log, files), only)
        files.publish(results)
    return results


@contextmanager
def logged(
    plan: Plan, store: RunFolder, progress: Detail, told: set[str] | None = None
) -> Iterator[ProgressLog]:
    # One thread, so that our own arithmetic stays off the cores of the fits.
    with ProgressLog(store.path, plan.spec, progress, told) as log, threadpool_limits(1):
        yield log


def fit_all(fitter: Fitter, only: Collection[str] | None = None) -> list[Result]:
    plan, store, executor = fitter.plan, fitter.store, fitter.executor
    # Entries that were not picked keep their place in the results if they are up to date.
    fits = [
        fit
        for fit in plan.fits()
        if only is None or fit.entry.label in only or fitter.is_finished(fit)
    ]
    planned = [unscored(fit) for fit in fits]
    names = [result.fit for result in planned]
    by_name = dict(zip(names, fits, strict=True))
    for row in store.rows_under(plan.written, names):
        fitter.mark_if_stale(by_name[row.fit], row)
    suite = {"suite": plan.suite} if plan.suite else {}
    store.begin(plan.written, names, **describe_machine(), **executor.conditions, **suite)
    if fitter.publisher:
        fitter.publisher.expect(planned)
    fitter.log.begin(len(fits), executor.conditions)
    try:
        for fit in fits:  # Now, so that no environment is built while fits are timed.
            why_unavailable(fit.entry, executor, build=True)
        Dispatcher(fitter).run(fits)
    finally:
        results = ranked(store.finished())
        store.save_summary(results, leaderboard(by_case(results)))
    return results_in(store)
