"""Puts a question about a program to a worker."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pplbench.execution.cache import writable_cache
from pplbench.execution.executor import Executor
from pplbench.execution.home import changed_file
from pplbench.execution.request import question_request, request_key
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import Case, CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.records.request import Inputs, Request, Watcher
from pplbench.records.result import name_in
from pplbench.registry.catalogue import Catalogue
from pplbench.store.archives import Archives
from pplbench.worker.api import Data, Unavailable

logger = logging.getLogger(__name__)


class Unanswered(Exception):
    """The worker failed. The message is its own."""


@dataclass(frozen=True)
class Answer:
    answer: Any
    files: Mapping[str, str]
    """The fingerprints of the user's files that went into it."""


def ask(
    request: Request,
    data: Data,
    question: Mapping[str, Any],
    executor: Executor,
    watch: Watcher = lambda progress: None,
) -> Answer:
    """Raises `Unavailable` or `Unanswered`."""
    with temporary_folder({}) as folder:
        outcome = run_trials(request, Inputs(data, question=question), folder, executor, watch)
        if outcome.status == "unavailable":
            raise Unavailable(outcome.message)
        if not folder.has("answer"):
            raise Unanswered(outcome.message or "It ended the worker. Look for an exit in it.")
        return Answer(**folder.read("answer"))


@dataclass(frozen=True)
class Interview:
    """Asks about a case's programs, and keeps the answers for as long as they hold."""

    case: Case
    data: CaseData
    catalogue: Catalogue
    executor: Executor

    def ask(self, entry: Entry, question: Mapping[str, Any], doing: str) -> Answer:
        fit, cache = Fit(self.case, entry), Archives(writable_cache("answers"))
        request = question_request(fit, self.data, self.catalogue.code, self.executor)
        asking = self.catalogue.code.sources("pplbench.worker.answers")
        key = request_key(request, self.data.data_digest_of(entry), question, asking)
        if cache.has(key):
            kept = Answer(**cache.read(key))
            if not changed_file(kept.files, entry.folder):
                return kept
        name = name_in(self.case.point)
        unnamed = f"the program of {name}" if name else "the model's program"
        logger.warning("%s %s.", doing, entry.own.written if entry.own else unnamed)
        cache.write(key, ask(request, self.data.data_of(entry), question, self.executor))
        return Answer(**cache.read(key))
