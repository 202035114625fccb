"""A case is one data set: a point of the sweep, and a repeat."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.models.memory import require_room
from pplbench.plan.entries import Entry
from pplbench.plan.models import build_model, model_args
from pplbench.plan.original_model import original_model
from pplbench.plan.seeds import derive
from pplbench.records.models import Problem, Variable
from pplbench.records.plugins import ModelInfo
from pplbench.records.request import Inputs
from pplbench.records.trees import problem_to_tree
from pplbench.registry.catalogue import Catalogue
from pplbench.spec.validation import validated
from pplbench.stats.same_model import DensityCheck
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
        return json.dumps([choice.info.code, choice.args, choice.source, self.data_seed])


class Fit(NamedTuple):
    case: Case
    entry: Entry


class CaseData:
    """A case's model and data, in memory. Only the cases being worked on have one."""

    def __init__(self, case: Case, catalogue: Catalogue) -> None:
        self.key = case.data_key
        self.seed = case.data_seed
        choice = case.model
        try:
            self.model: Model = build_model(catalogue, choice.info, choice.args)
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

    @cached_property
    def inputs_digest(self) -> str:
        return digest(self.inputs)

    @cached_property
    def problem_digest(self) -> str:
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
        check = entry.ppl.density and not entry.different_model and self.density_check
        return Inputs(self.inputs, check.points if check else None)

    def relabelled(self, draws: xr.Dataset) -> xr.Dataset:
        return self.model.relabel(draws, self.problem).transpose("chain", "draw", ...)

    def require_room_for(self, entry: Entry) -> None:
        scalars = sum(variable.free.size for variable in self.variables.values())
        needed = 8 * max(scalars, 1) * entry.trials * (entry.num_warmup + entry.num_draws)
        what = f"iterations: keeping the draws of {entry.label!r}"
        require_room(needed, what, "Lower `iterations`, `trials` or the model's size.")
