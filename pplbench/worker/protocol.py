"""The records that cross the worker's boundary. They are here since it imports no other layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pplbench.worker.api import Values


@dataclass(frozen=True)
class Conditions:
    """Where a trial ran."""

    host: str
    hardware: str
    versions: Mapping[str, str]
    jobs: int = 1
    """How many fits may have been running on the host."""


@dataclass(frozen=True)
class Launch:
    """A request as its worker sees it, with this machine's paths."""

    code: Mapping[str, str]
    """`module:attribute`, by role."""
    mounts: Mapping[str, str]
    """The file of each top-level module that the worker's own environment need not have."""
    local_folders: Sequence[str]
    settings: Mapping[str, Any]
    seeds: Sequence[tuple[int, int]]
    """Each trial's number and seed."""
    loglevels: Mapping[str, str]
    profile: Mapping[str, Any] | None
    conditions: Conditions
    inputs: str
    results: str
    control: str
    """The folder for its `Progress` and its `Failure`."""


@dataclass(frozen=True)
class Progress:
    phase: str
    trial: int | None = None
    done: int = 0
    """Iterations of that trial."""


@dataclass(frozen=True)
class Failure:
    status: str
    message: str


@dataclass(frozen=True)
class Trial:
    """A method's `Draws` as checked arrays, with what the worker measured."""

    values: Values
    warmup: Values | None
    stats: Values
    work: Any
    gradients: int | None
    divergences: int | None
    extras: Any
    seed: int
    compile_s: float
    compile_cached: Any
    infer_s: float
    cpu_s: float | None
    peak_mb: float | None
    ticks: Any
    """Rows of iterations done and seconds passed."""
    conditions: Conditions
    chains: int = 1
    """With several, `values`, `warmup` and `stats` have a chain axis before that of draws."""

    def by_chain(self, values: Values | None) -> Values:
        """One of those three, with a chain axis in any case."""
        return {k: x[None] if self.chains == 1 else x for k, x in (values or {}).items()}


@dataclass(frozen=True)
class Densities:
    """A program's log density at each of the same-model check's points."""

    log_density: Any
    """None if it failed, with the cause in `message`."""
    message: str | None = None
    garbled: str | None = None
    """A variable that the program's `variables` does not bring back."""
