"""Variables' arrays, seen as one column per scalar."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from pplbench.records.models import Variable

_BLOCK_ELEMENTS = 2**18


def flattened(array: xr.DataArray, variable: Variable) -> np.ndarray:
    """One value per scalar, in the variable's order. Dims match by name, and labels if they can."""
    for dim, labels in variable.coords.items():
        if dim in array.indexes and set(array.indexes[dim]) == set(labels):
            array = array.sel({dim: labels})
    values = np.asarray(array.transpose(*variable.dims), float)
    if values.shape != variable.shape:
        raise ValueError(f"{array.name!r} has shape {values.shape}, not {variable.shape}")
    return values.ravel()


def blocks(array: xr.DataArray, scalars: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A few of `scalars` at a time, each time with a copy of their (chain, draw, scalar)."""
    values = array.to_numpy().reshape(*array.shape[:2], -1)
    step = max(1, _BLOCK_ELEMENTS // (array.shape[0] * array.shape[1]))
    for start in range(0, scalars.size, step):
        columns = scalars[start : start + step]
        yield columns, values.take(columns, axis=2).astype(float, copy=False)


def scalar_names(name: str, variable: Variable) -> list[str]:
    """Such as `alpha`, `beta[age]` and `matrix[0,1]`, in the order of `flattened`."""
    labels = list(variable.coords.values())
    return [
        f"{name}[{','.join(str(axis[i]) for axis, i in zip(labels, index, strict=True))}]"
        if labels
        else name
        for index in np.ndindex(variable.shape)
    ]


def variable_of(array: xr.DataArray) -> Variable:
    """A continuous variable with the dims that follow the array's `chain` and `draw`."""
    return Variable({str(dim): array[dim].to_numpy() for dim in array.dims[2:]})
