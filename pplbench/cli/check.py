"""`pplbench check SPEC`"""

import sys
from argparse import ArgumentParser, Namespace

from pplbench.cli.main import FAILED
from pplbench.plan.entries import Entry
from pplbench.plan.plan import make_plan
from pplbench.report.terminal import verdict_table
from pplbench.report.text import case_title, printable, terminal
from pplbench.workflows.check import PASSING, check


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="an experiment's JSON file")


def execute(args: Namespace) -> int:
    console, statuses = terminal(), []
    for case, verdicts in check(make_plan(args.spec), _announce):
        statuses += [verdict.status for verdict in verdicts.values()]
        heading = ": ".join(filter(None, [case.model.info.name, case_title(case.point, None)]))
        lines = [
            (label, v.status, v.by, v.variable or "", v.message) for label, v in verdicts.items()
        ]
        headers = ["program of", "verdict", "by", "variable", ""]
        console.print(f"\n{printable(heading)}\n", style="bold")
        console.print(verdict_table(headers, lines, good=["same"], neutral=PASSING))
    counts = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
    console.print(f"\nPrograms: {counts}.")
    return 0 if set(statuses) <= set(PASSING) else FAILED


def _announce(entry: Entry) -> None:
    print(f"  checking {printable(entry.label)}", file=sys.stderr)
