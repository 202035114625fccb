"""Which reference a case has: the spec's file, else the model's own, else a long run if asked."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.plan.cases import Case, CaseData
from pplbench.plan.entries import Entry, read_entries
from pplbench.plan.seeds import derive
from pplbench.records.plugins import PPL, Program
from pplbench.registry.catalogue import Catalogue
from pplbench.stats.reference import Reference

_METHOD, _CHAINS, _WARMUP = "nuts", 4, 1000
# The usual names of the acceptance rate that NUTS aims for. A high one avoids divergences.
_ACCEPTANCE, _CAUTIOUS = ("target_accept", "target_accept_prob", "adapt_delta"), 0.95
_TIMEOUTS = 10


@dataclass(frozen=True)
class ReferenceQuality:
    """How long a reference's run is, and what it must achieve."""

    draws: int = 10_000
    ess: int = 4000
    divergences: int = 0


def require_reference(
    case: Case, data: CaseData, catalogue: Catalogue, described: dict[str, str]
) -> None:
    """Refuse a bad `reference` before any work. `described` remembers each file's posterior."""
    given = reference_wanted(case)
    if "path" in given:
        ready_reference(given, data)
        choice, problem = case.model, data.problem
        seeded = problem.has_test or bool(problem.truth)
        posterior = case.data_key if seeded else repr([choice.args, choice.source])
        shared = described.setdefault(json.dumps(given, sort_keys=True), posterior) != posterior
        if shared or (seeded and case.spec["repeats"] > 1):
            raise InputError(
                "reference: a moments file describes one posterior, but `sweep` or `repeats` "
                'changes the model or its data. Use "auto", or run each data set on its own.'
            )
    elif "auto" in given:
        able = long_run_entries(case, catalogue, given["auto"], ReferenceQuality())
        if not able and not exact_reference(data):
            raise InputError(
                f'reference: "auto" needs a program for {case.model.info.name} that runs under '
                "nuts and defines the model, and there is none. Give a moments file."
            )


def exact_reference(data: CaseData) -> Reference | None:
    try:
        moments = data.model.reference(data.problem)
        return Reference.from_model(moments, data.variables) if moments else None
    except InputError:
        raise
    except Exception as error:
        raise InputError.from_plugin("model: its reference failed", error) from error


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
    if "infer_args" in given.get("auto", {}) and "name" not in given["auto"]:
        raise InputError("reference.auto: `infer_args` belong to one PPL. Give its `name` too.")
    return given


def long_run_entries(
    case: Case, catalogue: Catalogue, options: Mapping[str, Any], quality: ReferenceQuality
) -> list[Entry]:
    """The entries that could make the reference, in an order that the spec's `ppls` do not sway.

    `options` is the spec's `reference.auto`.
    """
    if "name" in options:
        ppls = [catalogue.ppl(options["name"], "reference.auto.name")]
    else:
        able = [ppl for ppl in catalogue.ppls if any(m.name == _METHOD for m in ppl.methods)]
        ppls = sorted(able, key=lambda ppl: (all(m.tools for m in ppl.methods), ppl.name))
    spec = {key: value for key, value in case.spec.items() if key not in ("dtype", "timeout")}
    spec |= {"iterations": _WARMUP + options.get("draws", quality.draws), "num_warmup": _WARMUP}
    spec |= {"trials": _CHAINS, "seed": derive(0, "reference")}  # No entry may share its draws.
    if "timeout" in case.spec:
        spec["timeout"] = _TIMEOUTS * case.spec["timeout"]
    entries = []
    for ppl in ppls:
        infer_args = _cautious(ppl) | options.get("infer_args", {})
        inference = {"class": _METHOD, "infer_args": infer_args, "compile_args": {}}
        spec["ppls"] = [{"name": ppl.name, "inference": inference, "legend": {}}]
        try:
            entries += read_entries(spec, case.model.info.name, catalogue, Path())
        except InputError as error:
            raise InputError(str(error).replace("ppls[0].inference", "reference.auto")) from None
    return [e for e in entries if isinstance(e.program, Program) and not e.different_model]


def _cautious(ppl: PPL) -> dict[str, float]:
    methods = [method for method in ppl.methods if method.name == _METHOD]
    settings = methods[0].infer_args or {} if methods else {}
    return {name: _CAUTIOUS for name in _ACCEPTANCE if name in settings}
