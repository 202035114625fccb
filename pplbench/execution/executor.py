"""Where fits run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from pplbench.errors import InputError
from pplbench.execution.cores import Cores, capacity, divide
from pplbench.execution.runtime import Resolver, runtime_for
from pplbench.execution.supervisor import supervise
from pplbench.records.request import Outcome, Request, Watcher


class Executor(Protocol):
    conditions: Mapping[str, Any]
    """What the run records of it."""
    resolve: Resolver
    """What would run a method there."""

    def slots(self) -> Sequence[Cores]:
        """One for each fit that may run now, with its cores on this machine."""

    def run(self, request: Request, inputs: Path, results: Path, watch: Watcher) -> Outcome:
        """Leave each finished trial in `results`. Only `run_trials` calls it, from any thread."""


class LocalExecutor:
    """Runs `jobs` fits at once, none of which has more than `threads` threads."""

    conditions: Mapping[str, Any]

    def __init__(self, jobs: int = 1, threads: int = 1, oversubscribe: bool = False) -> None:
        cores = capacity()
        crowded = jobs * threads > cores
        if crowded and jobs > 1 and not oversubscribe:
            raise InputError(
                f"jobs: {jobs:,} fits of {threads} thread{'s' * (threads > 1)} need "
                f"{jobs * threads:,} cores, and there are {cores}. Sharing cores would distort the "
                f"timings. Use --jobs {max(1, cores // threads)}, or accept that with "
                "--oversubscribe."
            )
        self.conditions = {"jobs": jobs, "oversubscribed": crowded, "scheduler": None}
        self._slots = divide(jobs, threads) if jobs > 1 and not crowded else [()] * jobs
        self.resolve = Resolver(runtime_for)

    def slots(self) -> Sequence[Cores]:
        return self._slots

    def run(self, request: Request, inputs: Path, results: Path, watch: Watcher) -> Outcome:
        runtime = self.resolve(request.dependencies)
        return supervise(request, inputs, results, runtime, watch, len(self._slots))
