"""Probabilistic flow circuits: a PyTorch library, and the pplbench model `pfc`."""

from importlib import import_module
from typing import Any

_HOMES = {
    "FlowCircuit": "circuit",
    "FlowCircuitDensity": "estimator",
    "Logit": "transforms",
    "MapResult": "circuit",
    "NotDecomposableError": "transforms",
    "RegionGraph": "regions",
    "Standardize": "transforms",
    "load_circuit": "benchmark.fitted",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
