"""`pplbench calibrate SPEC`"""

from argparse import ArgumentParser, Namespace

from pplbench.cli.main import FAILED
from pplbench.report.terminal import verdict_table
from pplbench.report.text import printable, terminal
from pplbench.workflows.calibrate import calibrate


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="an experiment's JSON file")
    parser.add_argument(
        "--entry", metavar="LABEL", action="append", help="calibrate only this entry; repeatable"
    )
    parser.add_argument(
        "--simulations",
        metavar="N",
        type=int,
        default=200,
        help="data sets to simulate, each fitted with one chain (default: %(default)s)",
    )
    parser.add_argument(
        "--out", metavar="DIR", help="for plots and results (default: under outputs/calibration/)"
    )


def execute(args: Namespace) -> int:
    folder, verdicts = calibrate(args.spec, args.entry, args.simulations, args.out)
    console = terminal()
    console.print(f"\nCalibration over {args.simulations:,} simulations\n", style="bold")
    lines = [(verdict.title, verdict.status, verdict.message) for verdict in verdicts]
    console.print(verdict_table(["entry", "verdict", ""], lines, good=["passed"]))
    console.print(f"\nPlots and results: {printable(str(folder))}", soft_wrap=True)
    return FAILED if any(verdict.status != "passed" for verdict in verdicts) else 0
