"""A case is one data set: a point of the sweep, and a repeat."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.models.memory import require_room
from pplbench.plan.entries import Entry
from pplbench.plan.models import build_model, model_args
from pplbench.plan.original_model import original_model
from pplbench.plan.seeds import derive
from pplbench.records.models import Problem, Variable
from pplbench.records.plugins import ModelInfo, Program
from pplbench.records.programs import Survey, Surveyed
from pplbench.records.request import Inputs
from pplbench.records.trees import problem_to_tree
from pplbench.registry.catalogue import Catalogue
from pplbench.spec.validation import validated
from pplbench.stats.same_model import DensityCheck
from pplbench.worker.api import Data, Unavailable
from pplbench.worker.files import digest


@dataclass(frozen=True)
class ModelChoice:
    """The spec's `model`, resolved."""

    info: ModelInfo
    args: Mapping[str, Any]
    source: Mapping[str, Any] | None

    @classmethod
    def read(cls, section: Mapping[str, Any], catalogue: Catalogue, folder: Path) -> "ModelChoice":
        if section.get("package", "pplbench.models") != "pplbench.models":
            info, args = original_model(section, catalogue, folder)
        else:
            info = catalogue.model(section["class"])
            args = model_args(info, section["args"], folder)
        if "data" not in section:
            return cls(info, args, None)
        if info.data is None:
            raise InputError(f"model.data: {info.name} only generates its data. Remove the key.")
        return cls(info, args, validated(section["data"], info.data, ("model", "data"), folder))


@dataclass(frozen=True)
class Case:
    point: Mapping[str, Any]
    """Each swept path's value."""
    repeat: int
    spec: Mapping[str, Any]
    """The spec at this point, with its defaults."""
    model: ModelChoice
    entries: Sequence[Entry]
    defining: Entry | None = None
    """If the model is nothing but a program, an entry with that program."""

    @property
    def surveyed(self) -> list[Entry]:
        """The entries whose programs must be looked at before they run, any defining one first."""
        if not self.defining:
            return [entry for entry in self.entries if entry.own]
        return [e for e in (self.defining, *self.entries) if isinstance(e.program, Program)]

    @property
    def data_seed(self) -> int:
        """The same at every point, so that a sweep over anything but the data shares its data."""
        given = self.spec["model"].get("seed")
        if given is not None and self.repeat == 0:
            return given
        return derive(self.spec["seed"] if given is None else given, "data", self.repeat)

    @property
    def data_key(self) -> str:
        choice = self.model
        programs = list(dict.fromkeys(entry.program_key for entry in self.surveyed))
        return json.dumps([choice.info.code, choice.args, choice.source, self.data_seed, programs])


class Fit(NamedTuple):
    case: Case
    entry: Entry


