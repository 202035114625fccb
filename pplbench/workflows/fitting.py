"""One fit from plan to result: find what is left to do, have a worker do it, then score it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.execution.request import make_request, question_request, request_key
from pplbench.execution.trials import run_trials
from pplbench.plan.budget import at_length, attempts_with_next
from pplbench.plan.cases import CaseData, Fit
from pplbench.plan.plan import Plan
from pplbench.plan.references import ready_reference, reference_wanted
from pplbench.records.request import Outcome, Watcher
from pplbench.records.result import Attempt, Result
from pplbench.report.progress import ProgressLog
from pplbench.scoring.evidence import Evidence
from pplbench.scoring.fit import scored, unscored
from pplbench.store.folder import RunFolder
from pplbench.worker.api import Unavailable
from pplbench.worker.files import digest
from pplbench.worker.protocol import Progress
from pplbench.workflows.predictions import lacks_predictions, predict
from pplbench.workflows.publishing import Publisher
from pplbench.workflows.references import Standard, standard_for
from pplbench.workflows.side_runs import SideRuns
from pplbench.workflows.work import Work

logger = logging.getLogger(__name__)

_LIMITS = ("timeout", "out_of_memory")


@dataclass(frozen=True)
class Fitter:
    """`prepare` a fit, `execute` any work left, and `finish` it. Only `execute` waits."""

    plan: Plan
    store: RunFolder
    executor: Executor
    log: ProgressLog
    publisher: Publisher | None = None
    _judged: dict[str | None, list[Fit]] = field(default_factory=dict)
    """The finished fits, by the id of the reference that judged them."""

    def is_finished(self, fit: Fit) -> bool:
        """Whether its folder holds all its work. Unlike `prepare`, this drops nothing outdated."""
        if not self.store.fit(unscored(fit).fit).path.is_dir():
            return False
        if isinstance(work := self._identify(fit), Result):
            return False
        return not work.outdated() and not work.is_left

    def mark_if_stale(self, fit: Fit, row: Result) -> None:
        """A run may stop before it comes to this fit, and an outdated row must not stand then."""
        if isinstance(work := self._identify(fit), Result):
            cause = "what it needs to run" if row.status == "ok" else None
        else:
            cause = work.outdated() if row.status != "unavailable" else None
            cause = cause or (_otherwise_judged(work, row) if row.status == "ok" else None)
        if cause:
            message = f"Since it ran, {cause} changed. Resume the run to replace it."
            stale = replace(unscored(fit), status="stale", message=message, data=row.data)
            self.store.save_result(stale, self.plan.written)

    def prepare(self, fit: Fit) -> Work | None:
        """None if it cannot run, in which case its result says why."""
        if isinstance(work := self._identify(fit), Result):
            self._save(work, reused=False)
            return None
        self.log.notes(self._standard(work).notes)
        if work.outdated():
            work.folder.longer.discard()
        work.open()
        return work

    def execute(self, work: Work, watch: Watcher) -> Outcome:
        fit, data, folder = work.fit, work.data, work.folder
        folder.forget_scores()
        outcome = run_trials(work.request, work.inputs, folder, self.executor, watch)
        if outcome.status != "ok" or not lacks_predictions(fit, data, folder):
            return outcome
        request = question_request(fit, data, self.plan.catalogue.code, self.executor)
        return predict(fit, data, folder, request, self.executor, watch)

    def finish(self, work: Work, outcome: Outcome | None) -> Sequence[Fit | Work]:
        """Score it if all its trials are there. `outcome` is None if no worker was needed.

        Returns what that leaves to do: a longer attempt, and fits to score again.
        """
        ended, home = outcome or Outcome("ok"), self.store.fit(work.result.fit)
        standard = self._standard(work)
        if ended.status != "ok" and work.missing_trials:
            self._give_up(work, ended, standard)
            return []
        if work.folder != home:
            work.folder.succeed(home)
            work = replace(work, folder=home)
        result = self._scored(work, ended, standard)
        again = [] if standard.judge else self._judged.pop(result.reference.id, [])
        if longer := self._longer(work, result):
            meanwhile = replace(result, message="The run stopped before a longer one. Resume it.")
            self.store.save_result(meanwhile, self.plan.written)
            self.log.lengthened(result, longer.fit)
            return [longer, *again]
        home.longer.discard()
        self._save(result, reused=outcome is None)
        if standard.judge:
            self._judged.setdefault(result.reference.id, []).append(work.planned)
        return again

    def _scored(self, work: Work, outcome: Outcome, standard: Standard) -> Result:
        with self.log.following(work.fit) as show:
            show(Progress("scoring"))
            evidence = Evidence(
                work.fit, work.data, work.folder, standard.judge, work.attempts[:-1]
            )
            result = scored(replace(work.result, reference=standard.used), evidence, outcome)
            caveats = standard.challenged_by(result, evidence)
        if evidence.reference and not standard.judge:
            return self._scored(work, outcome, standard)
        caveats = [*result.reference.caveats, *caveats]
        return replace(result, reference=replace(result.reference, caveats=caveats))

    def _give_up(self, work: Work, outcome: Outcome, standard: Standard) -> None:
        """A limit ends a budget early, and the shorter attempt stands. A crash fails the fit."""
        home = self.store.fit(work.result.fit)
        if work.folder != home and work.folder.log.exists():
            with home.log.open("ab") as log:
                log.write(work.folder.log.read_bytes())
        shorter = self._identify(work.planned) if work.folder != home else None
        if isinstance(shorter, Work) and outcome.status in _LIMITS:
            result = self._scored(shorter, Outcome("ok"), standard)
            result = replace(result, message=f"A longer attempt did not finish. {outcome.message}")
            logger.warning("%s: %s", result.label, result.message)
            if standard.judge:
                self._judged.setdefault(result.reference.id, []).append(work.planned)
        else:
            result = replace(work.result, status=outcome.status, message=outcome.message)
            result = replace(result, reference=standard.used)
        self._save(result, reused=False)

    def _longer(self, work: Work, result: Result) -> Work | None:
        if not (attempts := attempts_with_next(work.fit, result, work.attempts[:-1])):
            return None
        longer = replace(self._lengthened(work, attempts), folder=work.folder.longer)
        try:
            work.data.require_room_for(longer.fit.entry)
        except InputError:
            logger.warning("%s: more draws would not fit in memory.", result.label)
            return None
        longer.open()
        return longer

    def _standard(self, work: Work) -> Standard:
        runs = SideRuns(work.fit.case, work.data, self.plan.catalogue, self.executor, self.log)
        return standard_for(runs)

    def _identify(self, fit: Fit) -> Work | Result:
        """At the length that its folder holds, if a budget led there."""
        result = unscored(fit)
        try:
            data = self.plan.data(fit.case)
            result = replace(result, data=data.problem_digest)
            self.log.notes(data.problem.notes)
            self.store.save_problem(data.problem_digest, data.problem)
            work = self._work(fit, data)
        except (Unavailable, InputError) as error:
            status = "unavailable" if isinstance(error, Unavailable) else "failed"
            return replace(result, status=status, message=str(error))
        if fit.entry.budget and (attempts := work.folder.attempts(work.planned_key)):
            longer = self._lengthened(work, attempts)
            return work if longer.outdated() else longer
        return work

    def _lengthened(self, work: Work, attempts: Sequence[Attempt]) -> Work:
        longer = self._work(at_length(work.planned, attempts[-1]), work.data)
        return replace(
            longer, planned=work.planned, planned_key=work.planned_key, attempts=attempts
        )

    def _work(self, fit: Fit, data: CaseData) -> Work:
        request = make_request(fit, data, self.plan.catalogue.code, self.executor)
        inputs, given = data.inputs_for(fit.entry), data.data_digest_of(fit.entry)
        key = request_key(request, given, fit.entry.seed, fit.case.repeat, inputs.points)
        result = replace(
            unscored(fit),
            data=data.problem_digest,
            backend=request.backend,
            versions=request.versions,
            environment=request.environment,
        )
        folder, planned_key = self.store.fit(result.fit), digest([key, fit.entry.fixed_warmup])
        return Work(fit, data, request, inputs, folder, key, result, fit, planned_key)

    def _save(self, result: Result, reused: bool) -> None:
        self.store.save_result(result, self.plan.written)
        self.log.finished(result, reused)
        if self.publisher:
            self.publisher.finished(result)


def _otherwise_judged(work: Work, row: Result) -> str | None:
    """What has changed that leaves its trials as they are, but not their scores."""
    if row.data != work.data.problem_digest:
        return "its test data"
    if work.folder.scoring_model() not in (None, work.data.model_digest):
        return "its model's code"
    if row.reference.source == "file":
        given = ready_reference(reference_wanted(work.fit.case), work.data)
        return None if given and given.digest == row.reference.id else "its reference"
    return None
