"""`pplbench init [MODEL]`"""

import json
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.execution.runtime import missing_by_method
from pplbench.records.plugins import ModelInfo, Program
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover
from pplbench.store.names import slug


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        nargs="?",
        default="logistic_regression",
        help="the model's name (default: %(default)s)",
    )


def execute(args: Namespace) -> int:
    catalogue = discover()
    model = catalogue.model(args.model, "MODEL")
    own = model.defined_by == "*"
    entries = (
        [{"name": "stan", "program": "model.stan"}] if own else starter_entries(model, catalogue)
    )
    if not entries:
        raise InputError(
            f"no installed PPL has a program for {model.name}. `pplbench list` shows which have "
            "one, and how to get them."
        )
    spec = {
        "model": {"class": model.name, "args": dict(model.example)},
        "iterations": 2000,
        "trials": 4,
        "seed": 1,
        "ppls": entries,
    }
    if own:
        spec["model"] = {"class": model.name, "data": {"path": "data.json"}}
    path = Path(f"{slug(model.name)}.json")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(spec, indent=2) + "\n")
    except FileExistsError:
        raise InputError(f"{path} exists, and is left alone. Rename it, then try again.") from None
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Change to a folder you can write in."
        ) from None
    print(f"Wrote {path} for {', '.join(entry['name'] for entry in entries)}.")
    if own:
        print("Put the names of your own program and data in it first.")
    if needed := [k for k, rule in model.args.items() if "default" not in rule]:
        print(f"Set these in model.args first: {', '.join(needed)}.")
    print(f"Run it with: pplbench {shlex.quote(str(path))}")
    return 0


def starter_entries(model: ModelInfo, catalogue: Catalogue) -> list[dict[str, Any]]:
    """For each PPL, its first method that is installed and has a program for the model."""
    entries = []
    for ppl in catalogue.ppls:
        for name, missing in missing_by_method(ppl).items():
            if not missing and isinstance(catalogue.program(model.name, ppl.name, name), Program):
                entries.append({"name": ppl.name, "inference": {"class": name}})
                break
    return entries
