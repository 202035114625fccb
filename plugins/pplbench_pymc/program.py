"""What a PyMC program is, and what every method needs from one.

A program holds `model(data)`, which returns a `pm.Model`. Its free variables are the program's
parameters, and its deterministics are recorded with them. `data` holds NumPy arrays; wrapped in
`pm.Data`, they can be replaced without compiling again. An optional `prepare(data) -> dict` adds
to the data first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.graph import graph_inputs
from pytensor.graph.basic import equal_computations

from pplbench.worker import Data, Settings, Unavailable, Values

INTERPRETED = Mode("py", "fast_compile").including("canonicalize", "stabilize", "specialize")
"""For functions that run a few times: as stable as compiled code, without the compiler's time."""


def build_model(program: Any, data: Data) -> pm.Model:
    if hasattr(program, "prepare"):
        data = {**data, **program.prepare(data)}
    model = program.model(data)
    if not isinstance(model, pm.Model):
        raise TypeError(f"The program's `model` returned {model!r}. Return the pm.Model.")
    if not model.free_RVs:
        raise ValueError("The program's model has no unobserved variable. Give it one to infer.")
    if pytensor.config.floatX == "float32":
        with pytensor.config.change_flags(floatX="float64"):
            _require_short_integers(model, program.model(data))
    return model


def _require_short_integers(model: pm.Model, wide: pm.Model) -> None:
    """PyMC silently wraps integer data around: to 32 bits in float64, and to 16 in float32."""
    observed = [wide.rvs_to_values[rv] for rv in wide.observed_RVs]
    for array in graph_inputs([*wide.data_vars, *observed]):
        if array.dtype == "int16" and wide is model:
            raise Unavailable(
                f"In float32 PyMC cut the integers of {array.name!r} to 16 bits when the file was "
                "imported. Use float64, or build the model in a function."
            )
        if array.dtype == "int32":
            values = array.get_value() if isinstance(array, SharedVariable) else array.data
            if np.any(values != values.astype(np.int16)):
                raise Unavailable(
                    f"In float32 PyMC would cut the integers of {array.name!r} to 16 bits. Use "
                    "float64, or hold them in `pytensor.shared`."
                )


def require_continuous(model: pm.Model) -> None:
    if discrete := model.discrete_value_vars:
        raise Unavailable(
            f"This method needs continuous variables, but the PyMC program's {discrete[0].name!r} "
            "is discrete. Use the method gibbs, or sum the variable out."
        )


def derived(model: pm.Model) -> list[Any]:
    """The constrained values and the deterministics, as functions of the value variables."""
    return model.unobserved_value_vars[len(model.value_vars) :]


def rebind(model: pm.Model, other: pm.Model) -> bool:
    """Copy `other`'s data containers into `model`, if nothing else tells the two apart."""
    graphs = _graph(model), _graph(other)
    ours, theirs = ([v for v in graph_inputs(g) if isinstance(v, SharedVariable)] for g in graphs)
    same = (
        len(graphs[0]) == len(graphs[1])
        and list(map(_shape, ours)) == list(map(_shape, theirs))
        and equal_computations(*graphs, [*model.value_vars, *ours], [*other.value_vars, *theirs])
    )
    if same:
        for container, source in zip(ours, theirs, strict=True):
            container.set_value(source.get_value(borrow=True))
    return same


def _graph(model: pm.Model) -> list[Any]:
    starts = [v for v in model.rvs_to_initial_values.values() if not isinstance(v, str | None)]
    return [model.logp(), *derived(model), *map(pt.as_tensor, starts)]


def _shape(container: SharedVariable) -> tuple[int, ...]:
    return np.shape(container.get_value(borrow=True))


def forward(model: pm.Model, rv: Any) -> tuple[Any, Any]:
    """A constrained value of `rv`, and its unconstrained one, given the value variables."""
    given, transform = rv.type(), model.rvs_to_transforms[rv]
    moved = transform.forward(given, *rv.owner.inputs) if transform else given
    return given, model.replace_rvs_by_values([moved])[0]


class Constrained:
    """A model's graphs, as functions of its parameters' own values.

    PyMC's `remove_value_transforms` refuses a model with an `initval`.
    """

    def __init__(self, model: pm.Model) -> None:
        self.inputs = [rv.type(rv.name) for rv in model.free_RVs]
        self._values = model.rvs_to_values | dict(zip(model.free_RVs, self.inputs, strict=True))

    def logp(self, *rvs: Any) -> list[Any]:
        """Unsummed."""
        return transformed_conditional_logp(rvs, rvs_to_values=self._values, rvs_to_transforms={})

    def values(self, *variables: Any) -> list[Any]:
        return replace_rvs_by_values(variables, rvs_to_values=self._values)


def density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    model = build_model(program, data)
    constrained = Constrained(model)
    inputs = constrained.inputs
    terms = constrained.logp(*model.basic_RVs) + constrained.values(*model.potentials)
    logp = model.compile_fn(
        sum(term.sum() for term in terms), inputs=inputs, mode=INTERPRETED, on_unused_input="ignore"
    )

    def log_density(values: Values) -> float:
        if missing := [v.name for v in inputs if v.name not in values]:
            raise ValueError(
                f"The PyMC program has parameters {missing} that the model lacks. Give the program "
                "a `parameters` function that maps the model's variables to them."
            )
        return float(logp({v.name: np.asarray(values[v.name], v.dtype) for v in inputs}))

    return log_density
