"""The spec that `pplbench suite` writes: the user's samplers beside NUTS."""

import ast
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.plan.suites import targets_of
from pplbench.records.plugins import Suite
from pplbench.registry.catalogue import Catalogue
from pplbench.spec.sweep import name_of
from pplbench.spec.validation import absolute

_BASELINE, _USUAL_FUNCTION = "nuts", "sample"
_CHAINS = 64
_ENSEMBLE_ITERATIONS = 500  # Many chains are meant to be short.


@dataclass(frozen=True)
class Wishes:
    """The command's arguments."""

    samplers: Sequence[str]
    suite: str | None = None
    path: str | None = None
    only: Sequence[str] = ()
    ppl: str | None = None
    backend: str | None = None
    chains: int | None = None


def suite_spec(wishes: Wishes, catalogue: Catalogue) -> dict[str, Any]:
    suite = _chosen(wishes, catalogue)
    ppl = catalogue.ppl(wishes.ppl or suite.ppl, "--ppl")
    named = (f"{s}:{_USUAL_FUNCTION}" if s.endswith(".py") else s for s in wishes.samplers)
    samplers = list(dict.fromkeys([_BASELINE, *named]))
    short_names, entries = Counter(sampler.rpartition(":")[2] for sampler in samplers), []
    for sampler in samplers:
        inference: dict[str, Any] = {"class": sampler}
        entry: dict[str, Any] = {"name": ppl.name, "inference": inference}
        if wishes.backend:
            inference["backend"] = wishes.backend
        if chains := _chains(sampler, wishes.chains, catalogue):
            inference["chains"], entry["iterations"] = chains, _ENSEMBLE_ITERATIONS
        file, _, function = sampler.rpartition(":")
        if file and short_names[function] > 1:
            entry["legend"] = {"name": f"{ppl.name}-{file.removesuffix('.py')}-{function}"}
        entries.append(entry)
    if wishes.chains and not any("chains" in entry["inference"] for entry in entries):
        raise InputError("--chains: none of these samplers takes `num_chains`. Leave it out.")
    given = {"path": wishes.path, "only": list(dict.fromkeys(wishes.only))}
    details = {key: value for key, value in given.items() if value}
    return {
        "suite": {"name": suite.name, **details} if details else suite.name,
        "ppls": entries,
        "figures": {"generate_pll": False},
        "base_dir": str(Path.cwd()),
    }


def _chosen(wishes: Wishes, catalogue: Catalogue) -> Suite:
    """Unless one is named: the smallest that has what the other options ask for."""
    if wishes.suite or wishes.path:
        suite = catalogue.suite(wishes.suite or "posteriordb", "--suite")
        if bool(suite.path) != bool(wishes.path):
            remedy = "Give it with --posteriordb" if suite.path else "Leave out --posteriordb"
            raise InputError(f"--suite: {suite.name} needs {suite.path or 'no path'}. {remedy}.")
        return suite
    quick = catalogue.suite("quick", "--suite")
    covered = set(wishes.only) <= set(map(name_of, targets_of(quick, None, catalogue)))
    return quick if covered else catalogue.suite("hard", "--suite")


def _chains(sampler: str, asked: int | None, catalogue: Catalogue) -> int | None:
    """How many it should run at once, if it runs many."""
    if ":" not in sampler:
        usual = sampler in catalogue.sampler_names and catalogue.sampler(sampler).chains
        return (asked or usual) if usual else None
    if not (signature := _signature(sampler)):
        return asked
    arguments = [*signature.posonlyargs, *signature.args]
    defaults = [None] * (len(arguments) - len(signature.defaults)) + signature.defaults
    for argument, default in zip(
        [*arguments, *signature.kwonlyargs], [*defaults, *signature.kw_defaults], strict=True
    ):
        if argument.arg == "num_chains":
            own = default.value if isinstance(default, ast.Constant) else None
            return asked or (own if type(own) is int else _CHAINS)
    return asked if signature.kwarg else None


def _signature(sampler: str) -> ast.arguments | None:
    """From the file's text, since only a worker may run it. The plan reports any fault in it."""
    file, _, name = sampler.rpartition(":")
    with suppress(OSError, SyntaxError, ValueError):
        body = ast.parse(absolute(f"{file.removesuffix('.py')}.py", Path()).read_bytes()).body
        for node in reversed(body):
            if isinstance(node, ast.ClassDef) and node.name == name:
                methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
                return next((each.args for each in methods if each.name == "__init__"), None)
            if isinstance(node, ast.FunctionDef) and node.name == name:
                return node.args
    return None
