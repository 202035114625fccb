"""The records that cross the worker's boundary. They are here since it imports no other layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pplbench.worker.api import Values
from pplbench.worker.inspection import Declared


@dataclass(frozen=True)
class Conditions:
    """Where a trial ran."""

    host: str
    hardware: str
    versions: Mapping[str, str]
    jobs: int = 1
    """How many fits may have been running on the host."""


@dataclass(frozen=True)
class Home:
    """Where the user's own files are, by absolute paths."""

    folder: str
    """The spec's."""
    working: str | None
    """The worker's current folder, unless its scratch folder is."""
    code: Sequence[str]
    """The files that a request's key already covers."""
    named: Sequence[str]
    """Others that the code or its settings name. They count as read unless they are written."""
    root: str = "/"
    """On a cluster, the folder that stands in for the user's whole disk."""


@dataclass(frozen=True)
class Launch:
    """A request as its worker sees it, with this machine's paths."""

    code: Mapping[str, str]
    """By role: `module:attribute`, or the path of a program that is not in Python."""
    mounts: Mapping[str, str]
    """The file of each top-level module that the worker's own environment need not have."""
    loose: Mapping[str, str]
    """The same for the user's own modules."""
    home: Home | None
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
    in_turns: bool = False


@dataclass(frozen=True)
class Progress:
    phase: str
    trial: int | None = None
    done: int = 0
    """Iterations of that trial."""
    stopped_mb: float | None = None
    """If the worker has stopped to wait for its turn: the most memory that it has held."""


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
    files: Mapping[str, str] = field(default_factory=dict)
    """The user's files that were read, with their fingerprints."""
    sampler_s: float | None = None
    jit_s: float | None = None
    """Compiling within the trial, which `infer_s` leaves out. None in trials from before that."""
    started: float | None = None
    """In seconds since 1970."""
    self_reported: bool = False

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


@dataclass(frozen=True)
class Probe:
    """A point at which two programs' densities are compared."""

    values: Values
    """Of all variables that the point decides."""
    reach: str
    """`near`: in the posterior's bulk, so no library's rounding can matter. `far`: where samplers
    start. `wide`: one parameter is so far out that only a large difference means anything."""
    moved: str | None = None
    """The one parameter in which it differs from the last probe that has None here."""
    point: Any = None


@dataclass(frozen=True)
class Description:
    """What a program with its data is like. Names are the program's own."""

    variables: Mapping[str, Declared]
    dim: int | None
    first_index: int
    probes: Sequence[Probe]
    log_lik: Sequence[str]
    """What gives its pointwise log likelihoods. Empty if nothing does."""
    recorded: bool
    """Whether sampling must record those, since nothing can work them out later."""
    why_no_lpd: str | None


@dataclass(frozen=True)
class Evaluated:
    """A program at some values of its variables."""

    status: str
    """`inside` its support, `outside`, or `unknown`."""
    log_density: float = 0.0
    noise: float = 0.0
    """How far numerical derivatives may have moved that figure."""
    values: Values = field(default_factory=dict)
    culprit: str | None = None
    """The variable that is outside."""
