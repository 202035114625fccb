"""Does a program define its model? The check of `pplbench check`, for a test suite."""

from pplbench.execution.executor import LocalExecutor
from pplbench.plan.plan import SpecSource, make_plan
from pplbench.testing.faults import require
from pplbench.worker.api import Unavailable
from pplbench.workflows.check import Checker, programs
from pplbench.workflows.survey import survey


def check_program(spec: SpecSource) -> None:
    """Check each entry's program against the model, on the spec's first case.

    A program that cannot be checked fails. Raises `pplbench.worker.Unavailable` if one cannot run.
    """
    plan = make_plan(spec)
    checker = Checker(plan, LocalExecutor())
    survey(plan, checker.executor)
    case = plan.cases[0]
    for entry in programs(case):
        found = checker.check(case, entry)
        if found.status == "unavailable":
            raise Unavailable(found.message)
        require(
            found.status in ("same", "declared"), f"{entry.label}: {found.status}. {found.message}"
        )
