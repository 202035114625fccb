"""Finds a case's reference. `auto` is a long NUTS run of a program that defines the model."""

import json
import logging
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.execution.cache import cache_folder
from pplbench.execution.executor import Executor
from pplbench.execution.home import changed_file
from pplbench.execution.request import make_request, request_key
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import Case, CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.plan.references import (
    WARY,
    ReferenceQuality,
    cautious,
    long_run_entries,
    ready_reference,
    reference_wanted,
)
from pplbench.records.request import Request
from pplbench.records.trees import dataset_to_tree
from pplbench.registry.catalogue import Catalogue
from pplbench.stats.diagnostics import RHAT_LIMIT, Diagnostics, diagnose
from pplbench.stats.reference import Reference
from pplbench.stats.support import all_finite
from pplbench.store.archives import Archives
from pplbench.store.fit_folder import FitFolder
from pplbench.worker.api import Unavailable
from pplbench.worker.protocol import Densities

logger = logging.getLogger(__name__)

_REMEDY = " Set `draws`, or `name` and `infer_args`, under reference.auto; or give a moments file."
# All fits of a data set share its reference, which goes when the data set does.
_found: WeakKeyDictionary[CaseData, dict[str, Reference | str | None]] = WeakKeyDictionary()


class Refused(Exception):
    """There is no reference to trust. The message says why."""


class _OtherModel(Refused):
    """Another PPL's program may still serve."""


class _Diverged(Refused):
    """Smaller steps may serve."""


def reference_for(
    case: Case, data: CaseData, catalogue: Catalogue, executor: Executor
) -> Reference | str | None:
    """The reference; or why it was refused; or None if none is wanted."""
    wanted = reference_wanted(case)
    known, key = _found.setdefault(data, {}), json.dumps(wanted, sort_keys=True)
    if key not in known:
        try:
            known[key] = ready_reference(wanted, data)
            if known[key] is None and "auto" in wanted:
                run = LongRun(case, data, catalogue, executor, ReferenceQuality())
                known[key] = run.reference(wanted["auto"])
        except (Refused, InputError) as error:
            known[key] = f"The reference was refused. {error}{_REMEDY * isinstance(error, Refused)}"
            logger.warning("%s", known[key])
    return known[key]


