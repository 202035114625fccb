"""A model's variables, with their supports, dims and labels."""

from collections.abc import Sequence
from datetime import date
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.logprob import transforms

from pplbench.worker import Declared

_TRANSFORMS = {
    "positive": transforms.LogTransform,
    "unit": transforms.LogOddsTransform,
    "simplex": transforms.SimplexTransform,
}
_DISTRIBUTIONS = {
    "binary": pm.Bernoulli,
    "categorical": pm.Categorical,
    "count": (
        pm.BetaBinomial, pm.Binomial, pm.DirichletMultinomial, pm.DiscreteWeibull, pm.Geometric,
        pm.HyperGeometric, pm.Multinomial, pm.NegativeBinomial, pm.Poisson,
    ),
}  # fmt: skip


def declare(model: pm.Model, name: str, shape: tuple[int, ...]) -> Declared:
    """Of a free variable or a deterministic."""
    rv = model.named_vars[name]
    sampled = rv in model.free_RVs
    support = _support(model, rv) if sampled else "real"
    return Declared(shape, sampled, support, _dims(model, name, shape))


def _support(model: pm.Model, rv: Any) -> str:
    transform = model.rvs_to_transforms[rv]
    found = [name for name, kind in _TRANSFORMS.items() if isinstance(transform, kind)]
    found += [name for name, kind in _DISTRIBUTIONS.items() if isinstance(rv.owner.op, kind)]
    return found[0] if found else "real"


def _dims(model: pm.Model, name: str, shape: tuple[int, ...]) -> dict[str, list[Any]] | None:
    if not any(names := model.named_vars_to_dims.get(name, ())):
        return None
    dims: dict[str, list[Any]] = {}
    for axis, (dim, size) in enumerate(zip(names, shape, strict=True)):
        labels = _labels(model.coords.get(dim) or range(size))
        # PyMC lets a dim serve twice, and checks neither its length nor that its labels differ.
        if dim is None or dim in dims or len(labels) != size:
            dim = f"{name}_dim_{axis}"
        dims[dim] = labels if len(labels) == len(set(labels)) == size else list(range(size))
    return dims


def _labels(coords: Sequence[Any]) -> list[Any]:
    """All numbers, or all text."""
    if all(isinstance(each, date | np.datetime64) for each in coords):
        stamps = [str(pd.Timestamp(each)) for each in coords]
        days = [stamp.removesuffix(" 00:00:00") for stamp in stamps]
        return stamps if any(" " in day for day in days) else days
    plain = [each.item() if isinstance(each, np.integer | np.floating) else each for each in coords]
    if all(type(each) in (int, float) and isfinite(each) for each in plain):
        return plain
    return [str(each) for each in plain]
