"""Binds an entry to the first of its method's implementations that an executor has."""

from collections.abc import Collection
from typing import Any

from pplbench.execution.executor import Executor
from pplbench.plan.cases import CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.records.plugins import Method, Program
from pplbench.records.request import Code, Dependencies, Request
from pplbench.registry.code import CodeIndex, module_of
from pplbench.version import __version__
from pplbench.worker.api import Unavailable
from pplbench.worker.files import digest
from pplbench.worker.versions import modules


def make_request(fit: Fit, data: CaseData, index: CodeIndex, executor: Executor) -> Request:
    """For all the entry's trials. Raises `Unavailable` if it has no program, or cannot run."""
    (case, entry), spec = fit, fit.case.spec
    program = _program(entry)
    method, dependencies = _first_available(entry, executor)
    roles = {
        "program": program.code,
        "configure": entry.ppl.configure,
        "density": entry.ppl.density,
        "sampler" if entry.own_sampler else "method": method.code,
        "target": entry.ppl.target if entry.own_sampler else None,
    }
    versions = executor.resolve(dependencies).versions
    # An entry's own environment has its own copy of the PPL, and of a packaged sampler.
    own = versions if entry.python or entry.requirements else ()
    provided = {module for package in own for module in modules(package)}
    settings = {
        "num_warmup": entry.num_warmup,
        "num_draws": entry.num_draws,
        "infer_args": entry.infer_args_for(method),
        "compile_args": entry.compile_args,
        "shapes": {name: variable.shape for name, variable in data.variables.items()},
        "threads": entry.resources.threads,
        "dtype": entry.resources.dtype,
        "device": entry.resources.device,
        "backend": method.backend,
    }
    profile = {
        "type": spec["profiling_type"],
        "count": spec["num_profiled"],
        "strip": spec["strip_profiled_names"],
    }
    return Request(
        ppl=entry.ppl.name,
        backend=method.backend,
        dependencies=dependencies,
        versions=versions,
        code={role: _code(name, index, provided) for role, name in roles.items() if name},
        settings=settings,
        resources=entry.resources,
        seeds={number: entry.trial_seed(case.repeat, number) for number in range(entry.trials)},
        loglevels=spec["loglevels"],
        profile=profile if spec["profile_run"] else None,
    )


def request_key(request: Request, *more: Any) -> str:
    """A hash of `more` and of all that decides a trial's result, but not of limits or paths."""
    code = {
        role: [each.name.partition(":")[2], sorted(each.sources.values())]
        for role, each in request.code.items()
    }
    profile = request.profile or False
    return digest([__version__, request.versions, request.settings, profile, code, more])


def why_unavailable(entry: Entry, executor: Executor, *, build: bool) -> str | None:
    """None if the entry can run there. Its own environment is made only with `build`."""
    try:
        _program(entry)
        if build or not entry.requirements:
            _first_available(entry, executor)
    except Unavailable as error:
        return str(error)
    return None


def _program(entry: Entry) -> Program:
    if isinstance(pair := entry.program, Program):
        return pair
    raise Unavailable(f"{pair.model} is not supported in {pair.ppl}. {pair.reason}")


def _first_available(entry: Entry, executor: Executor) -> tuple[Method, Dependencies]:
    reasons = []
    for method in entry.candidates:
        dependencies = Dependencies.of(entry.ppl, method, entry.python, entry.requirements)
        if not (reason := executor.resolve.why_unavailable(dependencies)):
            return method, dependencies
        reasons.append(reason)
    raise Unavailable(" Or: ".join(dict.fromkeys(reasons)))


def _code(name: str, index: CodeIndex, provided: Collection[str]) -> Code:
    if file := index.local.get(module := module_of(name)):
        return Code(name, index.sources(name), loose_file=file.name)
    return Code(name, index.sources(name), mounted=module.partition(".")[0] not in provided)
