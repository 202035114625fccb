"""`pplbench compare BASE NEW`"""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pplbench.cli.main import FAILED
from pplbench.errors import InputError
from pplbench.records.result import Result
from pplbench.report.comparison import markdown
from pplbench.scoring.standings import results_in
from pplbench.stats.comparison import compare
from pplbench.store.folder import RunFolder, read_summary


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="a run folder, or its summary.json")
    parser.add_argument("new", metavar="NEW", help="the run to judge, likewise")
    parser.add_argument(
        "--max-slowdown",
        metavar="RATIO",
        type=float,
        default=1.25,
        help="the largest ratio of new to base time that passes (default: %(default)s)",
    )


def execute(args: Namespace) -> int:
    if not 1 <= args.max_slowdown < math.inf:
        raise InputError(
            f"--max-slowdown: {args.max_slowdown:g} is no ratio of 1 or more. For 25%, write 1.25."
        )
    changes = compare(_results(Path(args.base)), _results(Path(args.new)), args.max_slowdown)
    if not any(change.pairs or set(change.faults) - {"missing"} for change in changes):
        raise InputError(
            f"No fit that is ok in {args.base} is also in {args.new}. Fits match by model, label "
            "and swept values: run the same spec twice."
        )
    print(markdown(changes, args.max_slowdown))
    return FAILED if any(change.faults for change in changes) else 0


def _results(path: Path) -> list[Result]:
    return read_summary(path) if path.is_file() else results_in(RunFolder(path))
