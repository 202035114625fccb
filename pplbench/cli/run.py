"""`pplbench SPEC`"""

from argparse import ArgumentParser, Namespace

from pplbench.cli.main import FAILED
from pplbench.cli.running import add_flags, resuming, stopped, termination_as_interrupt
from pplbench.report.text import terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="an experiment's JSON file")
    add_flags(parser)
    parser.add_argument(
        "--only", metavar="LABEL", action="append", help="run just this entry; may be repeated"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="list the fits and what is unavailable; run nothing"
    )


def execute(args: Namespace) -> int:
    # Imported here, so that --help stays quick.
    from pplbench.execution.request import why_unavailable
    from pplbench.plan.plan import make_plan
    from pplbench.report.first_screen import print_run
    from pplbench.report.progress import Detail, dry_run
    from pplbench.workflows import run
    from pplbench.workflows.report import gather
    from pplbench.workflows.survey import survey

    plan = make_plan(args.spec)
    console = terminal()
    options = (args.only, args.jobs, args.oversubscribe, args.scheduler)
    with termination_as_interrupt(), run.executor_for(plan, *options) as executor:
        if args.dry_run:
            fits = plan.fits(args.only)
            reasons = [why_unavailable(fit.entry, executor, build=False) for fit in fits]
            console.print("\n".join(dry_run(fits, reasons)), soft_wrap=True)
            return 0
        survey(plan, executor)
        plan.fits(args.only)
        store = run.folder_for(plan, args.out)
        progress: Detail = "all" if args.verbose else "usual"
        try:
            results = run.execute(plan, store, executor, args.only, progress=progress)
        except (KeyboardInterrupt, OSError) as error:
            only = [("--only", label) for label in args.only or ()]
            return stopped(error, resuming([], [args.spec], only, args, store.path))
    print_run(gather([store.path]), console, args.verbose)
    failed = any(result.status != "ok" or result.reference.refusal for result in results)
    return FAILED if failed else 0
