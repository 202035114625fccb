"""`pplbench suite`: an ordinary run, of a spec that it writes itself."""

import logging
import re

from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.plan.plan import Plan, make_plan
from pplbench.plan.suite_spec import Wishes, suite_spec
from pplbench.records.result import Result
from pplbench.registry.discovery import discover
from pplbench.report.progress import Detail
from pplbench.store.folder import RunFolder
from pplbench.worker.files import digest, read_json, write_json
from pplbench.workflows.fitting import Fitter
from pplbench.workflows.publishing import publish
from pplbench.workflows.run import fit_all, logged

logger = logging.getLogger(__name__)

# The user typed a command, and has seen no spec.
_IN_THE_COMMAND = {
    r"^models, at '[^']*': (?=ppls)": "",
    r"^ppls\[\d+\]\.inference\.class": "SAMPLER",
    r"^ppls\[\d+\]\.inference\.backend": "--backend",
    r"^suite\.only": "--only",
    r"^suite: model\.args\.path": "--posteriordb",
    "the spec's file": "the current folder",
}


def suite_plan(wishes: Wishes) -> Plan:
    """Raises `InputError`."""
    try:
        return make_plan(suite_spec(wishes, discover()))
    except InputError as error:
        message = str(error)
        for pattern, words in _IN_THE_COMMAND.items():
            message = re.sub(pattern, words, message)
        raise InputError(message) from error.__cause__


def run_suite(plan: Plan, store: RunFolder, executor: Executor, progress: Detail) -> list[Result]:
    with store.claimed(), logged(plan, store, progress) as log:
        file = store.path / "spec.json"
        if file.exists() and read_json(file) != plan.written:  # The user may have edited it.
            kept = file.rename(file.with_stem(f"spec-{digest(file.read_bytes())[:8]}"))
            logger.warning("The folder's earlier spec is kept as %s.", kept.name)
        write_json(file, plan.written)
        results = fit_all(Fitter(plan, store, executor, log))
        publish(plan, store, results)
    return results
