"""`pplbench report RUN [RUN ...]`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pplbench.cli.main import complain
from pplbench.errors import InputError
from pplbench.report.text import printable, terminal

_FORMATS = ("md", "tex", "svg", "pdf", "png")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path, help="a run folder")
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="where to write (default: the run's folder; for several runs, outputs/report)",
    )
    parser.add_argument(
        "--export",
        metavar="FORMAT",
        nargs="+",
        action="extend",
        choices=_FORMATS,
        default=[],
        help="also write each table as md or tex, and each figure as svg, pdf or png",
    )


def execute(args: Namespace) -> int:
    # Imported here, so that --help stays quick.
    from pplbench.report.files import export
    from pplbench.report.page import write_page
    from pplbench.report.sentences.verdict import headline
    from pplbench.report.study import succeeded
    from pplbench.store.folder import EXPORTS, REPORT
    from pplbench.workflows.report import gather

    study = gather(args.runs)
    folder = args.out or (args.runs[0] if len(study.sources) == 1 else Path("outputs", "report"))
    lines = [*headline(study), "", f"Report: {folder / REPORT}"]
    try:
        write_page(study, folder / REPORT)
        if args.export:
            export(study, folder / EXPORTS, dict.fromkeys(args.export))
            lines.append(f"Tables and figures: {folder / EXPORTS}")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error}. Choose another --out.") from None
    if damaged := [p for fit in succeeded(study.fits) for p in fit.folder.damaged(fit.trials)]:
        more = f", as are {len(damaged) - 1:,} more files" * (len(damaged) > 1)
        complain(
            f"{damaged[0]} is missing or damaged{more}, so the report may lack sections. "
            "Run the spec again with the same --out."
        )
    terminal().print("\n".join(map(printable, lines)), soft_wrap=True)
    return 0