class CaseData:
    """A case's model and data, in memory. Only the cases being worked on have one."""

    def __init__(self, case: Case, catalogue: Catalogue) -> None:
        self.key = case.data_key
        self.seed = case.data_seed
        self.defined = case.defining is not None
        self.survey: Survey | None = None
        self._own_data: dict[Path, Data] = {}
        choice = case.model
        try:
            self.model: Model = build_model(catalogue, choice.info, choice.args)
            _require_source(choice, self.model)
            self.problem: Problem = (
                self.model.generate(self.seed)
                if choice.source is None
                else self.model.load(choice.source, self.seed)
            )
            self.variables: Mapping[str, Variable] = self.model.variables(self.problem.train)
            self.inputs = dict(self.model.inputs(self.problem.train))
        except InputError:
            raise
        except MemoryError as error:
            raise InputError(f"model.args: the data cannot fit in memory: {error}") from None
        except Exception as error:
            raise InputError.from_plugin(
                f"model: {choice.info.name}'s code failed", error
            ) from error
        self.model_digest = digest([catalogue.code.sources(choice.info.code), choice.args])

    def take(self, survey: Survey) -> None:
        self.survey, self.variables = survey, survey.variables
        if self.defined:
            described = {k: asdict(v) | {"dims": v.coords} for k, v in self.variables.items()}
            self.model_digest = digest([self.model_digest, described])

    def surveyed(self, entry: Entry) -> Surveyed | None:
        """None for a plugin model's own program. Raises `Unavailable` if it could not be seen."""
        found = self.survey.programs.get(entry.program_key) if self.survey else None
        if isinstance(found, str):
            raise Unavailable(found)
        return found

    def is_discrete(self, entry: Entry) -> bool:
        found = self.survey and self.survey.programs.get(entry.program_key)
        return isinstance(found, Surveyed) and found.discrete

    def names_in(self, entry: Entry) -> Mapping[str, str] | None:
        """What the entry's trials call the model's variables, if not the same."""
        return found.names if (found := self.surveyed(entry)) else None

    def shapes_in(self, entry: Entry) -> Mapping[str, tuple[int, ...]]:
        """What the entry's trials record."""
        if found := self.surveyed(entry):
            return found.shapes
        return {name: variable.shape for name, variable in self.variables.items()}

    def data_of(self, entry: Entry) -> Data:
        """What its program receives."""
        if not entry.own:
            return self.inputs
        if not (path := entry.own.data):
            return with_numbers(self.inputs)
        if path not in self._own_data:
            from pplbench.tables.named import read_named  # Late: the table reader is heavy.

            try:
                self._own_data[path] = read_named(path)
            except InputError as error:
                raise InputError(f"{entry.place}.data: {error}") from None
        return self._own_data[path]

    def test_data_of(self, entry: Entry) -> Data | None:
        """The held-out data that its program can be given."""
        if not (self.defined and self.problem.has_test) or (entry.own and entry.own.data):
            return None
        return with_numbers(self.model.inputs(self.problem.test))

    def data_digest_of(self, entry: Entry) -> str:
        return digest(self.data_of(entry)) if entry.own and entry.own.data else self.inputs_digest

    @cached_property
    def inputs_digest(self) -> str:
        return digest(self.inputs)

    @property
    def problem_digest(self) -> str:
        read = self.survey and self.survey.files  # Those are data too.
        return digest([self._problem_digest, read])[:16] if read else self._problem_digest

    @cached_property
    def _problem_digest(self) -> str:
        return digest(problem_to_tree(self.problem))[:16]

    @cached_property
    def density_check(self) -> DensityCheck | None:
        """Shared by all entries. None if the model gives no log joint."""
        model, train = self.model, self.problem.train
        if type(model).log_joint is Model.log_joint:
            return None
        try:
            return DensityCheck.of(lambda at: model.log_joint(at, train), self.variables, self.seed)
        except Exception as error:
            raise InputError.from_plugin("model: its log_joint failed", error) from error

    def inputs_for(self, entry: Entry) -> Inputs:
        """With the points of the density check, if the entry's program can take it."""
        able = entry.ppl.density and not entry.different_model and not entry.own
        check = able and self.density_check
        return Inputs(self.data_of(entry), check.points if check else None)

    def relabelled(self, draws: xr.Dataset) -> xr.Dataset:
        return self.model.relabel(draws, self.problem).transpose("chain", "draw", ...)

    def require_room_for(self, entry: Entry) -> None:
        scalars = sum(math.prod(shape) for shape in self._recorded_by(entry).values())
        # No sampler hands over its warm-up, and of many chains that would be the most.
        kept = (
            entry.chains * entry.num_draws if entry.chains else entry.num_warmup + entry.num_draws
        )
        needed = 8 * max(scalars, 1) * entry.trials * kept
        what = f"iterations: keeping the draws of {entry.label!r}"
        require_room(needed, what, "Lower `iterations`, `trials` or the model's size.")

    def _recorded_by(self, entry: Entry) -> Mapping[str, tuple[int, ...]]:
        try:
            return self.shapes_in(entry)
        except Unavailable:
            return {}


def _require_source(choice: ModelChoice, model: Model) -> None:
    reads = choice.info.data is not None and not choice.info.defined_by
    if reads and choice.source is None and type(model).generate is Model.generate:
        raise InputError(f"model: {choice.info.name} generates no data. Give it `data`.")


def with_numbers(data: Data) -> Data:
    """Python's own numbers in place of arrays without axes, as users' programs expect."""
    return {
        name: value.item() if isinstance(value, np.ndarray) and not value.ndim else value
        for name, value in data.items()
    }
