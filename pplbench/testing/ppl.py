"""Does a method keep to its interface, and does the timer see all its work?"""

import json
import math
import random
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace

from pplbench.execution.executor import Executor, LocalExecutor
from pplbench.execution.request import make_request
from pplbench.execution.trials import run_trials, temporary_folder
from pplbench.plan.cases import CaseData, Fit
from pplbench.plan.entries import Entry
from pplbench.plan.plan import Plan, SpecSource, make_plan
from pplbench.records.plugins import Kind
from pplbench.records.request import Code, Inputs, Request
from pplbench.testing.faults import require
from pplbench.worker.api import Data, Unavailable
from pplbench.worker.files import digest
from pplbench.worker.protocol import Trial
from pplbench.worker.versions import modules
from pplbench.workflows.survey import survey

# All in CPU seconds, which a busy machine hardly changes. A child's come in steps of 0.01.
_MEASURABLE_S = 0.15
_NOISE_S = 0.03
_MOST_REPEATS = 25
_REGISTER = """
import json, sys
from pplbench.registry.discovery import discover
discover(sys.argv[1:])
print(json.dumps(list(sys.modules)))
"""


def check_ppl(spec: SpecSource) -> None:
    """Check each entry's method, in real workers, on the spec's first case.

    Raises `pplbench.worker.Unavailable` if one cannot run here.
    """
    plan = make_plan(spec)
    survey(plan, executor := LocalExecutor())
    case = plan.cases[0]
    _check_lazy_import(plan, case.entries)
    data = plan.data(case)
    for entry in case.entries:
        request = make_request(Fit(case, entry), data, plan.catalogue.code, executor)
        try:
            _check_trials(request, entry.kind, data, executor)
        except AssertionError as fault:
            raise AssertionError(f"{entry.label}: {fault}") from None


def _check_lazy_import(plan: Plan, entries: Sequence[Entry]) -> None:
    command = [sys.executable, "-P", "-c", _REGISTER, *plan.spec["plugins"]]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    imported = set(json.loads(output.splitlines()[-1]))
    for ppl in (entry.ppl for entry in entries):
        packages = [*ppl.packages, *(name for method in ppl.methods for name in method.packages)]
        early = imported & {module for package in packages for module in modules(package)}
        early -= {method.code.partition(".")[0] for method in ppl.methods}  # A PPL's own plugin.
        require(
            not early,
            f"{ppl.name}: registering the plugins imports {', '.join(sorted(early))}. A plugin "
            "module only names code: move the import to the module of the method or program.",
        )


def _check_trials(request: Request, kind: Kind, data: CaseData, executor: Executor) -> None:
    def run(asked: Request, seeds: Sequence[int], inputs: Inputs) -> list[Trial]:
        with temporary_folder(data.variables) as folder:
            asked = replace(asked, seeds=dict(enumerate(seeds)))
            outcome = run_trials(asked, inputs, folder, executor)
            if outcome.status == "unavailable":
                raise Unavailable(outcome.message)
            require(outcome.status == "ok", str(outcome.message))
            return list(folder.trials(len(seeds)))

    # New seeds each time, since a cache on disk could hold those of an earlier check.
    seed, other_seed, *fresh = random.SystemRandom().sample(range(1, 2**31), 2 + _MOST_REPEATS)
    audited = replace(request, code={**request.code, "audit": Code("pplbench.worker.audit:Audit")})
    other_data = _other_data(data)
    seeds = [seed, other_seed, seed, *([seed] if other_data else [])]
    inputs = Inputs(data.inputs, data_before={3: other_data}.get)
    first, other, again, *rebound = run(audited, seeds, inputs)
    _check_finished([first, other, again])
    require(
        _draws(first) == _draws(again),
        "one seed gave different draws in two trials of a worker. Let a trial depend on its seed "
        "alone, and keep nothing from the one before.",
    )
    require(
        kind == "point" or _draws(first) != _draws(other),
        "two seeds gave the same draws. Use the seed that `infer` receives.",
    )
    require(
        all(_draws(trial) != _draws(first) for trial in rebound),
        "the draws stayed the same after `bind` gave other data. Use the data last bound.",
    )

    fresh = fresh[: math.ceil(_MEASURABLE_S / max(_cpu_s([other]), 1e-6))]
    elsewhere, *trials = run(request, [seed, *fresh, *fresh], Inputs(data.inputs))
    require(
        _draws(first) == _draws(elsewhere),
        "one seed gave different draws in two workers. Let a trial depend on its seed alone.",
    )
    new, repeated = _cpu_s(trials[: len(fresh)]), _cpu_s(trials[len(fresh) :])
    require(
        new < 4 * repeated + _NOISE_S,
        f"trials took {new:.2f} CPU seconds, and only {repeated:.2f} with the same seeds again. "
        "A cache of results falsifies the timing: turn it off.",
    )
    cold, warm = _cpu_s([first]), _cpu_s([again])
    require(
        cold < 3 * warm + _MEASURABLE_S,
        f"the first trial took {cold:.2f} CPU seconds, and the same trial later {warm:.2f}. Finish "
        "all compilation, JIT included, in `compile`, and import at the top of the module.",
    )


def _other_data(data: CaseData) -> Data | None:
    """The inputs for another seed, if the data are generated and the variables stay the same."""
    if not data.variables.keys() <= data.problem.truth.keys():
        return None
    model = data.model
    train = model.generate(data.seed + 1).train
    shapes = [[v.shape for v in each.values()] for each in (model.variables(train), data.variables)]
    return model.inputs(train) if shapes[0] == shapes[1] else None


def _check_finished(trials: Sequence[Trial]) -> None:
    remedy = "Wait for all work to end before `infer` returns."
    changed = [name for trial in trials for name in trial.extras["changed"]]
    require(
        not changed, f"the draws of {sorted(set(changed))} changed after the timer's stop. {remedy}"
    )
    late_s = min(trial.extras["late_s"] or 0 for trial in trials)
    require(late_s < _NOISE_S, f"it worked on for {late_s:.2f} s after the timer's stop. {remedy}")


def _draws(trial: Trial) -> str:
    return digest(trial.values)


def _cpu_s(trials: Sequence[Trial]) -> float:
    return sum(trial.infer_s if trial.cpu_s is None else trial.cpu_s for trial in trials)
