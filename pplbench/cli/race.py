"""`pplbench race PROGRAM...`"""

import math
from argparse import ArgumentParser, Namespace

from pplbench.cli.main import FAILED
from pplbench.cli.running import add_flags, resuming, stopped, termination_as_interrupt
from pplbench.errors import InputError
from pplbench.report.text import terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "programs",
        metavar="PROGRAM",
        nargs="+",
        help="a Stan, JAGS or Python file, or file.py:name; several are programs of one model",
    )
    parser.add_argument("--data", metavar="FILE", help="CmdStan's JSON, or NPZ")
    parser.add_argument(
        "--minutes",
        metavar="N",
        type=float,
        default=5,
        help="about how long to take, after compiling (default: 5)",
    )
    add_flags(parser)


def execute(args: Namespace) -> int:
    # Imported here, so that --help stays quick.
    from pplbench.report.first_screen import print_run
    from pplbench.workflows.race.lineup import Lineup, opening_plan
    from pplbench.workflows.race.rounds import race
    from pplbench.workflows.report import gather
    from pplbench.workflows.run import executor_for, folder_for

    if not 0 < args.minutes < math.inf:
        raise InputError(f"--minutes: {args.minutes:g} is not allowed. Give a number over 0.")
    plan = opening_plan(args.programs, args.data)
    options = (args.jobs, args.oversubscribe, args.scheduler)
    with termination_as_interrupt(), executor_for(plan, None, *options) as executor:
        lineup = Lineup(plan, executor)
        store = folder_for(plan, args.out)
        try:
            ran = race(lineup, args.minutes, store, executor, "all" if args.verbose else "least")
        except (KeyboardInterrupt, OSError) as error:
            given = [("--data", args.data), ("--minutes", f"{args.minutes:g}")]
            return stopped(error, resuming(["race"], args.programs, given, args, store.path))
    print_run(gather([store.path]), terminal(), args.verbose)
    return 0 if ran.answer and ran.answer.winner and not lineup.barred else FAILED