@dataclass(frozen=True)
class LongRun:
    case: Case
    data: CaseData
    catalogue: Catalogue
    executor: Executor
    quality: ReferenceQuality

    def reference(self, options: Mapping[str, Any]) -> Reference:
        """`options` is the spec's `reference.auto`. Raises `Refused`."""
        reasons, data = [], self.data
        for entry in long_run_entries(self.case, data, self.catalogue, options, self.quality):
            try:
                self._require_same(entry)
                data.require_room_for(entry)
                return self._patiently(entry, options)
            except (Unavailable, InputError, _OtherModel) as error:
                reasons.append(str(error))
            except Refused as error:
                if not data.surveyed(entry):
                    raise
                reasons.append(str(error))  # Another parameterisation may do better.
        opening = [] if data.survey else ["No NUTS can run the model here."]
        raise Refused(" ".join([*opening, *dict.fromkeys(reasons)]))

    def _require_same(self, entry: Entry) -> None:
        if surveyed := self.data.surveyed(entry):
            if surveyed.same_model.status != "same":
                raise _OtherModel(f"{entry.label} is not known to define the model.")
        elif self.data.density_check and not entry.ppl.density:
            raise _OtherModel(f"{entry.ppl.name} gives no log density to check.")

    def _patiently(self, entry: Entry, options: Mapping[str, Any]) -> Reference:
        """Nobody has tuned a user's own program for us, so it gets a second try."""
        try:
            return self._cached(entry)
        except _Diverged:
            if not entry.own or (slower := cautious(entry, options, WARY)) == entry:
                raise
            return self._cached(slower)

    def _cached(self, entry: Entry) -> Reference:
        """A refusal is kept too, since the same seeds would earn it again."""
        cache, label, data = Archives(cache_folder("references")), entry.label, self.data
        request = side_request(self.case, entry, data, self.catalogue, self.executor)
        basis = data.model_digest, data.problem_digest, astuple(self.quality)
        own = [data.data_digest_of(entry), data.names_in(entry)] if entry.own else []
        key = request_key(request, *basis, entry.seed, *own)
        if not cache.has(key) or changed_file(cache.read(key).get("files", {}), entry.folder):
            logger.warning("Making the reference: a long run of %s, which is cached.", label)
            with temporary_folder(data.variables, data.names_in(entry)) as folder:
                made = self._run(entry, request, folder)
                files = {k: v for read in folder.files_read() for k, v in read.items()}
                cache.write(key, made | {"files": files})
        saved = cache.read(key)
        if "different" in saved:
            raise _OtherModel(f"{label} does not define the model: {saved['different']}")
        if faults := saved.get("faults"):
            refusal = _Diverged if faults.endswith("divergences") else Refused
            raise refusal(f"The long run of {label} did not converge: {faults}.")
        note = f"The reference is {entry.trials} x {entry.num_draws:,} draws of {label}."
        return Reference("auto", xr.Dataset.from_dict(saved["moments"]), [note])

    def _run(self, entry: Entry, request: Request, folder: FitFolder) -> dict[str, Any]:
        data = self.data
        draws = sample(entry, request, data, folder, self.executor)
        if data.density_check and not entry.own:
            densities = folder.densities() or Densities(None, "the worker ended early.")
            verdict = data.density_check.judge(densities, entry.resources.dtype)
            if verdict.status == "different":
                return {"different": verdict.message}
            if verdict.status != "same":
                raise _OtherModel(f"{entry.label} could not be checked. {verdict.message}")
        identified = data.model.identified(draws, data.problem)
        draws, variables = (draws, data.variables) if identified is None else (identified, {})
        divergences = sum(trial.divergences or 0 for trial in folder.trials(entry.trials))
        if faults := self._faults(diagnose(draws, variables, "chains"), divergences):
            return {"faults": "; ".join(faults)}
        return {"moments": dataset_to_tree(Reference.from_draws(draws, variables).moments)}

    def _faults(self, diagnostics: Diagnostics, divergences: int) -> list[str]:
        rhat = diagnostics.defined("rhat").max(initial=1)
        ess = min(diagnostics.defined(m).min(initial=np.inf) for m in ("ess_bulk", "ess_tail"))
        faults = {
            "duplicate_chains": diagnostics.duplicate_chains,
            "stuck": diagnostics.stuck,
            f"R-hat is {rhat:.3f}": rhat >= RHAT_LIMIT,
            f"an ESS is {ess:,.0f}, under {self.quality.ess:,}": ess < self.quality.ess,
            f"{divergences:,} divergences": divergences > self.quality.divergences,
        }
        return [fault for fault, found in faults.items() if found]


def side_request(
    case: Case, entry: Entry, data: CaseData, catalogue: Catalogue, executor: Executor
) -> Request:
    """For trials outside any experiment: unprofiled, and seeded alike in every repeat."""
    request = make_request(Fit(replace(case, repeat=0), entry), data, catalogue.code, executor)
    return replace(request, profile=None)


def sample(
    entry: Entry, request: Request, data: CaseData, folder: FitFolder, executor: Executor
) -> xr.Dataset:
    """The relabelled draws. Raises `Refused` if there are none to use."""
    outcome = run_trials(request, data.inputs_for(entry), folder, executor)
    if outcome.status != "ok":
        raise Refused(f"The run of {entry.label} failed: {outcome.message}")
    if not all_finite(draws := folder.draws(entry.trials), data.variables):
        raise Refused(f"The run of {entry.label} gave draws that are not finite.")
    return data.relabelled(draws)
