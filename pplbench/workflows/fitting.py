"""One fit from plan to result: find what is left to do, have a worker do it, then score it."""

import logging
from dataclasses import dataclass, replace

from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.execution.home import changed_file
from pplbench.execution.request import make_request, question_request, request_key
from pplbench.execution.trials import run_trials, work_left
from pplbench.plan.cases import CaseData, Fit
from pplbench.plan.plan import Plan
from pplbench.records.request import Inputs, Outcome, Request, Watcher
from pplbench.records.result import ReferenceUsed, Result
from pplbench.report.progress import ProgressLog
from pplbench.scoring.evidence import Evidence
from pplbench.scoring.fit import scored, unscored
from pplbench.stats.reference import Reference
from pplbench.store.fit_folder import FitFolder
from pplbench.store.folder import RunFolder
from pplbench.worker.api import Unavailable
from pplbench.worker.protocol import Progress
from pplbench.workflows.predictions import lacks_predictions, predict
from pplbench.workflows.references import reference_for

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """A fit that can run."""

    fit: Fit
    data: CaseData
    request: Request
    inputs: Inputs
    folder: FitFolder
    key: str
    """Of all that decides its trials."""
    result: Result
    """What is known before them."""
    reference: Reference | None = None


@dataclass(frozen=True)
class Fitter:
    """`prepare` a fit, `execute` any work left, and `finish` it. Only `execute` waits."""

    plan: Plan
    store: RunFolder
    executor: Executor
    log: ProgressLog

    def is_finished(self, fit: Fit) -> bool:
        """Whether its folder holds all its work. Unlike `prepare`, this drops nothing outdated."""
        if not self.store.fit(unscored(fit).fit).path.is_dir():
            return False
        if isinstance(work := self._identify(fit), Result):
            return False
        return not _outdated(work) and not self.has_work(work)

    def prepare(self, fit: Fit) -> Work | None:
        """None if it cannot run, in which case its result says why."""
        if isinstance(work := self._identify(fit), Result):
            self._save(work, reused=False)
            return None
        found = reference_for(fit.case, work.data, self.plan.catalogue, self.executor)
        if isinstance(found, Reference):
            self.log.notes(found.notes)
            work, used = replace(work, reference=found), ReferenceUsed(found.source, found.digest)
        else:
            used = ReferenceUsed(refusal=found)
        folder = work.folder
        if cause := _outdated(work):
            if folder.has("trial-0"):
                message = "%s: %s changed, so new trials replace the earlier ones."
                logger.warning(message, fit.entry.label, cause)
            folder.discard()
        folder.open_for(work.key, work.data.variables, work.data.names_in(fit.entry))
        for number in folder.missing_trials(work.request.seeds):
            if (file := folder.path / f"trial-{number}.npz").exists():
                logger.warning("%s is damaged, so that trial runs again.", file)
        return replace(work, result=replace(work.result, reference=used))

    def has_work(self, work: Work) -> bool:
        trials = work_left(work.request, work.inputs, work.folder)
        return trials or lacks_predictions(work.fit, work.data, work.folder)

    def execute(self, work: Work, watch: Watcher) -> Outcome:
        fit, data, folder = work.fit, work.data, work.folder
        folder.forget_scores()
        outcome = run_trials(work.request, work.inputs, folder, self.executor, watch)
        if outcome.status != "ok" or not lacks_predictions(fit, data, folder):
            return outcome
        request = question_request(fit, data, self.plan.catalogue.code, self.executor)
        return predict(fit, data, folder, request, self.executor, watch)

    def finish(self, work: Work, outcome: Outcome | None) -> None:
        """Score it if all its trials are there. `outcome` is None if no worker was needed."""
        ended = outcome or Outcome("ok")
        if ended.status != "ok" and work.folder.missing_trials(work.request.seeds):
            result = replace(work.result, status=ended.status, message=ended.message)
        else:
            with self.log.following(work.fit) as show:
                show(Progress("scoring"))
                evidence = Evidence(work.fit, work.data, work.folder, work.reference)
                result = scored(work.result, evidence, ended)
        self._save(result, reused=outcome is None)

    def _identify(self, fit: Fit) -> Work | Result:
        result = unscored(fit)
        try:
            data = self.plan.data(fit.case)
            result = replace(result, data=data.problem_digest)
            self.log.notes(data.problem.notes)
            self.store.save_problem(data.problem_digest, data.problem)
            request = make_request(fit, data, self.plan.catalogue.code, self.executor)
            inputs = data.inputs_for(fit.entry)
        except (Unavailable, InputError) as error:
            status = "unavailable" if isinstance(error, Unavailable) else "failed"
            return replace(result, status=status, message=str(error))
        result = replace(result, backend=request.backend, versions=request.versions)
        given = data.data_digest_of(fit.entry)
        key = request_key(request, given, fit.entry.seed, fit.case.repeat, inputs.points)
        return Work(fit, data, request, inputs, self.store.fit(result.fit), key, result)

    def _save(self, result: Result, reused: bool) -> None:
        self.store.save_result(result, self.plan.written)
        self.log.finished(result, reused)


def _outdated(work: Work) -> str | None:
    """What has changed since the trials in its folder were made."""
    if not work.folder.holds(work.key):
        return "its data, code, versions, seed or settings"
    if not work.request.home:
        return None
    distinct = {repr(read): read for read in work.folder.files_read()}.values()
    changed = (changed_file(read, work.fit.entry.folder) for read in distinct)
    return next(filter(None, changed), None)
