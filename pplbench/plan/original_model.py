"""Runs a user's model class that was written for PPL Bench 0.0.3."""

import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.models.base import Model
from pplbench.plan.models import build_model, model_args
from pplbench.records.models import Problem, Variable
from pplbench.records.plugins import ModelInfo
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover

_METHODS = ("generate_data", "evaluate_posterior_predictive")


def original_model(
    section: Mapping[str, Any], catalogue: Catalogue, folder: Path
) -> tuple[ModelInfo, dict[str, Any]]:
    """The adapter for `model.package` and `model.class`, with its arguments.

    As in the original, the class's name selects the programs: a bundled model's if it has such a
    name, and otherwise those that a plugin registers for that name.
    """
    module, _, name = f"{section['package']}.{section['class']}".rpartition(".")
    for place in map(str, (folder, Path.cwd())):
        if place not in sys.path:
            sys.path.append(place)
    try:
        found = resolve_name(f"{module}:{name}")
    except Exception as error:
        raise InputError(
            f"model.package: cannot import {name} from {module}: {error}. Install the package, "
            "or put it beside the spec."
        ) from None
    if missing := [method for method in _METHODS if not hasattr(found, method)]:
        raise InputError(f"model.class: {name} lacks {' and '.join(missing)}. Add it.")
    namesakes = [
        info
        for info in catalogue.models
        if name in (alias.rpartition(".")[2] for alias in info.aliases)
    ]
    twin = namesakes[0].name if namesakes else None
    args = {
        "code": f"{module}:{name}",
        "args": section["args"],
        "twin": twin,
        # Makes an edit to the class rescore its fits.
        "sources": {k: v.hex() for k, v in catalogue.code.sources(module).items()},
    }
    return ModelInfo(twin or section["class"], f"{__name__}:OriginalModel"), args


class OriginalModel(Model):
    pointwise = False

    def __init__(self, code: str, args: Mapping[str, Any], twin: str | None, sources: Any) -> None:
        self._class, self._args, self._twin = resolve_name(code), args, twin

    def _twin_for(self, data: xr.Dataset) -> Model:
        """As in the original, the data's attrs set the programs' sizes and priors."""
        catalogue = discover()
        info = catalogue.model(str(self._twin))
        stated = {k: v for k, v in data.attrs.items() if k != "n"}  # There, n is one part's size.
        shared = {
            k: np.asarray(v).tolist() for k, v in {**self._args, **stated}.items() if k in info.args
        }
        return build_model(catalogue, info, model_args(info, shared, Path()))

    def variables(self, data: xr.Dataset) -> Mapping[str, Variable]:
        if self._twin:
            return self._twin_for(data).variables(data)
        declared = getattr(self._class, "posterior_dims", {})
        return {
            name: Variable({dim: data[dim].to_numpy() for dim in dims})
            for name, dims in declared.items()
        }

    def inputs(self, data: xr.Dataset) -> Mapping[str, Any]:
        return self._twin_for(data).inputs(data) if self._twin else super().inputs(data)

    def relabel(self, draws: xr.Dataset, problem: Problem) -> xr.Dataset:
        return self._twin_for(problem.train).relabel(draws, problem) if self._twin else draws

    def generate(self, seed: int) -> Problem:
        return Problem(*self._class.generate_data(seed=seed, **self._args))

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        numbered = draws.assign_coords(draw=np.arange(draws.sizes["draw"]))
        totals = self._class.evaluate_posterior_predictive(numbered, data)
        return xr.DataArray(np.asarray(totals).reshape(-1, 1), dims=("draw", "test_set"))
