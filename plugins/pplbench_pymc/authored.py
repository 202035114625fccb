"""A user's own function or `pm.Model`, as a program."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_fn

from pplbench.worker import BadProgram, Data, Values, call_with_data


def read(written: Any) -> "Authored":
    if isinstance(written, pm.Model):
        return Authored(lambda: written)
    if not callable(written):
        raise BadProgram(
            f"It is {_described(written)}, and no PyMC model. Name a pm.Model, or a function that "
            "returns one."
        )
    return Authored(written)


class Authored:
    def __init__(self, build: Callable[..., Any]) -> None:
        self._build = build
        self._data: Data | None = None
        self._start: Callable[[int], Values] | None = None

    def model(self, data: Data) -> pm.Model:
        with _watching_observations() as unobserved:
            # The function may change its arguments in place, and is called more than once.
            model = call_with_data(self._build, deepcopy(dict(data)))
        if not isinstance(model, pm.Model):
            raise BadProgram(
                f"It returned {_described(model)}. Make it return its pm.Model, and nothing else."
            )
        if not model.free_RVs:
            raise BadProgram("Its model has no unobserved variable. Give it one to infer.")
        self._require_observations(model, unobserved, data)
        self._data, self._start = data, _start_function(model)
        return model

    def initial(self, data: Data, rng: np.random.Generator) -> Values:
        """If any variable has an `initval`: a jittered point, such as `pm.sample` starts from."""
        if data is not self._data:
            self.model(data)
        return self._start(int(rng.integers(2**30))) if self._start else {}

    def _require_observations(self, model: pm.Model, unobserved: list[Any], data: Data) -> None:
        """Without its value, an observed variable is a parameter, and PyMC samples the prior."""
        taken = signature(self._build).parameters
        takes_all = (list(taken) == ["data"] and "data" not in data) or any(
            each.kind == each.VAR_KEYWORD for each in taken.values()
        )
        lacking = [name for name, each in taken.items() if data.get(name, each.default) is None]
        empty = [rv.name for rv in model.free_RVs if rv in unobserved]
        wanted = " or ".join(map(repr, lacking)) or "its value"
        remedy = f"Add {wanted} to the data, which hold {', '.join(data) or 'nothing'}"
        if empty and (lacking or takes_all):
            raise BadProgram(
                f"{empty[0]!r} has `observed=None`, so it would be sampled. {remedy}. If it is not "
                "meant to be observed, remove its `observed`."
            )
        misnamed = data.keys() - taken.keys() or model.named_vars.keys() & lacking
        if lacking and misnamed and not (model.observed_RVs or model.potentials):
            raise BadProgram(f"Nothing is observed, so its prior would be sampled. {remedy}.")


@contextmanager
def _watching_observations() -> Iterator[list[Any]]:
    """The variables that are given `observed=None`. A model cannot tell them from parameters."""
    unobserved, create = [], pm.Distribution.__new__

    def watched(cls: type, *args: Any, **kwargs: Any) -> Any:
        rv = create(cls, *args, **kwargs)
        if "observed" in kwargs and kwargs["observed"] is None:
            unobserved.append(rv)
        return rv

    pm.Distribution.__new__ = staticmethod(watched)
    try:
        yield unobserved
    finally:
        pm.Distribution.__new__ = staticmethod(create)


def _start_function(model: pm.Model) -> Callable[[int], Values] | None:
    if all(value is None for value in model.rvs_to_initial_values.values()):
        return None
    continuous = {model.values_to_rvs[value] for value in model.continuous_value_vars}
    return make_initial_point_fn(model=model, jitter_rvs=continuous, return_transformed=False)


def _described(thing: Any) -> str:
    return "None" if thing is None else f"of type {type(thing).__name__}"
