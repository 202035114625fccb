"""One posterior of posteriordb: its data, its Stan program and its reference."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pplbench import InputError, Model, Moments, Problem, Variable
from pplbench_posteriordb.clone import Clone
from pplbench_posteriordb.program import CODE
from pplbench_posteriordb.reference import labels, read_reference


class PosteriorDB(Model):
    pointwise = False

    def __init__(self, path: str, posterior: str, variables: Sequence[str] | None = None) -> None:
        self._clone = clone = Clone(Path(path))
        self._name, self._chosen = posterior, variables
        with clone.json(clone.posterior(posterior)) as entry:
            self._data_name, self._model_name = entry["data_name"], entry["model_name"]
            if reference := entry.get("reference_posterior_name"):
                self._reference: Moments | None = read_reference(clone, reference)
                self._listed = _referenced(self._reference)
            else:
                self._reference = None
                self._listed = _declared(dict(entry["dimensions"]))

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        """As the database lists them. A run takes their shapes from Stan: some here are wrong."""
        return self._listed

    def select(self, returned: Sequence[str], sampled: Sequence[str]) -> Sequence[str]:
        listed = [name for name in self._listed if name in returned]
        if self._chosen or (self._reference and listed):
            return self._chosen or listed
        return list(dict.fromkeys([*listed, *sampled]))

    def generate(self, seed: int) -> Problem:
        """The database's one data set, whatever the seed."""
        with self._clone.json(f"models/info/{self._model_name}.info.json") as info:
            code = self._clone.text(info["model_implementations"]["stan"]["model_code"])
        with self._clone.json(f"data/info/{self._data_name}.info.json") as info:
            data_file = str(info["data_file"])
        with self._clone.json(data_file) as data:
            arrays = {name: _numbers(value) for name, value in dict(data).items()}
        train = xr.Dataset(
            {
                name: (list(labels(name, array.shape)), array)
                for name, array in arrays.items()
                if array is not None
            },
            attrs={CODE: code},
        )
        unjudged = f"{self._name} has no reference posterior, so its accuracy is not judged."
        return Problem(train, notes=[] if self._reference else [unjudged])

    def log_likelihood(self, draws: xr.Dataset, data: xr.Dataset) -> xr.DataArray:
        raise InputError("posteriordb has no test set to score. Compare with its reference.")

    def reference(self, problem: Problem) -> Moments | None:
        return self._reference


def _referenced(reference: Moments) -> dict[str, Variable]:
    """The reference's variables, which may include derived ones and omit sampled ones."""
    variables = {}
    for name, sd in reference.sd.items():
        constant = sd.to_numpy() == 0  # Such as the diagonal of a correlation matrix.
        fixed = np.where(constant, reference.mean[name], np.nan) if constant.any() else None
        variables[str(name)] = Variable(labels(str(name), sd.shape), fixed=fixed)
    return variables


def _declared(dimensions: dict[str, Any]) -> dict[str, Variable]:
    shapes = {name: np.array(size, int).ravel().tolist() for name, size in dimensions.items()}
    return {
        name: Variable({} if shape == [1] else labels(name, shape))
        for name, shape in shapes.items()
    }


def _numbers(value: Any) -> np.ndarray | None:
    """None for what Stan could not read either: a data set may hold more than its model uses."""
    try:
        array = np.array(value)
        # As text, "Inf" and "NaN" are numbers to Stan.
        return array if array.dtype.kind in "biuf" else array.astype(float)
    except (ValueError, TypeError):
        return None
