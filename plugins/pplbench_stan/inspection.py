"""What Stan tells about a program without sampling it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from pplbench.worker import BadProgram, Data, Declared, Inspection, Settings, Unavailable, Values
from pplbench_stan.model import Model, Rejected
from pplbench_stan.outline import Outline
from pplbench_stan.target import load

_OUTPUT_BLOCKS = ("parameters", "transformed parameters", "generated quantities")


class StanInspection(Inspection):
    first_index = 1

    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._model = model = _quickest(program, data, settings)
        if not model.dim:
            raise BadProgram(
                f"{model.source.origins[0][0]} has no parameters, so there is "
                "nothing to sample. Declare them in a `parameters` block."
            )
        self.dim = model.dim
        declared = Outline(model.source.code).declarations(*_OUTPUT_BLOCKS)
        supports = {each.name: each.support for each in declared}
        self.variables = {
            name: Declared(
                columns.shape, name in model.parameters.columns, supports.get(name, "real")
            )
            for name, columns in model.outputs.columns.items()
        }
        self.log_lik = ["log_lik"] if "log_lik" in self.variables else []
        # Stan finds an index out of range only when it gets there.
        x = np.random.default_rng(0).uniform(-1, 1, self.dim)
        self.log_density(x)
        self.values(x)

    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        return self._model.log_density(x, jacobian)

    def values(self, x: np.ndarray, seed: int = 0) -> Values:
        draws = self._model.constrain(np.asarray(x)[None], seed)
        return {name: values[0, ...] for name, values in draws.items()}

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        return self._model.unconstrain(parameters, point)

    def why_not_finite(self, x: np.ndarray) -> str:
        try:
            if math.isfinite(value := self._model.log_density_or_raise(x)):
                return ""
            reason = f"the log density is {value}"
        except Rejected as rejection:
            reason = str(rejection)
        statement = self._model.failing_statement(x)
        return f"{reason} (at {statement})" if statement else reason

    def log_likelihoods(self, draws: Values, names: Sequence[str]) -> Values:
        model, origin = self._model, np.zeros(self._model.dim)
        parameters = {name: np.asarray(draws[name]) for name in model.parameters.columns}
        points = np.full((len(next(iter(parameters.values()))), model.dim), np.nan)
        for i, point in enumerate(points):
            with suppress(Rejected):  # Other data can move a parameter's bounds.
                point[:] = model.unconstrain({k: v[i] for k, v in parameters.items()}, origin)
        outputs = model.constrain(points, 0)
        return {name: outputs[name] for name in names}


def _quickest(program: Any, data: Data, settings: Settings) -> Model:
    """On stanli where it can run the program, which spares a minute of compiling."""
    refusal = ""
    if find_spec("stanli"):
        try:
            return load(program, data, replace(settings, backend="stanli", compile_args={}))[0]
        except Unavailable as error:
            refusal = f"{error} "
    if settings.backend not in ("pystan", "cmdstan"):
        settings = replace(settings, backend="cmdstan" if "cmdstan" in settings.tools else "pystan")
    try:
        return load(program, data, settings)[0]
    except Unavailable as error:  # stanli's reason may be all that the user needs: a bad index.
        raise Unavailable(f"{refusal}{error}") from None
