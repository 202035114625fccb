"""From a fit's parameters to densities and circuits."""

from collections.abc import Mapping
from functools import lru_cache
from os import PathLike
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

import pplbench

from ..circuit import FlowCircuit
from ..transforms import Logit, Standardize
from .blueprint import options_of


def load_circuit(
    run_folder: str | PathLike[str],
    label: str,
    trial: int = 0,
    case: Mapping[str, Any] | None = None,
    repeat: int = 0,
) -> FlowCircuit:
    """A run's trained circuit, in float64, for data in their original units.

    `trial` counts from 0. Where a trial has many draws, the circuit is its last.
    """
    run = pplbench.load(run_folder)
    draws, known = run.posterior(label, case, repeat), run.arrays(label, case, repeat).attrs
    if "blueprint" not in known:
        raise pplbench.InputError(f"{run_folder}: {label!r} is not a fit of the model pfc.")
    if trial not in range(count := draws.sizes["chain"]):
        raise pplbench.InputError(f"trial is {trial!r}, but {label!r} has trials 0 to {count - 1}.")
    parameters = {str(k): v.to_numpy() for k, v in draws.isel(chain=trial, draw=-1).items()}
    return fitted_circuit(known["blueprint"], parameters, run.problem(case, repeat).train.attrs)


def fitted_circuit(
    blueprint: str, parameters: Mapping[str, NDArray], attrs: Mapping[str, Any]
) -> FlowCircuit:
    """The circuit below the transforms that lead to it from the data's original units."""
    circuit = FlowCircuit(**options_of(blueprint)).double()
    circuit.assign(parameters)
    circuit.transforms.extend(_standardizing(attrs["original_mean"], attrs["original_sd"]))
    if "logit_alpha" in attrs:
        circuit.transforms.append(Logit(attrs["logit_alpha"]))
    circuit.transforms.extend(_standardizing(attrs["centre"], attrs["scale"]))
    return circuit


def _standardizing(mean: NDArray, sd: NDArray) -> list[Standardize]:
    return [Standardize(mean, sd)] if np.any(mean) or np.any(sd != 1) else []


def circuit_space(x: xr.DataArray, attrs: Mapping[str, Any]) -> tuple[NDArray, NDArray]:
    """The rows that the leaves see, and each one's log-Jacobian."""
    rows = x.transpose(..., "feature").to_numpy()
    standard = ((rows - attrs["centre"]) / attrs["scale"]).astype(rows.dtype)
    return standard, ~np.isnan(rows) @ -np.log(attrs["scale"])


@lru_cache(maxsize=2)
def _blank_circuit(blueprint: str) -> FlowCircuit:
    """A circuit to evaluate under other parameters than its own."""
    return FlowCircuit(**options_of(blueprint))


@torch.no_grad()
def log_densities(blueprint: str, parameters: Mapping[str, NDArray], rows: NDArray) -> NDArray:
    """In float64, whatever the precision of the fit. Parameters that diverged give NaN."""
    if not all(np.isfinite(value).all() for value in parameters.values()):
        return np.full(len(rows), np.nan)
    tensors = {k: torch.from_numpy(np.array(v, float, order="C")) for k, v in parameters.items()}
    return _blank_circuit(blueprint)(rows, tensors).numpy()
