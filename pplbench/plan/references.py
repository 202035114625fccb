"""Which reference a case has: the spec's file, else the model's own, else a long run if asked."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.plan.cases import Case, CaseData
from pplbench.plan.entries import Entry, read_entries
from pplbench.plan.seeds import derive
from pplbench.records.models import Moments, Variable
from pplbench.records.plugins import Program
from pplbench.registry.catalogue import Catalogue
from pplbench.stats.reference import Reference

_METHOD, CHAINS, WARMUP = "nuts", 4, 1000
# The usual names of the acceptance rate that NUTS aims for. A high one avoids divergences.
ACCEPTANCE, _CAUTIOUS = ("target_accept", "target_accept_prob", "adapt_delta"), 0.95
WARY, _WARIEST = 0.99, 0.999
_MOST_GROWTH, _SPARE = 16, 1.25
_SCOUTS, _SCOUT_RADII, _SCOUT_ITERATIONS, _SCOUT_TIMEOUT_S = 12, (8, 32), 200, 300
_TIMEOUTS = 10
_OF_A_PROGRAM = ("name", "program", "data", "rename", "python", "requirements")


@dataclass(frozen=True)
class ReferenceQuality:
    """How long a reference's run is, and what it must achieve."""

    draws: int = 10_000
    ess: int = 4000
    divergences: int = 0
    retries: int = 3
    piloted: bool = True


@dataclass(frozen=True)
class Shortfall:
    """How a long run fell short of that."""

    diverged: bool
    disagree: bool
    ess: float
    broken: bool


def require_reference(
    case: Case, data: CaseData, catalogue: Catalogue, described: dict[str, str]
) -> None:
    """Refuse a bad `reference` before any work. `described` remembers each file's posterior."""
    given = reference_wanted(case)
    if "path" in given:
        if not data.defined or (data.survey and data.variables):
            ready_reference(given, data)
        choice, problem = case.model, data.problem
        seeded = not data.defined and (problem.has_test or bool(problem.truth))
        posterior = repr([choice.args, choice.source, case.data_seed if seeded else None])
        shared = described.setdefault(json.dumps(given, sort_keys=True), posterior) != posterior
        if shared or (seeded and case.spec["repeats"] > 1):
            raise InputError(
                "reference: a moments file describes one posterior, but `sweep` or `repeats` "
                'changes the model or its data. Use "auto", or run each data set on its own.'
            )
    elif "auto" in given:
        able = long_run_entries(case, data, catalogue, given["auto"], ReferenceQuality())
        if not able and not exact_reference(data):
            raise InputError(
                f'reference: "auto" needs a program for {case.model.info.name} that runs under '
                "nuts and defines the model, and there is none. Give a moments file."
            )


def exact_reference(data: CaseData) -> Reference | None:
    try:
        moments = data.model.reference(data.problem)
        if moments and data.defined:
            moments = _covering(moments, data.variables)
        return Reference.from_model(moments, _referable(moments, data)) if moments else None
    except InputError:
        raise
    except Exception as error:
        raise InputError.from_plugin("model: its reference failed", error) from error


def _referable(moments: Moments, data: CaseData) -> Mapping[str, Variable]:
    """A model's reference may also cover the quantities that its `identified` gives."""
    if type(data.model).identified is Model.identified:
        return data.variables
    shapes = {
        str(name): Variable({str(dim): mean[dim].to_numpy() for dim in mean.dims})
        for name, mean in moments.mean.items()
    }
    return {**shapes, **data.variables}


def _covering(moments: Moments, variables: Mapping[str, Variable]) -> Moments | None:
    """A published reference may hold other variables than those compared, and parts of some."""
    names = [name for name in variables if name in moments.mean]
    coords = {dim: labels for name in names for dim, labels in variables[name].coords.items()}
    if not names:
        return None
    mean, sd = (part[names].reindex(coords) for part in (moments.mean, moments.sd))
    return Moments(
        mean, sd, moments.kurtosis and moments.kurtosis[names].reindex(coords), moments.ess
    )


def ready_reference(given: Mapping[str, Any], data: CaseData) -> Reference | None:
    """A reference that needs no sampling."""
    if "path" not in given:
        return exact_reference(data)
    from pplbench.plan.moments_file import read_moments  # Late: the table reader is heavy.

    try:
        return read_moments(given, data.variables)
    except InputError as error:
        raise InputError(f"reference: {error}") from None


def reference_wanted(case: Case) -> Mapping[str, Any]:
    """The spec's `reference`, with either the key `path` or `auto`. Empty if it has none."""
    given = case.spec.get("reference")
    if given is None or given == "auto":
        return {"auto": {}} if given else {}
    if isinstance(given, str) or ("path" not in given if "auto" not in given else len(given) > 1):
        raise InputError(
            f"reference: {json.dumps(given, ensure_ascii=False)} is no reference. Write "
            '{"path": "moments.csv"}, "auto", or {"auto": {...}} with its settings.'
        )
    if "name" not in (options := given.get("auto", {})):
        for key, verb in (("infer_args", "belong"), ("backend", "belongs")):
            if key in options:
                raise InputError(f"reference.auto: `{key}` {verb} to one PPL. Give its `name` too.")
    return given


