"""A user's data. All else comes from their programs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import xarray as xr

from pplbench import InputError, Model, Problem, Variable, read_named


class Custom(Model):
    def __init__(
        self, variables: Sequence[str] | None, log_lik: str | Literal[False] | None
    ) -> None:
        self._chosen = variables
        self.log_lik = log_lik

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {}

    def select(self, returned: Sequence[str], sampled: Sequence[str]) -> Sequence[str]:
        return self._chosen or sampled

    def load(self, source: Mapping[str, Any], seed: int) -> Problem:
        if "path" not in source:
            if "test_path" in source:
                raise InputError("model.data: `test_path` needs training data. Give `path` too.")
            return Problem(xr.Dataset())
        train = _read(source, "path")
        if "test_path" not in source:
            return Problem(_dataset(train))
        test = _read(source, "test_path")
        if missing := [name for name in train if name not in test]:
            raise InputError(
                f"model.data.test_path: {source['test_path']} lacks {missing[0]!r}. Give it every "
                "name that the training data have, even those whose values stay the same."
            )
        return Problem(_dataset(train), _dataset({name: test[name] for name in train}))


def _read(source: Mapping[str, Any], key: str) -> dict[str, Any]:
    try:
        return read_named(source[key])
    except InputError as error:
        raise InputError(f"model.data.{key}: {error}") from None


def _dataset(named: Mapping[str, Any]) -> xr.Dataset:
    """What is no number or array of them, such as text or a tuple, goes in `attrs`."""
    arrays = {
        name: ([f"{name}_dim_{axis}" for axis in range(np.ndim(value))], value)
        for name, value in named.items()
        if isinstance(value, np.ndarray | int | float)
    }
    return xr.Dataset(arrays, attrs={k: v for k, v in named.items() if k not in arrays})
