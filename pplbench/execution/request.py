"""Binds an entry to the first of its method's implementations that an executor has."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pplbench.execution.executor import Executor
from pplbench.execution.home import home_of, paths_in
from pplbench.execution.variables import chosen_here
from pplbench.plan.cases import CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.records.plugins import Method, Program
from pplbench.records.request import Code, Dependencies, Request, Resources
from pplbench.registry.code import CodeIndex, module_of
from pplbench.registry.pruning import without_scoring
from pplbench.version import __version__
from pplbench.worker.api import Unavailable
from pplbench.worker.files import digest
from pplbench.worker.versions import modules

_OF_A_PROGRAM = ("program", "read", "configure")
_CODE_SUFFIXES = (".py", ".stan", ".stanfunctions", ".bug")
_SHORTEST_TIMEOUT_S = 600  # A fit's own may be too short to compile in, and its row will say so.


def make_request(fit: Fit, data: CaseData, index: CodeIndex, executor: Executor) -> Request:
    """For all the entry's trials. Raises `Unavailable` if it has no program, or cannot run."""
    (case, entry), spec = fit, fit.case.spec
    program = _program(entry)
    method, dependencies = _first_available(entry, executor)
    roles = {
        "program": program.code,
        "read": entry.ppl.language.read if entry.own and entry.ppl.language else None,
        "configure": entry.ppl.configure,
        "density": entry.ppl.density,
        "sampler" if entry.own_sampler else "method": method.code,
        "target": entry.ppl.target if entry.own_sampler else None,
    }
    versions = executor.resolve(dependencies).versions
    # An entry's own environment has its own copy of the PPL, and of a packaged sampler.
    own = versions if entry.python or entry.requirements else ()
    provided = {module for package in own for module in modules(package)}
    settings: dict[str, Any] = {
        "num_warmup": entry.num_warmup,
        "num_draws": entry.num_draws,
        "infer_args": entry.infer_args_for(method),
        "compile_args": entry.compile_args,
        "shapes": data.shapes_in(entry),
        "threads": entry.resources.threads,
        "dtype": entry.resources.dtype,
        "device": entry.resources.device,
        "backend": method.backend,
        **({"chains": entry.chains} if entry.chains else {}),
    }
    profile = {
        "type": spec["profiling_type"],
        "count": spec["num_profiled"],
        "strip": spec["strip_profiled_names"],
    }
    code = {role: _code(name, index, provided) for role, name in roles.items() if name}
    paths = paths_in(_path_settings(method, settings["infer_args"]), entry.folder)
    own_roles = ["program", "sampler"] if entry.own else ["sampler"]
    return Request(
        ppl=entry.ppl.name,
        backend=method.backend,
        dependencies=dependencies,
        versions=versions,
        code=code,
        settings=settings,
        resources=entry.resources,
        seeds={number: entry.trial_seed(case.repeat, number) for number in range(entry.trials)},
        loglevels=spec["loglevels"],
        profile=profile if spec["profile_run"] else None,
        home=home_of(code, own_roles, paths, entry.folder),
        paths=paths,
        swayed_by=entry.ppl.environment,
        environment=chosen_here(entry.ppl.environment),
    )


def question_request(fit: Fit, data: CaseData, index: CodeIndex, executor: Executor) -> Request:
    """For a question about the entry's program, which no setting of its method sways."""
    request, entry = make_request(fit, data, index, executor), fit.entry
    if entry.ppl.language is None:
        raise Unavailable(f"{entry.ppl.name} cannot describe a program.")
    code = {role: each for role, each in request.code.items() if role in _OF_A_PROGRAM}
    code["inspection"] = _code(entry.ppl.language.inspection, index, ())
    plain = {"num_warmup": 0, "num_draws": 1, "infer_args": {}, "shapes": {}}
    limit = entry.resources.timeout and max(entry.resources.timeout, _SHORTEST_TIMEOUT_S)
    resources = Resources(timeout=limit, memory_limit_mb=entry.resources.memory_limit_mb)
    return replace(
        request,
        code=code,
        settings={**request.settings, **plain, "threads": 1, "dtype": "float64", "device": "cpu"},
        resources=resources,
        seeds={},
        profile=None,
        home=home_of(code, ["program"] * bool(entry.own), {}, entry.folder),
        paths={},
    )


def request_key(request: Request, *more: Any) -> str:
    """A hash of `more` and of all that decides a trial's result, but not of limits or paths."""
    code = {
        role: [
            each.name.partition(":")[2],
            sorted(map(without_scoring if each.loose_file else bytes, each.sources.values())),
        ]
        for role, each in request.code.items()
    }
    profile = request.profile or False
    parts = [__version__, request.versions, request.settings, profile, code, more]
    return digest([*parts, request.environment] if request.environment else parts)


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
    sources = index.sources(name)
    if not (file := index.file_of(name)):
        return Code(name, sources, mounted=module_of(name).partition(".")[0] not in provided)
    if file.suffix == ".py":  # Other files that it names may be its outputs. The worker will see.
        sources = {k: source for k, source in sources.items() if k.endswith(_CODE_SUFFIXES)}
    return Code(name, sources, loose_file=str(file))


def _path_settings(method: Method, infer_args: Mapping[str, Any]) -> Mapping[str, Any]:
    """Those that may name a file."""
    rules = method.infer_args
    return {k: v for k, v in infer_args.items() if not rules or rules[k].get("format") == "path"}
