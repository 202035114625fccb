"""The `pplbench` command. Each subcommand is a module here, imported only when it is chosen."""

import argparse
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from pplbench.errors import InputError
from pplbench.report.text import printable
from pplbench.version import __version__

COMMANDS = {
    "calibrate": "test a spec's methods on data simulated from the prior",
    "check": "test that all of a spec's programs define its model",
    "compare": "fail if a run or an entry is slower or less accurate than a base",
    "init": "write a starter spec for the PPLs that are installed",
    "list": "show models, PPLs and methods, and how to get what is missing",
    "new": "start a project that adds a model, a PPL or a sampler",
    "race": "find the best installed method for your own model, with no spec",
    "report": "rebuild, merge and export the reports of finished runs",
    "schema": "print the JSON Schema of a spec",
    "setup": "install jags, cmdstan or beanmachine from conda-forge",
    "suite": "hold your samplers to NUTS on a suite of hard targets, with no spec",
}
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else None
    command = import_module(f"{__package__}.{name or 'run'}")
    parser = _parser(name)
    command.configure(parser)
    if not name and not arguments:
        parser.print_help()
        return BAD_INPUT
    try:
        if not name:
            _refuse_misspelt_command(arguments[0])
        return command.execute(parser.parse_args(arguments))
    except InputError as error:
        complain(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # As from `| head`. Python must not try to flush again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED


def complain(message: str) -> None:
    print(f"pplbench: {printable(message, lines=True)}", file=sys.stderr)


def _parser(name: str | None) -> argparse.ArgumentParser:
    if name:
        return argparse.ArgumentParser(f"pplbench {name}", description=COMMANDS[name])
    others = "\n".join(f"  {command:<11}{summary}" for command, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        "pplbench",
        description="Compare probabilistic programming languages on the experiment in SPEC.",
        epilog=f"other commands, each with its own --help:\n{others}\n\n"
        "exit status: 0; 1 if a fit or a check failed; 2 for bad input",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pplbench {__version__}")
    return parser


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha() and not Path(word).exists() and (near := get_close_matches(word, COMMANDS)):
        raise InputError(f"{word}: no such command, and file not found. Did you mean {near[0]!r}?")
