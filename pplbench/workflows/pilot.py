"""Finds which program would make a reference soonest, from a short run of each."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pplbench.execution.cache import writable_cache
from pplbench.execution.request import request_key
from pplbench.plan.entries import Entry
from pplbench.plan.references import ReferenceQuality
from pplbench.stats.diagnostics import diagnose
from pplbench.store.archives import Archives
from pplbench.worker.files import digest
from pplbench.workflows.side_runs import Refused, SideRuns

_WARMUP = _DRAWS = 200


class _Promise(NamedTuple):
    """The least is the best."""

    doubt: int
    """1 if it diverged or told nothing, and 2 if it is not known to define the model."""
    seconds: float = math.inf


def fastest_first(
    runs: SideRuns, entries: Sequence[Entry], quality: ReferenceQuality
) -> list[Entry]:
    """The order is kept, so that a reference does not change with the machine's mood."""
    if len(entries) < 2:
        return list(entries)
    cache, model = Archives(writable_cache("references")), runs.case.model
    requests = [request_key(runs.request(entry), entry.program_key) for entry in entries]
    rows = runs.data.problem_digest
    key = "pilot-" + digest([requests, runs.data.model_digest, repr(model.source), rows])
    if not cache.has(key):
        promises, patience = [], math.inf
        for entry in entries:
            started = time.monotonic()
            promises.append(promise := _pilot(runs, entry, quality, patience))
            if not promise.doubt:  # No pilot may cost much more than the run that it could spare.
                patience = min(patience, 2 * (time.monotonic() - started) + promise.seconds)
        cache.write(key, {"order": sorted(range(len(entries)), key=promises.__getitem__)})
    return [entries[number] for number in cache.read(key)["order"]]


def _pilot(runs: SideRuns, entry: Entry, quality: ReferenceQuality, patience: float) -> _Promise:
    timeout = min(patience, entry.resources.timeout or math.inf)
    resources = replace(entry.resources, timeout=timeout if timeout < math.inf else None)
    short = replace(entry, trials=1, num_warmup=_WARMUP, num_draws=_DRAWS, resources=resources)
    with runs.folder(short) as folder:
        try:
            draws = runs.sample(short, folder, "pilot")
        except Refused:
            return _Promise(1)
        if runs.why_another_model(short, folder):
            return _Promise(2)
        [trial] = folder.trials(1)
    identified = runs.data.model.identified(draws, runs.data.problem)
    judged = (draws, runs.data.variables) if identified is None else (identified, {})
    diagnostics = diagnose(*judged, "chains")
    if diagnostics.stuck:
        return _Promise(1)
    needed = max(entry.trials * entry.num_draws, quality.ess * _DRAWS / diagnostics.least_ess)
    per_iteration = (trial.sampler_s or trial.infer_s) / (_WARMUP + _DRAWS)
    return _Promise(
        int(bool(trial.divergences)), per_iteration * (needed + entry.trials * entry.num_warmup)
    )
