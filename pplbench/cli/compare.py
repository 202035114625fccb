"""`pplbench compare BASE NEW`, and `pplbench compare RUN --base LABEL --new LABEL`"""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pplbench.cli.main import FAILED
from pplbench.errors import InputError
from pplbench.report.comparison import markdown
from pplbench.stats.comparison import Limits
from pplbench.workflows.compare import compare_entries, compare_runs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="BASE", help="a run folder, or its summary.json")
    parser.add_argument("new_run", metavar="NEW", nargs="?", help="the run to judge, likewise")
    parser.add_argument("--base", metavar="LABEL", help="with one interleaved run: the base entry")
    parser.add_argument("--new", metavar="LABEL", help="with --base: the entry to judge")
    parser.add_argument(
        "--max-slowdown",
        metavar="RATIO",
        type=float,
        default=1.25,
        help="the largest ratio of new to base cost that passes (default: %(default)s)",
    )
    parser.add_argument(
        "--max-error",
        metavar="ERROR",
        type=float,
        help="the largest error that passes (default: the spec's accuracy_threshold)",
    )
    parser.add_argument(
        "--strict", action="store_true", help="fail unless every entry is shown to be within both"
    )


def execute(args: Namespace) -> int:
    if not 1 <= args.max_slowdown < math.inf:
        raise InputError(
            f"--max-slowdown: {args.max_slowdown:g} is no ratio of 1 or more. For 25%, write 1.25."
        )
    if args.max_error is not None and not 0 < args.max_error < math.inf:
        raise InputError(
            f"--max-error: {args.max_error:g} is not above 0. For a shift of 0.1 sd, write 0.01."
        )
    limits = Limits(args.max_slowdown, args.max_error, args.strict)
    if args.new_run and args.base is None and args.new is None:
        changes = compare_runs(Path(args.run), Path(args.new_run), limits)
    elif not args.new_run and None not in (args.base, args.new):
        changes = compare_entries(Path(args.run), args.base, args.new, limits)
    else:
        raise InputError(
            "Name two runs, as in `pplbench compare BASE NEW`; or one run and two of its entries, "
            "as in `pplbench compare RUN --base LABEL --new LABEL`."
        )
    print(markdown(changes, limits))
    failed = any(change.faults or (args.strict and change.doubts) for change in changes)
    return FAILED if failed else 0
