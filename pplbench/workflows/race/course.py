"""Runs a race's rounds against the clock, and notes each step so that the race resumes."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pplbench.execution.executor import Executor
from pplbench.execution.pace import Paced, Timetable
from pplbench.plan.field import Entrant
from pplbench.plan.lengths import Speed
from pplbench.plan.plan import Plan
from pplbench.records.race import Answer, Race
from pplbench.report.progress import Detail, announce
from pplbench.report.study import SavedFit, saved_fits
from pplbench.scoring.standings import results_in
from pplbench.stats.race import Screening
from pplbench.store.folder import RunFolder
from pplbench.worker.files import digest
from pplbench.workflows.fitting import Fitter
from pplbench.workflows.race.lineup import Lineup
from pplbench.workflows.run import fit_all, logged

T = TypeVar("T")
Keys = Mapping[str, Any]

_GRACE = 0.06  # Of the whole time, after which even a fit that is nearly done is dropped
_LEAST_LEFT = 0.1


class Course:
    def __init__(
        self, lineup: Lineup, minutes: float, store: RunFolder, executor: Executor, progress: Detail
    ) -> None:
        self.lineup, self.store, self.progress, self.seconds = lineup, store, progress, 60 * minutes
        key, saved = digest([lineup.key, minutes]), store.race()
        holds = saved and saved.key == key and saved.answer == (saved.answer and store.answer())
        self.record = saved if saved and holds else Race(key)
        self.paced = Paced(executor, self.record.elapsed_s, self.record.compiling_s)
        self.reference: Keys = {}
        """The spec's key, once there is one."""
        self.entrants: dict[str, Entrant] = {}
        self.speeds: dict[str, Speed] = {}
        self.fits: list[SavedFit] = []

    @property
    def screening(self) -> Screening:
        return Screening(self.fits, [k for k, entrant in self.entrants.items() if entrant.exact])

    @property
    def left_s(self) -> float:
        return max(self.seconds - self.paced.elapsed_s, _LEAST_LEFT * self.seconds)

    def once(self, name: str, step: Callable[[], T]) -> T:
        """Its outcome must be JSON."""
        if name not in self.record.steps:
            outcome = step()
            self._save(steps={**self.record.steps, name: outcome})
        return self.record.steps[name]

    def conclude(self, answer: Answer) -> None:
        self._save(answer=answer)

    def allow(self, seconds: float, per_fit_s: float = math.inf, to_start: float = 1.0) -> None:
        """Sets the timetable from now. Fits may start in the first `to_start` of that time."""
        now = self.paced.elapsed_s
        cut_off = now + seconds + _GRACE * self.seconds
        self.paced.timetable = Timetable(
            now + to_start * seconds, now + seconds, cut_off, per_fit_s
        )

    def screen(
        self, name: str, entrants: Sequence[Entrant], keys: Keys, budgets: Keys | None = None
    ) -> list[SavedFit]:
        """Runs a round in a subfolder, unless that is done."""
        folder = RunFolder(self.store.path / "screening" / name)
        labels = [entrant.label for entrant in entrants]
        self.entrants |= dict(zip(labels, entrants, strict=True))

        def run() -> None:
            self.announce(f"{name.capitalize().replace('-', ' ')}", len(entrants))
            with folder.claimed():
                plan = self.lineup.plan(entrants, {**keys, **self.reference}, name, budgets)
                self.fit(plan, folder, labels)

        self.once(name, run)
        fits = [fit for fit in saved_fits(results_in(folder), folder) if fit.label in labels]
        self.fits += fits
        ok = (replace(fit) for fit in fits if fit.status == "ok")  # Copies, to free their scores
        self.speeds |= {fit.label: Speed.of(fit, fit.scores.times) for fit in ok}
        return fits

    def fit(self, plan: Plan, folder: RunFolder, only: Collection[str] | None = None) -> None:
        with logged(plan, folder, self.progress) as log:
            fit_all(Fitter(plan, folder, self.paced, log), only)

    def announce(self, what: str, entries: int = 0) -> None:
        if self.progress != "none":
            announce(what, entries, self.paced.elapsed_s)

    def _save(self, **changes: Any) -> None:
        if not self.record.answer:  # Asking a finished race again takes none of its time.
            changes |= {"elapsed_s": self.paced.elapsed_s, "compiling_s": self.paced.compiling_s}
        self.record = replace(self.record, **changes)
        self.store.save_race(self.record)
