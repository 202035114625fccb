"""A run's derived files and its report. Each case of a sweep is seen to as soon as it is whole."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pplbench.plan.plan import Plan
from pplbench.records.result import Result, by_case
from pplbench.report.drafts import Drafts
from pplbench.report.files import remove_outdated, write_case, write_outputs
from pplbench.report.page import case_sections, write_page
from pplbench.report.parts import colours
from pplbench.report.study import saved_fits
from pplbench.stats.ranks import ranked
from pplbench.store.folder import REPORT, RunFolder
from pplbench.workflows.report import gather

logger = logging.getLogger(__name__)


class Publisher:
    def __init__(self, plan: Plan, store: RunFolder, drafts: Drafts) -> None:
        self._plan, self._store, self._drafts = plan, store, drafts
        self._cases: dict[str, list[str]] = {}
        self._left: set[str] = set()

    def expect(self, planned: Sequence[Result]) -> None:
        remove_outdated(self._store.path)
        if len(cases := by_case(planned)) > 1:
            self._palette, self._left = colours(planned), {result.fit for result in planned}
            for names in ([result.fit for result in case] for case in cases):
                self._cases |= dict.fromkeys(names, names)

    def finished(self, result: Result) -> None:
        self._left.discard(result.fit)
        if not (names := self._cases.get(result.fit)) or not self._left.isdisjoint(names):
            return
        try:
            rows = self._store.rows_under(self._plan.written, names)
            fits = saved_fits(ranked(rows), self._store)
            write_case(fits, self._plan.spec, self._palette, False, self._drafts)
            case_sections(fits, len(self._cases), self._drafts)
        except Exception:  # It must not cost the other fits. The run's end will try again.
            logger.info("A case's files were not written yet:", exc_info=True)

    def publish(self, results: Sequence[Result]) -> None:
        write_outputs(self._store, results, self._plan.spec, self._drafts)
        try:
            write_page(gather([self._store.path]), self._store.path / REPORT, self._drafts)
        except Exception as error:
            logger.warning("%s was not written: %r. The results are saved.", REPORT, error)
            logger.info("The report's traceback:", exc_info=True)


@contextmanager
def publishing(plan: Plan, store: RunFolder) -> Iterator[Publisher]:
    with TemporaryDirectory(prefix="pplbench-drafts-") as folder:
        yield Publisher(plan, store, Drafts(Path(folder)))


def publish(plan: Plan, store: RunFolder, results: Sequence[Result]) -> None:
    """All at once."""
    remove_outdated(store.path)
    Publisher(plan, store, Drafts()).publish(results)
