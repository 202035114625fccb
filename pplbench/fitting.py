"""One fit from plan to row: find what is left to do, have a worker do it, then score it."""

import logging
import traceback
from collections.abc import Sequence
from dataclasses import asdict

from threadpoolctl import threadpool_limits

from pplbench import __version__
from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.execution.request import Request, TrialOrder
from pplbench.execution.supervisor import Outcome, Watcher
from pplbench.metrics.assessment import assess
from pplbench.metrics.cost import Trial, cost
from pplbench.plan.cases import Case
from pplbench.plan.entries import Entry
from pplbench.plan.plan import Plan
from pplbench.store.folder import RunFolder
from pplbench.store.names import fit_name
from pplbench.store.summary import Row, blank_figures, strict
from pplbench.verdicts.reference import Reference
from pplbench.verdicts.same_model import SameModel
from pplbench.verdicts.sources import reference_for
from pplbench.worker.api import Unavailable
from pplbench.worker.files import digest

logger = logging.getLogger(__name__)


class Fit:
    """Call `prepare`, `execute` if `has_work`, and `finish`. Only `execute` waits for a worker."""

    def __init__(self, plan: Plan, case: Case, entry: Entry, store: RunFolder) -> None:
        self.case, self.entry = case, entry
        self._plan, self._store = plan, store
        self._name = fit_name(entry.label, case.point, case.repeat)
        self._folder = store.fit(self._name)
        self._row = self._blank_row()
        self._request: Request | None = None
        self._reference: Reference | None = None
        self._outcome = Outcome("ok")
        self.has_work = False
        self.notes: Sequence[str] = ()

    def is_finished(self, executor: Executor) -> bool:
        """Whether its folder holds all its work. Unlike `prepare`, this drops nothing outdated."""
        if not (self._folder.path.is_dir() and self._identify(executor)):
            return False
        checked = not self._probe or self._folder.has("density")
        whole = checked and not self._folder.missing_trials(self.entry.trials)
        return whole and self._folder.holds(self._key)

    def _identify(self, executor: Executor) -> bool:
        """Work out its request and key. False if it cannot run."""
        try:
            self._workload = workload = self._plan.workload(self.case)
            self._row["data"], self.notes = workload.problem_digest, workload.problem.notes
            self._store.save_problem(workload.problem_digest, workload.problem)
            index = self._plan.catalogue.code
            request = Request(self.entry, workload.variables, self.case.spec, index, executor)
            checkable = self.entry.ppl.density and not request.program.different_model
            self._probe = workload.probe if checkable else None
        except (Unavailable, InputError) as error:
            status = "unavailable" if isinstance(error, Unavailable) else "failed"
            self._outcome = Outcome(status, str(error))
            return False
        self._request = request
        self._row |= {"backend": request.method.backend, "versions": request.versions}
        self._points = self._probe.points if self._probe else None
        seed, repeat = self.entry.seed, self.case.repeat
        self._key = request.key(workload.inputs_digest, seed, repeat, self._points)
        return True

    def prepare(self, executor: Executor) -> None:
        if not self._identify(executor):
            return
        self._find_reference(executor)
        if self._folder.has("trial-0") and not self._folder.holds(self._key):
            logger.warning(
                "%s: its data, code, versions, seed or settings changed, so new trials replace "
                "the earlier ones.",
                self.entry.label,
            )
        self._folder.open_for(self._key, self._workload.variables)
        self._missing = self._folder.missing_trials(self.entry.trials)
        for number in self._missing:
            if (file := self._folder.path / f"trial-{number}.npz").exists():
                logger.warning("%s is damaged, so that trial runs again.", file)
        if self._folder.has("density"):
            self._points = None
        self.has_work = bool(self._missing or self._points)

    def execute(self, watch: Watcher) -> None:
        assert self._request
        self._folder.forget_scores()
        seeds = {
            number: self.entry.trial_seed(self.case.repeat, number) for number in self._missing
        }
        orders = [TrialOrder(number, seed) for number, seed in seeds.items()]
        inputs, results = self._workload.inputs, self._folder.path
        self._outcome = self._request.run(inputs, orders, self._points, results, watch)
        self._folder.note_peak(self._outcome.peak_mb)
        self._missing = self._folder.missing_trials(self.entry.trials)
        if self._missing and self._outcome.status == "ok":
            message = "The worker ended without its trials. Look for an exit in the method's code."
            self._outcome = Outcome("failed", message)

    def finish(self) -> Row:
        """Score the fit if all its trials are there, and save its row."""
        if self._request and not self._missing:
            self._row |= {"status": "ok"} | self._figures()
        else:
            self._row |= {"status": self._outcome.status, "message": self._outcome.message}
        row = strict(self._row)
        self._store.save_row(row, self._plan.written)
        return row

    def _find_reference(self, executor: Executor) -> None:
        found = reference_for(self.case, self._workload, self._plan.catalogue, executor)
        if isinstance(found, Reference):
            self._reference, self.notes = found, [*self.notes, *found.notes]
            self._row["reference"] |= {"source": found.source, "id": found.digest}
        else:
            self._row["reference"]["refusal"] = found

    def _figures(self) -> Row:
        trials = [
            trial | {"values": None, "warmup": None}
            for trial in self._folder.trials(self.entry.trials)
        ]
        figures = cost(trials, self._folder.peak_mb)
        try:
            figures |= self._scores(trials)
        except OSError:
            raise
        except Exception as error:
            with self._folder.log.open("a", encoding="utf-8") as log:
                traceback.print_exc(file=log)
            cause = InputError.from_plugin("Scoring failed", error)
            return figures | {"status": "failed", "message": f"{cause} The draws are kept."}
        verdict = self._same_model()
        if verdict.status != "different" and "same_model" in figures:  # The draws gave it away.
            verdict = SameModel(**figures["same_model"])
        flags = figures["flags"] + ["different_model"] * (verdict.status == "different")
        return figures | {"flags": flags, "same_model": asdict(verdict)}

    def _scores(self, trials: Sequence[Trial]) -> Row:
        workload, entry = self._workload, self.entry
        threshold = self.case.spec["accuracy_threshold"]
        basis = [
            self._key,
            entry.trials,
            entry.kind,
            workload.model_digest,
            workload.problem_digest,
            self._reference and [self._reference.digest, threshold],
        ]
        key = digest([__version__, basis])
        if self._folder.has("scores") and (saved := self._folder.read("scores"))["key"] == key:
            return saved["row"]
        with threadpool_limits(1):  # Other cores may be timing other fits.
            result = assess(self._folder, entry, workload, trials, self._reference, threshold)
        scores = result.details | {"key": key, "row": result.figures}
        self._folder.save_scores(scores, result.posterior if result.changed else None)
        return result.figures

    def _same_model(self) -> SameModel:
        assert self._request
        if declared := self._request.program.different_model:
            return SameModel("different", message=declared)
        if not self.entry.ppl.density:
            return SameModel("not_checked", message=f"{self.entry.ppl.name} gives no log density.")
        if not self._probe:
            return SameModel("not_checked", message="The model gives no log joint.")
        if not self._folder.has("density"):
            return SameModel("not_checked", message=self._outcome.message)
        return self._probe.judge(self._folder.read("density"), self.entry.resources.dtype)

    def _blank_row(self) -> Row:
        entry, resources = self.entry, self.entry.resources
        return {
            "label": entry.label,
            "ppl": entry.ppl.name,
            "method": entry.method,
            "kind": entry.kind,
            "case": self.case.point,
            "repeat": self.case.repeat,
            "status": None,
            "message": None,
            **blank_figures(),
            "model": self.case.model.info.name,
            "backend": None,
            "trials": entry.trials,
            "num_warmup": entry.num_warmup,
            "num_draws": entry.num_draws,
            "threads": resources.threads,
            "dtype": resources.dtype,
            "device": resources.device,
            "profiled": self.case.spec["profile_run"],
            "color": entry.color,
            "fit": self._name,
            "data": None,
        }
