"""A model with one fixed data set, and a shipped reference for it."""

import hashlib
import json
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np
import xarray as xr

from pplbench import InputError, Model, Moments, Problem


class FixedPosterior(Model):
    name: ClassVar[str]
    """As registered, and as its folder is called."""

    @abstractmethod
    def data(self) -> xr.Dataset:
        """The same on every machine."""

    @property
    def reference_file(self) -> Path:
        return Path(__file__).with_name(self.name) / "reference.json"

    def generate(self, seed: int) -> Problem:
        return Problem(self.data())

    def reference(self, problem: Problem) -> Moments:
        shipped = json.loads(self.reference_file.read_text(encoding="utf-8"))
        if shipped["data_sha256"] != checksum(problem.train):
            raise InputError(
                f"model: the reference of {self.name} was made for other data. Reinstall pplbench, "
                f"or run `python -m {__package__}.make_references {self.name}`."
            )
        variables = self.variables(problem.train)

        def moment(key: str) -> xr.Dataset:
            return xr.Dataset(
                {
                    name: xr.DataArray(shipped[key][name], variable.coords, list(variable.dims))
                    for name, variable in variables.items()
                }
            )

        return Moments(moment("mean"), moment("sd"), moment("kurtosis"), shipped["ess"])


def checksum(data: xr.Dataset) -> str:
    """Of the arrays to six decimals, since machines differ in the last bits of a sum."""
    millionths = {
        str(name): np.rint(1e6 * array.to_numpy()).astype(np.int64).tolist()
        for name, array in data.data_vars.items()
    }
    return hashlib.sha256(json.dumps(millionths, sort_keys=True).encode()).hexdigest()
