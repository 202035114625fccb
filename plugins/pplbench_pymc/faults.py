"""Finds what is wrong with a model or its data, and says so in the model's own names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pymc as pm
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import find_rng_nodes
from pytensor.compile.mode import Mode

from pplbench.worker import BadProgram, Data
from pplbench_pymc.function import Function
from pplbench_pymc.points import Point

_AS_WRITTEN = Mode("py", "fast_compile")  # NumPy checks every index, and no rewrite removes one.
_OUT_OF_RANGE = re.compile(r"index (-?\d+) is out of bounds for axis \d+ with size (\d+)")


def try_out(model: pm.Model, outputs: dict[str, Any], data: Data) -> tuple[Point, list[np.ndarray]]:
    """PyMC's initial point and `outputs` at it. Compiled code would not check every index."""
    terms = _terms(model)
    for name, term in terms.items():
        if find_rng_nodes([term]):
            raise BadProgram(
                f"The log density of {name!r} is random, as with pm.Minibatch or pm.Simulator, so "
                "samplers would not target one posterior. Give it a likelihood of all the data."
            )

    def evaluate(graphs: list[Any]) -> list[np.ndarray]:
        options = {"inputs": model.value_vars, "mode": _AS_WRITTEN, "on_unused_input": "ignore"}
        return model.compile_fn(graphs, **options)(point)

    point, results = _initial_point(model, data), []
    for name, graph in [*outputs.items(), *terms.items()]:
        with _blaming(repr(name), data):
            results += evaluate([graph])
    for name, result in zip(terms, results[len(outputs) :], strict=True):
        if name.endswith("_observed") and not result.size:
            raise BadProgram(
                f"Every value of {name.removesuffix('_observed')!r} is missing, so its prior would "
                "be sampled. Correct the data."
            )
    return point, results[: len(outputs)]


def why_not_finite(model: pm.Model, point: Point) -> str:
    for name, graph in _terms(model).items():
        try:
            (term,) = Function(model, model.value_vars, [graph])(*point.values())
        except ValueError as error:
            return f"The log density of {name!r} fails: {_first_line(error)}."
        if len(places := np.argwhere(~np.isfinite(term))):
            index = tuple(places[0].tolist())
            element = f"{name}{list(index)}" if index else name
            return (
                f"The log density of {element!r} is {term[index]}: a value is outside its "
                "support, or a parameter of its distribution is invalid."
            )
    return ""


def _initial_point(model: pm.Model, data: Data) -> Point:
    try:
        with _blaming("A parameter's prior", data):
            return make_initial_point_fn(model=model)(0)
    except BadProgram:
        for rv in model.free_RVs:  # To learn whose.
            with _blaming(repr(rv.name), data), suppress(NotImplementedError):
                pm.draw(rv, random_seed=0, mode=_AS_WRITTEN)
        raise


def _terms(model: pm.Model) -> dict[str, Any]:
    parts = [*model.basic_RVs, *model.potentials]
    return dict(zip((part.name for part in parts), model.logp(parts, sum=False), strict=True))


@contextmanager
def _blaming(place: str, data: Data) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (IndexError, ValueError, AssertionError) as error:
        raise BadProgram(f"{place} {_explained(error, data)}") from None


def _explained(error: Exception, data: Data) -> str:
    if not (found := _OUT_OF_RANGE.search(str(error))):
        return f"cannot be computed: {_first_line(error)}. Check the data's shapes and values."
    index, size = int(found[1]), int(found[2])
    holders = [
        repr(name)
        for name, value in data.items()
        if isinstance(value, np.ndarray) and value.dtype.kind == "i" and index in value
    ]
    source = f" It may come from {' or '.join(holders)} in the data." if holders else ""
    return (
        f"uses the index {index} on an axis of length {size}.{source} PyMC counts from 0: correct "
        "the index, or give this entry `data` of its own."
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(". ")
