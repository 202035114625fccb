"""What a fit has to do, and how much of that its folder already holds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pplbench.execution.home import changed_file
from pplbench.execution.trials import work_left
from pplbench.plan.cases import CaseData, Fit
from pplbench.records.request import Inputs, Request
from pplbench.records.result import Attempt, Result
from pplbench.store.fit_folder import FitFolder
from pplbench.workflows.predictions import lacks_predictions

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
    planned: Fit
    """The fit as the spec has it, which a budget may have lengthened."""
    planned_key: str
    attempts: Sequence[Attempt] = ()
    """If so, all its attempts, with this one last."""

    @property
    def is_left(self) -> bool:
        trials = work_left(self.request, self.inputs, self.folder)
        return trials or lacks_predictions(self.fit, self.data, self.folder)

    @property
    def missing_trials(self) -> list[int]:
        return self.folder.missing_trials(self.request.seeds)

    def outdated(self) -> str | None:
        """What has changed since the trials in its folder were made."""
        if not self.folder.holds(self.key):
            return "its data, code, versions, seed, settings or environment"
        if not self.request.home:
            return None
        distinct = {repr(read): read for read in self.folder.files_read()}.values()
        changed = (changed_file(read, self.fit.entry.folder) for read in distinct)
        return next(filter(None, changed), None)

    def open(self) -> None:
        """Drop whatever is outdated in its folder."""
        folder = self.folder
        if cause := self.outdated():
            if folder.has("trial-0"):
                message = "%s: %s changed, so new trials replace the earlier ones."
                logger.warning(message, self.fit.entry.label, cause)
            folder.discard()
        folder.open_for(self.key, self.data.variables, self.data.names_in(self.fit.entry))
        if self.attempts:
            folder.note_attempts(self.planned_key, self.attempts)
        for number in self.missing_trials:
            if (file := folder.path / f"trial-{number}.npz").exists():
                logger.warning("%s is damaged, so that trial runs again.", file)