def long_run_entries(
    case: Case,
    data: CaseData,
    catalogue: Catalogue,
    options: Mapping[str, Any],
    quality: ReferenceQuality,
) -> list[Entry]:
    """The entries that could make the reference. `options` is the spec's `reference.auto`.

    Plugins' programs come first, whatever the spec's `ppls`, and those that need tools last.
    Users' own follow.
    """
    if "name" in options:
        ppls = [catalogue.ppl(options["name"], "reference.auto.name")]
    else:
        able = [ppl for ppl in catalogue.ppls if any(m.name == _METHOD for m in ppl.methods)]
        ppls = sorted(able, key=lambda ppl: (any(m.tools for m in ppl.methods), ppl.name))
    entries = [
        _lengthened(case, {"name": ppl.name}, _METHOD, catalogue, options, quality)
        for ppl in ppls
        if case.model.info.defined_by != "*"
    ]
    entries = [e for e in entries if isinstance(e.program, Program) and not e.different_model]
    own = {
        entry.program_key: long_run_of(entry, case, data, catalogue, options, quality)
        for entry in case.entries
        if entry.own and ("name" not in options or entry.ppl in ppls)
    }
    return [*entries, *own.values()]


def long_run_of(
    entry: Entry,
    case: Case,
    data: CaseData,
    catalogue: Catalogue,
    options: Mapping[str, Any],
    quality: ReferenceQuality,
) -> Entry:
    """The entry's own program under NUTS, or else the method that its PPL has for it."""
    item = case.spec["ppls"][case.entries.index(entry)]
    item = item | {"program": entry.own.written} if entry.own else item
    names, language = [method.name for method in entry.ppl.methods], entry.ppl.language
    method = _METHOD if _METHOD in names else names[0]
    if language and data.is_discrete(entry):
        method = language.discrete_method or method
    return _lengthened(case, item, method, catalogue, options, quality)


def cautious(entry: Entry, options: Mapping[str, Any], acceptance: float = _CAUTIOUS) -> Entry:
    """With smaller steps, unless the spec's `reference.auto` says otherwise."""
    settings = entry.candidates[0].infer_args or {}
    aims = {name: acceptance for name in ACCEPTANCE if name in settings}
    return replace(entry, infer_args=aims | options.get("infer_args", {}))


def improved(
    entry: Entry, options: Mapping[str, Any], quality: ReferenceQuality, shortfall: Shortfall
) -> Entry | None:
    """With smaller steps, or longer. None if the spec forbids that, or it could not help."""
    if shortfall.diverged:
        aim = max((entry.infer_args.get(name, 0) for name in ACCEPTANCE), default=0)
        slower = cautious(entry, options, WARY if aim < WARY else _WARIEST)
        return None if slower == entry else slower
    growth = 2 ** math.ceil(math.log2(_SPARE * quality.ess / max(shortfall.ess, 1)))
    affordable = "draws" not in options and growth * entry.num_draws <= _MOST_GROWTH * quality.draws
    if (shortfall.disagree or shortfall.broken) and entry.num_warmup == WARMUP:
        draws = entry.num_draws * (growth if affordable and not shortfall.broken else 1)
        return replace(entry, num_warmup=4 * WARMUP, num_draws=draws)
    if affordable and not shortfall.broken:
        return replace(entry, num_draws=growth * entry.num_draws)
    return None


def scouts(entry: Entry) -> list[Entry]:
    """Many short chains from far apart, if the method can start so."""
    if "init_radius" not in (entry.candidates[0].infer_args or {}):
        return []
    # From far away, a chain can take the smallest steps for ever.
    limit = min(entry.resources.timeout or math.inf, _SCOUT_TIMEOUT_S)
    usual = {name: value for name, value in entry.infer_args.items() if name not in ACCEPTANCE}
    return [
        replace(
            entry,
            infer_args=usual | {"init_radius": radius},
            num_warmup=_SCOUT_ITERATIONS,
            num_draws=_SCOUT_ITERATIONS,
            trials=_SCOUTS,
            seed=derive(0, "scouts", radius),
            resources=replace(entry.resources, timeout=limit),
        )
        for radius in _SCOUT_RADII
    ]


def _lengthened(
    case: Case,
    item: Mapping[str, Any],
    method: str,
    catalogue: Catalogue,
    options: Mapping[str, Any],
    quality: ReferenceQuality,
) -> Entry:
    spec = {key: value for key, value in case.spec.items() if key not in ("dtype", "timeout")}
    spec |= {"iterations": WARMUP + options.get("draws", quality.draws), "num_warmup": WARMUP}
    spec |= {"trials": CHAINS, "seed": derive(0, "reference")}  # No entry may share its draws.
    spec["model"] = {key: value for key, value in spec["model"].items() if key != "programs"}
    if "timeout" in case.spec:
        spec["timeout"] = _TIMEOUTS * case.spec["timeout"]
    inference = {
        "class": method,
        "infer_args": options.get("infer_args", {}),
        "compile_args": item.get("inference", {}).get("compile_args", {}),
    }
    backend = item.get("inference", {}).get("backend")
    if any((m.name, m.backend) == (method, backend) for m in catalogue.ppl(item["name"]).methods):
        inference["backend"] = backend
    inference |= {"backend": options["backend"]} if "backend" in options else {}
    program = {key: value for key, value in item.items() if key in _OF_A_PROGRAM}
    spec["ppls"] = [program | {"inference": inference, "legend": {}}]
    try:
        [entry] = read_entries(spec, case.model.info, catalogue, case.entries[0].folder)
    except InputError as error:
        raise InputError(str(error).replace("ppls[0].inference", "reference.auto")) from None
    return cautious(entry, options)
