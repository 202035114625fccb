"""What a PyMC program tells without sampling."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pymc.pytensorf import find_rng_nodes
from pytensor.graph import graph_inputs

from pplbench import worker
from pplbench.worker import BadProgram, Data, Settings, Values
from pplbench_pymc import faults
from pplbench_pymc.declared import declare
from pplbench_pymc.function import Function
from pplbench_pymc.points import Layout, Point, Starts
from pplbench_pymc.program import Constrained, build_model, forward


class Inspection(worker.Inspection):
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._model = model = build_model(program, data)
        self._outputs = _outputs(model)
        example, values = faults.try_out(model, self._outputs, data)
        self._layout = Layout(model, example)
        self._densities: dict[bool, Function] = {}
        self._forward: dict[str, Function] = {}
        self.variables = {
            name: declare(model, name, np.shape(value))
            for name, value in zip(self._outputs, values, strict=True)
        }
        self.log_lik = [rv.name for rv in model.observed_RVs]
        if model.discrete_value_vars:
            self._require_start(Starts(program, model, data), data)
        else:
            self.dim = self._layout.dim

    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        return self._log_density(self._point(x), jacobian)

    def values(self, x: np.ndarray, seed: int = 0) -> Values:
        values = self._values(*self._point(x).values(), seed=seed)
        return dict(zip(self.variables, values, strict=True))

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        model, moved = self._model, self._point(point)
        for rv in model.free_RVs:  # In order: bounds may be variables.
            if rv.name in parameters:
                if rv.name not in self._forward:
                    given, graph = forward(model, rv)
                    self._forward[rv.name] = Function(model, [given, *model.value_vars], [graph])
                value = np.array(parameters[rv.name], float).reshape(self.variables[rv.name].shape)
                (result,) = self._forward[rv.name](value, *moved.values())
                moved[model.rvs_to_values[rv].name] = result
        return self._layout.flatten(moved)

    def why_not_finite(self, x: np.ndarray) -> str:
        return faults.why_not_finite(self._model, self._point(x))

    def log_likelihoods(self, draws: Values, names: Sequence[str]) -> Values:
        model, constrained = self._model, Constrained(self._model)
        known = {each.name: each for each in (*model.observed_RVs, *model.deterministics)}
        if unknown := [name for name in names if name not in known]:
            raise BadProgram(
                f"{unknown[0]!r} is neither an observed variable nor a deterministic. Choose from: "
                f"{', '.join(known)}."
            )
        graphs = [
            (constrained.values if each in model.deterministics else constrained.logp)(each)[0]
            for each in map(known.get, names)
        ]
        function = Function(model, constrained.inputs, graphs)
        arrays = [np.asarray(draws[each.name], each.dtype) for each in constrained.inputs]
        rows = [function(*(a[row, ...] for a in arrays)) for row in range(len(arrays[0]))]
        return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))

    @cached_property
    def _values(self) -> Function:
        return Function(self._model, self._model.value_vars, list(self._outputs.values()))

    def _point(self, x: np.ndarray) -> Point:
        return self._layout.unflatten(np.asarray(x)[None])[0]

    def _log_density(self, point: Point, jacobian: bool = True) -> float:
        if jacobian not in self._densities:
            logp = self._model.logp(jacobian=jacobian)
            self._densities[jacobian] = Function(self._model, self._model.value_vars, [logp])
        try:
            value = float(self._densities[jacobian](*point.values())[0])
        except ValueError:  # SciPy refuses a matrix that is singular or not finite.
            return -np.inf
        return -np.inf if np.isnan(value) else value

    def _require_start(self, starts: Starts, data: Data) -> None:
        """Without a `dim`, nobody else can look for a finite density."""
        try:
            starts.find(data, 0, self._log_density)
        except ValueError:
            reason = faults.why_not_finite(self._model, starts.example)
            raise BadProgram(
                f"PyMC found no point to start from. {reason} Correct the data, or give the "
                "parameters an `initval`."
            ) from None


def _outputs(model: pm.Model) -> dict[str, Any]:
    """The parameters and deterministics. One that depends on the data alone is data."""
    variables = [*model.free_RVs, *model.deterministics]
    return {
        variable.name: graph
        for variable, graph in zip(variables, model.replace_rvs_by_values(variables), strict=True)
        if set(model.value_vars).intersection(graph_inputs([graph])) or find_rng_nodes([graph])
    }
