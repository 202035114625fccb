"""An automatic reference: a long NUTS run of a program that defines the model."""

import logging
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import xarray as xr
from filelock import FileLock

from pplbench.errors import InputError
from pplbench.execution.cache import writable_cache
from pplbench.execution.home import changed_file
from pplbench.execution.request import request_key
from pplbench.plan.entries import Entry
from pplbench.plan.references import ReferenceQuality, Shortfall, improved, long_run_entries
from pplbench.records.json_form import from_json
from pplbench.records.trees import dataset_to_tree
from pplbench.stats.diagnostics import diagnose
from pplbench.stats.reference import Reference
from pplbench.store.archives import Archives
from pplbench.store.fit_folder import FitFolder
from pplbench.worker.api import Unavailable
from pplbench.workflows.pilot import fastest_first
from pplbench.workflows.side_runs import Refused, SideRuns
from pplbench.workflows.territory import Origin, Territory, landmarks

logger = logging.getLogger(__name__)


class Unconverged(Refused):
    """A long run ended, and more draws or other settings might have served."""


class _OtherModel(Refused):
    """Another PPL's program may still serve."""


@dataclass(frozen=True)
class LongRun:
    runs: SideRuns
    quality: ReferenceQuality

    def reference(self, options: Mapping[str, Any]) -> tuple[Reference, Origin]:
        """`options` is the spec's `reference.auto`. Raises `Refused`."""
        runs, data, reasons, able = self.runs, self.runs.data, [], []
        for entry in long_run_entries(runs.case, data, runs.catalogue, options, self.quality):
            try:
                self._require_able(entry)
                able.append(entry)
            except (Unavailable, InputError, _OtherModel) as error:
                reasons.append(str(error))
        kind, cause = Refused, None
        for entry in fastest_first(runs, able, self.quality) if self.quality.piloted else able:
            try:
                return self._patiently(entry, options)
            except Refused as error:
                # Another parameterisation may do better, but not the same one in another PPL.
                if not (data.surveyed(entry) or isinstance(error, _OtherModel)):
                    raise
                reasons.append(str(error))
                cause = cause or error.__cause__
                kind = Unconverged if isinstance(error, Unconverged) else kind
        opening = [] if data.survey else ["No NUTS can run the model here."]
        raise kind(" ".join([*opening, *dict.fromkeys(reasons)])) from cause

    def _require_able(self, entry: Entry) -> None:
        if surveyed := self.runs.data.surveyed(entry):
            if surveyed.same_model.status != "same":
                raise _OtherModel(f"{entry.label} is not known to define the model.")
        elif self.runs.data.density_check and not entry.ppl.density:
            raise _OtherModel(f"{entry.ppl.name} gives no log density to check.")
        self.runs.data.require_room_for(entry)
        self.runs.request(entry)

    def _patiently(self, entry: Entry, options: Mapping[str, Any]) -> tuple[Reference, Origin]:
        refusal = None
        for retries_left in range(self.quality.retries, -1, -1):
            try:
                key, saved = self._cached(entry)
            except Refused as error:
                raise error from refusal
            if "different" in saved:
                raise _OtherModel(saved["different"])
            size = f"{entry.trials} x {entry.num_draws:,} draws of {entry.label}"
            if "moments" in saved:
                moments, note = xr.Dataset.from_dict(saved["moments"]), f"The reference is {size}."
                return Reference("auto", moments, [note]), Origin(entry, key)
            shortfall = from_json(saved["shortfall"], Shortfall)
            refusal = Unconverged(f"The long run, {size}, did not converge: {saved['faults']}.")
            if not retries_left or not (
                better := improved(entry, options, self.quality, shortfall)
            ):
                break
            try:
                self.runs.data.require_room_for(entry := better)
            except InputError:
                break
        assert refusal
        raise refusal

    def _cached(self, entry: Entry) -> tuple[str, Mapping[str, Any]]:
        """A refusal is kept too, since the same seeds would earn it again."""
        cache, data = Archives(writable_cache("references")), self.runs.data
        basis = data.model_digest, data.problem_digest, astuple(self.quality)
        own = [data.data_digest_of(entry), data.names_in(entry)] if entry.own else []
        key = request_key(self.runs.request(entry), *basis, entry.seed, *own)

        def is_cached() -> bool:
            return cache.has(key) and not changed_file(cache.outline(key)["files"], entry.folder)

        if not is_cached():
            with FileLock(cache.path / f"{key}.lock"):  # Another run may be making it.
                if not is_cached():
                    self._make(entry, cache, key)
        return key, cache.read(key)

    def _make(self, entry: Entry, cache: Archives, key: str) -> None:
        """Its trials lie in the cache until all are there, so that it resumes."""
        data, folder = self.runs.data, FitFolder(cache.path / key)
        logger.warning(
            "Making the reference: a long run of %s, %s x %s draws, which is cached.",
            *(entry.label, entry.trials, f"{entry.num_draws:,}"),
        )
        if any(changed_file(read, entry.folder) for read in folder.files_read()):
            folder.discard()
        folder.open_for("reference", data.variables, data.names_in(entry))
        made = self._judged(entry, folder)
        files = {k: v for read in folder.files_read() for k, v in read.items()}
        Territory(self.runs, Origin(entry, key)).forget()
        cache.write(key, made | {"files": files})
        folder.discard()

    def _judged(self, entry: Entry, folder: FitFolder) -> dict[str, Any]:
        data, draws = self.runs.data, self.runs.sample(entry, folder, "reference")
        if why := self.runs.why_another_model(entry, folder):
            return {"different": why}
        identified = data.model.identified(draws, data.problem)
        draws, variables = (draws, data.variables) if identified is None else (identified, {})
        divergences = sum(trial.divergences or 0 for trial in folder.trials(entry.trials))
        found = diagnose(draws, variables, "chains")
        shortfall = Shortfall(
            diverged=divergences > self.quality.divergences,
            disagree=found.convergence.cause == "chains_disagree",
            ess=float(min(found.least_ess, self.quality.ess)),
            broken=found.stuck or found.duplicate_chains,
        )
        faults = {
            "duplicate_chains": found.duplicate_chains,
            "stuck": found.stuck,
            f"R-hat is {found.convergence.value or 1:.3f}": shortfall.disagree,
            f"an ESS is {shortfall.ess:,.0f}, under {self.quality.ess:,}": shortfall.ess
            < self.quality.ess,
            f"{divergences:,} divergences": shortfall.diverged,
        }
        if named := [fault for fault, present in faults.items() if present]:
            return {"faults": "; ".join(named), "shortfall": shortfall}
        moments = dataset_to_tree(Reference.from_draws(draws, variables).moments)
        return {"moments": moments, "landmarks": landmarks(draws, variables)}
