"""`pplbench suite SAMPLER...`"""

from argparse import ArgumentParser, Namespace

from pplbench.cli.main import FAILED
from pplbench.cli.running import add_flags, resuming, stopped, termination_as_interrupt
from pplbench.errors import InputError
from pplbench.report.text import terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "samplers", metavar="SAMPLER", nargs="+", help="file.py:function, or a method's name"
    )
    parser.add_argument("--suite", metavar="NAME", help="quick (default), hard or posteriordb")
    parser.add_argument("--posteriordb", metavar="DIR", help="run on this clone's posteriors")
    parser.add_argument(
        "--only", metavar="NAME", action="append", help="run just this target; may be repeated"
    )
    parser.add_argument(
        "--ppl",
        metavar="NAME",
        help="whose programs and NUTS to use (default: numpyro, or stan for posteriordb)",
    )
    parser.add_argument("--backend", metavar="NAME", help="of that PPL, such as stanli")
    parser.add_argument(
        "--chains",
        metavar="N",
        type=int,
        help="per trial, for samplers that take num_chains (default: their own, or 64)",
    )
    add_flags(parser)


def execute(args: Namespace) -> int:
    # Imported here, so that --help stays quick.
    from pplbench.plan.suite_spec import Wishes
    from pplbench.report.first_screen import print_run
    from pplbench.workflows.report import gather
    from pplbench.workflows.run import executor_for, folder_for
    from pplbench.workflows.suite import run_suite, suite_plan
    from pplbench.workflows.survey import survey

    if args.chains is not None and args.chains < 1:
        raise InputError(f"--chains: {args.chains} is not allowed. Give a number from 1.")
    only = args.only or []
    plan = suite_plan(
        Wishes(
            args.samplers, args.suite, args.posteriordb, only, args.ppl, args.backend, args.chains
        )
    )
    options = (args.jobs, args.oversubscribe, args.scheduler)
    with termination_as_interrupt(), executor_for(plan, None, *options) as executor:
        survey(plan, executor)
        store = folder_for(plan, args.out)
        try:
            results = run_suite(plan, store, executor, "all" if args.verbose else "usual")
        except (KeyboardInterrupt, OSError) as error:
            names = ("suite", "posteriordb", "ppl", "backend", "chains")
            given = [(f"--{name}", getattr(args, name)) for name in names]
            given += [("--only", name) for name in only]
            return stopped(error, resuming(["suite"], args.samplers, given, args, store.path))
    print_run(gather([store.path]), terminal(), args.verbose)
    return FAILED if any(result.status != "ok" for result in results) else 0
