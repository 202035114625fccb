"""A reference posterior: moments per scalar, and how far they can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from pplbench.records.models import Moments, Variable
from pplbench.records.trees import dataset_to_tree
from pplbench.stats.monte_carlo import autocorrelation_time
from pplbench.stats.scalars import blocks, flattened, variable_of
from pplbench.stats.support import rounding_of
from pplbench.worker.files import digest

MOMENTS = ("mean", "sd", "kurtosis", "mean_ess", "variance_ess")


@dataclass(frozen=True)
class Reference:
    source: str
    """`model`, `file` or `auto`."""
    moments: xr.Dataset
    """Each variable over `moment` and its own dims. The mean is NaN for a scalar that is not
    covered, and the kurtosis where it is unknown. An exact figure has an infinite ESS."""
    notes: Sequence[str] = ()

    @cached_property
    def digest(self) -> str:
        return digest(dataset_to_tree(self.moments))[:16]

    @classmethod
    def of(
        cls,
        source: str,
        arrays: Mapping[str, np.ndarray],
        variables: Mapping[str, Variable],
        notes: Sequence[str] = (),
    ) -> "Reference":
        """From each variable's array over (moment, scalar)."""
        labelled = {}
        for name, array in arrays.items():
            variable = variables[name]
            least = rounding_of(array[0]) if variable.derived else 0
            varies = variable.free.ravel() & (variable.discrete | (array[1] > least))
            coords = {"moment": np.array(MOMENTS), **variable.coords}
            values = np.where(varies, array, np.nan).reshape(len(MOMENTS), *variable.shape)
            labelled[name] = xr.DataArray(values, coords, list(coords))
        return cls(source, xr.Dataset(labelled), notes)

    @classmethod
    def from_model(cls, given: Moments, variables: Mapping[str, Variable]) -> "Reference":
        arrays = {}
        for name in map(str, given.mean):
            if name not in variables:
                raise ValueError(f"{name!r} is not one of the model's variables")
            mean, sd = (flattened(part[name], variables[name]) for part in (given.mean, given.sd))
            kurtosis = np.full_like(mean, np.nan)
            if given.kurtosis is not None and name in given.kurtosis:
                kurtosis = flattened(given.kurtosis[name], variables[name])
            ess = np.full_like(mean, given.ess)
            arrays[name] = np.stack([mean, sd, kurtosis, ess, ess])
        return cls.of("model", arrays, variables)

    @classmethod
    def from_draws(cls, draws: xr.Dataset, variables: Mapping[str, Variable]) -> "Reference":
        """From chains over (chain, draw). A name that is not in `variables` is continuous."""
        arrays, known = {}, dict(variables)
        for name, array in draws.items():
            known.setdefault(str(name), variable_of(array))
            moments = arrays[str(name)] = np.empty((len(MOMENTS), array[0, 0].size))
            for columns, block in blocks(array, np.arange(moments.shape[1])):
                finite = np.isfinite(block).all(axis=(0, 1))
                moments[:, columns] = _sample_moments(
                    block if finite.all() else np.where(finite, block, 0)
                )
                moments[:, columns[~finite]] = np.nan
        return cls.of("auto", arrays, known)


def _sample_moments(block: np.ndarray) -> np.ndarray:
    count = block[..., 0].size
    mean = block.mean(axis=(0, 1))
    squares = np.square(block - mean)
    variance = np.where((block == block[0, 0]).all(axis=(0, 1)), 0, squares.mean(axis=(0, 1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        kurtosis = np.square(squares / variance).mean(axis=(0, 1))
    sizes = [count / autocorrelation_time(x)[0] for x in (block, squares)]
    return np.stack([mean, np.sqrt(variance), kurtosis, *sizes])
