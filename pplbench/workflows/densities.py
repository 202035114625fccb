"""Compares programs with the model by density. Each side is evaluated at both sides' probes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pplbench.errors import InputError
from pplbench.plan.cases import CaseData
from pplbench.plan.variables import Described, alike
from pplbench.records.json_form import from_json
from pplbench.records.models import Variable
from pplbench.records.result import SameModel
from pplbench.stats.same_programs import Compared, judge
from pplbench.stats.support import in_support
from pplbench.worker.protocol import Evaluated, Probe
from pplbench.workflows.asking import Interview, Unanswered

_LARGEST_MAP = 500  # A numerical Jacobian costs the square of this, at each probe.


@dataclass(frozen=True)
class _Side:
    """A program, or a plugin model's own density. Its names are the model's."""

    title: str
    shapes: Mapping[str, tuple[int, ...]]
    sampled: Sequence[str]
    dim: int | None
    probes: Sequence[Probe]
    program: Described | None = None

    @property
    def log_lik(self) -> Sequence[str]:
        return self.program.description.log_lik if self.program else ()

    @classmethod
    def of_program(cls, program: Described) -> "_Side":
        shared = {own: name for name, own in program.names.items() if name in program.variables}
        probes = [
            replace(
                probe,
                values={shared[k]: v for k, v in probe.values.items() if k in shared},
                moved=probe.moved and shared[probe.moved],
            )
            for probe in program.description.probes
        ]
        shapes = {name: declared.shape for name, declared in program.variables.items()}
        return cls(program.title, shapes, program.sampled, program.description.dim, probes, program)

    @classmethod
    def of_model(cls, data: CaseData) -> "_Side | None":
        if not (check := data.density_check):
            return None
        variables, moved = data.variables, [None, *data.variables]
        probes = [Probe(at, "far", moved[n % len(moved)]) for n, at in enumerate(check.points)]
        dim = sum(
            int(v.free.sum()) - (v.support == "simplex") * int(v.free.any(axis=-1).sum())
            if v.shape
            else 1
            for v in variables.values()
        )
        discrete = any(variable.discrete for variable in variables.values())
        shapes = {name: variable.shape for name, variable in variables.items()}
        return cls("the model", shapes, list(variables), None if discrete else dim, probes)


@dataclass(frozen=True)
class _Comparison:
    model: _Side
    program: _Side
    basis: Sequence[str]
    """The variables over which the densities are taken."""
    wanted: Sequence[str]
    """Those that must then come out the same."""

    @property
    def mapped(self) -> bool:
        return not set(self.model.sampled) == set(self.program.sampled) == set(self.basis)

    @property
    def probes(self) -> list[tuple[_Side, Probe]]:
        return [(side, probe) for side in (self.model, self.program) for probe in side.probes]

    def query(self, side: _Side) -> dict[str, Any]:
        assert side.program
        own = side.program.names
        probes = [
            Probe(
                {own[k]: np.reshape(probe.values[k], side.shapes[k]) for k in self.basis},
                probe.reach,
                point=probe.point if owner is side else None,
            )
            for owner, probe in self.probes
        ]
        return {
            "probes": probes,
            "basis": [own[name] for name in self.basis],
            "mapped": self.mapped,
            "wanted": [own[name] for name in self.wanted],
            "start": side.probes[0].point,
        }

    def judged(self, by_model: Sequence[Evaluated], by_program: Sequence[Evaluated]) -> SameModel:
        compared, base = [], self.model.probes[0]
        for (owner, probe), *seen in zip(self.probes, by_model, by_program, strict=True):
            base = base if probe.moved else probe
            moved = [probe.moved] if probe.moved else []
            if probe.moved and probe.moved not in self.basis:
                moved = [k for k in self.basis if np.any(probe.values[k] != base.values[k])]
            compared.append(Compared(probe.reach, moved, owner is self.model, *seen))
        return judge(compared, self.model.title)


def compare_programs(
    interview: Interview,
    first: Described | None,
    programs: Sequence[Described],
    variables: Mapping[str, Variable],
) -> dict[str, SameModel]:
    """By `program_key`. Without a `first` that defines the model, its `log_joint` does."""
    model = _Side.of_program(first) if first else _Side.of_model(interview.data)
    verdicts, comparisons = {}, {}
    for program in programs:
        key, side = program.entry.program_key, _Side.of_program(program)
        if program is first:
            verdicts[key] = SameModel("same", message="It defines the model.")
        elif model is None:
            verdicts[key] = SameModel("not_checked", message="The model gives no log joint.")
        elif isinstance(found := _comparisons(model, side, list(variables)), str):
            verdicts[key] = SameModel("not_checked", message=found)
        else:
            comparisons[key] = found
    if model is None or not comparisons:
        return verdicts
    everything = [each for found in comparisons.values() for each in found]
    try:
        answers = iter(_evaluate(interview, model, everything))
    except Unanswered as error:
        return verdicts | dict.fromkeys(comparisons, _failed(error))
    for key, found in comparisons.items():
        by_model = [next(answers) for _ in found]
        try:
            by_program = _evaluate(interview, found[0].program, found)
        except Unanswered as error:
            verdicts[key] = _failed(error)
            continue
        judged = map(_Comparison.judged, found, by_model, by_program)
        order = ("same", "different", "not_checked")
        verdicts[key] = min(judged, key=lambda verdict: order.index(str(verdict.status)))
    return verdicts


def _failed(error: Unanswered) -> SameModel:
    return SameModel("not_checked", message=f"A density failed: {error}")


def _comparisons(model: _Side, program: _Side, variables: Sequence[str]) -> list[_Comparison] | str:
    """The ways to compare the two, or why there is none."""
    for side in (program, model):
        if side.dim is None or not side.probes:
            return f"{side.title} gives no density over continuous parameters."
    if model.dim != program.dim:
        return f"It has {program.dim} free parameters, and {model.title} has {model.dim}."
    decided = [
        name
        for name in model.probes[0].values
        if name in program.probes[0].values and alike(model.shapes[name], program.shapes[name])
    ]
    if random := [name for name in variables if name not in decided]:
        return f"{random[0]} is generated at random, which no density covers."
    shared = [name for name in decided if name in (*model.sampled, *program.sampled)]
    if set(model.sampled) == set(program.sampled) <= set(shared):
        bases = [shared]
    else:
        bases = [list(dict.fromkeys([*shared, *variables]))]
        if sum(math.prod(model.shapes[name]) for name in bases[0]) < (model.dim or 0):
            # Two ports may each name their offsets, and meet only in what both derive.
            scores = (*model.log_lik, *program.log_lik)
            bases = [[name for name in decided if name in bases[0] or name not in scores]]
    # A name beyond the model's variables may mean another thing in each, so try without it too.
    if not set(bases[0]) <= set(variables):
        bases.append(list(variables))
    found = [
        _Comparison(model, program, basis, list(dict.fromkeys([*basis, *variables])))
        for basis in bases
    ]
    affordable = [each for each in found if not each.mapped or (model.dim or 0) <= _LARGEST_MAP]
    return affordable or (
        f"It has other parameters than {model.title}, and over {_LARGEST_MAP} are too many to map."
    )


def _evaluate(
    interview: Interview, side: _Side, comparisons: Sequence[_Comparison]
) -> list[list[Evaluated]]:
    """The side at each comparison's probes."""
    if not side.program:
        return [list(_log_joints(interview.data, each)) for each in comparisons]
    question = {"about": "densities", "queries": [each.query(side) for each in comparisons]}
    answers = interview.ask(side.program.entry, question, "Checking").answer
    shared = {own: name for name, own in side.program.names.items()}
    return [
        [
            replace(
                each,
                values={shared[name]: value for name, value in each.values.items()},
                culprit=each.culprit and shared[each.culprit],
            )
            for each in from_json(answer, list[Evaluated])
        ]
        for answer in answers
    ]


def _log_joints(data: CaseData, comparison: _Comparison) -> Iterator[Evaluated]:
    for _, probe in comparison.probes:
        values = {k: np.reshape(probe.values[k], v.shape) for k, v in data.variables.items()}
        outside = [k for k, v in data.variables.items() if not in_support(values[k], v.support)]
        if outside:
            yield Evaluated("outside", culprit=outside[0])
            continue
        try:
            with np.errstate(all="ignore"):
                value = data.model.log_joint(values, data.problem.train)
        except Exception as error:
            raise InputError.from_plugin("model: its log_joint failed", error) from error
        finite = value is not None and np.isfinite(value)
        yield Evaluated("inside", float(value or 0), 0, values) if finite else Evaluated("outside")
