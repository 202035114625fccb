"""Runs a race's rounds against the clock, and notes each step so that the race resumes."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pplbench.errors import InputError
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
from pplbench.worker.files import digest, read_json, write_json
from pplbench.workflows.fitting import Fitter
from pplbench.workflows.race.lineup import Lineup
from pplbench.workflows.run import fit_all, logged

T = TypeVar("T")
Keys = Mapping[str, Any]

SCRIPT = "winner.py"
_SCREENING = ("probe", "heat-1", "heat-2")
_GRACE = 0.06  # Of the whole time, after which even a fit that is nearly done is dropped
_LEAST_LEFT = 0.1


class Course:
    def __init__(
        self, lineup: Lineup, minutes: float, store: RunFolder, executor: Executor, progress: Detail
    ) -> None:
        self.lineup, self.store, self.progress, self.seconds = lineup, store, progress, 60 * minutes
        self.record = _resumed(store, digest([lineup.key, minutes]))
        self.paced = Paced(executor, self.record.elapsed_s, self.record.compiling_s)
        self.reference: Keys = {}
        """The spec's key, once there is one."""
        self.entrants: dict[str, Entrant] = {}
        self.speeds: dict[str, Speed] = {}
        self.fits: list[SavedFit] = []
        self.start_s = 0.0
        """What a fit costs besides sampling and compiling, such as its imports and its scoring."""
        self._told: set[str] = set()

    @property
    def screening(self) -> Screening:
        heats = [fit for fit in self.fits if fit.trials > 1]  # A probe shows too little to count.
        return Screening(heats, [k for k, entrant in self.entrants.items() if entrant.exact])

    @property
    def left_s(self) -> float:
        return max(self.seconds - self.paced.elapsed_s, _LEAST_LEFT * self.seconds)

    def once(self, name: str, step: Callable[[], T]) -> T:
        """Its outcome must be JSON."""
        if name not in self.record.steps:
            outcome = step()
            self._save(steps={**self.record.steps, name: outcome})
        return self.record.steps[name]

    def plan(
        self, name: str, entrants: Sequence[Entrant], keys: Keys, budgets: Keys | None = None
    ) -> Plan:
        seeds = f"{name} {self.record.number}"
        return self.lineup.plan(entrants, {**self.reference, **keys}, seeds, budgets)

    def run_final(self, plan: Plan) -> None:
        self.record = replace(self.record, specs=[*self.record.specs, digest(plan.written)])
        self.store.save_race(self.record)
        write_json(self.store.path / "spec.json", plan.written)
        self.fit(plan, self.store)

    def conclude(self, answer: Answer) -> None:
        if answer.code and not self.record.answer:  # The user may have built on it since.
            (self.store.path / SCRIPT).write_text(answer.code, encoding="utf-8")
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

        def run() -> float:
            paced = self.paced
            started, aside = paced.started, paced.elapsed_s - paced.sampling_s
            self.announce(f"{name.capitalize().replace('-', ' ')}", len(entrants))
            with folder.claimed():
                self.fit(self.plan(name, entrants, keys, budgets), folder, labels)
            aside = paced.elapsed_s - paced.sampling_s - aside
            return max(aside, 0) / max(paced.started - started, 1)

        self.start_s = self.once(name, run)
        fits = [fit for fit in saved_fits(results_in(folder), folder) if fit.label in labels]
        self.fits += fits
        ok = (replace(fit) for fit in fits if fit.status == "ok")  # Copies, to free their scores
        self.speeds |= {fit.label: Speed.of(fit, fit.scores.times) for fit in ok}
        return fits

    def fit(self, plan: Plan, folder: RunFolder, only: Collection[str] | None = None) -> None:
        with logged(plan, folder, self.progress, self._told) as log:
            fit_all(Fitter(plan, folder, self.paced, log), only)

    def announce(self, what: str, entries: int = 0) -> None:
        if self.progress != "none":
            announce(what, entries, self.paced.elapsed_s)

    def _save(self, **changes: Any) -> None:
        if not self.record.answer:  # Asking a finished race again takes none of its time.
            changes |= {"elapsed_s": self.paced.elapsed_s, "compiling_s": self.paced.compiling_s}
        self.record = replace(self.record, **changes)
        self.store.save_race(self.record)


def _resumed(store: RunFolder, key: str) -> Race:
    """The folder's race, or a new one. Raises `InputError` if that would replace other work."""
    saved, script = store.race() or Race(""), store.path / SCRIPT
    ran, written = read_json(store.path / "run.json"), read_json(store.path / "spec.json")
    specs = [spec for spec in (written, ran and ran.get("spec")) if spec]
    foreign = any(digest(spec) not in saved.specs for spec in specs)
    whole = all((store.path / "screening" / n).is_dir() for n in _SCREENING if n in saved.steps)
    resumes = saved.key == key and whole and saved.answer == store.answer()
    code = saved.answer and saved.answer.code
    edited = not resumes and script.exists() and script.read_bytes() != (code or "").encode()
    if foreign or edited:
        raise InputError(
            f"{store.path} holds a run, a spec.json or a {SCRIPT} that no race wrote, so it is "
            "left alone. Choose a new folder."
        )
    if resumes:
        return saved
    script.unlink(missing_ok=True)
    return Race(key, saved.number + bool(saved.key), saved.specs)
