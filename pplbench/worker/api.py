"""The interface between the worker and a PPL plugin.

A *program* is a module or a class. Its PPL decides what it must hold, and three optional
functions mean the same in every PPL:

`initial(data, rng) -> parameters`
    Where a trial starts, for some or all of the program's parameters, in constrained space.
`variables(draws, data) -> values`
    The model's variables from the program's draws (draw axis first), where names or shapes differ.
`parameters(values, data) -> (parameters, log_jacobian)`
    The other way, for one point: the program's parameters at these values of the model's
    variables, and log |det d parameters / d values|. The same-model check uses it.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

Data = Mapping[str, Any]
"""What `Model.inputs` returned: NumPy arrays, numbers and text, by name. Indexes count from 0."""

Values = Mapping[str, Any]
"""Arrays by variable name. Anything that `numpy.asarray` accepts will do."""


class Unavailable(Exception):
    """This fit cannot run here. The message gives the reason and the remedy."""


@dataclass(frozen=True)
class Settings:
    """One entry's settings, the same for all its trials."""

    num_warmup: int
    """Always 0 for a method without warm-up."""
    num_draws: int
    """Draws to return after warm-up. Always 1 for a point estimate."""
    infer_args: Mapping[str, Any]
    compile_args: Mapping[str, Any]
    shapes: Mapping[str, tuple[int, ...]]
    """The model's variables, with the shape of one draw."""
    threads: int
    dtype: str
    """`float64` or `float32`."""
    device: str
    """`cpu`, `cuda` or `cuda:N`."""
    backend: str | None
    """The `backend` of the `Method` that was chosen."""
    tools: Mapping[str, Path]
    """Where each of the method's tools was found."""
    cache: Path
    """This PPL's folder for compiled programs. It lasts, and other workers share it."""
    scratch: Path
    """An empty folder that is removed after the fit, however it ends."""
    chains: int | None = None
    """Of one trial, for a sampler that runs many at once."""


@dataclass(frozen=True)
class Draws:
    """The result of one trial."""

    values: Values
    """After warm-up, each of shape (num_draws, ...). Names that the model lacks are dropped."""
    warmup: Values | None = None
    """Each of shape (num_warmup, ...), if the PPL keeps them."""
    gradients: int | None = None
    """Gradient evaluations of the log density, with warm-up. None if not counted."""
    divergences: int | None = None
    """Divergent transitions after warm-up. None if the method has no such thing."""
    stats: Values = field(default_factory=dict)
    """Per draw after warm-up. The core reads three names: `diverging`; `log_ratio`, which is
    log p - log q for an approximation q; and `log_weight`, for draws that need reweighting."""
    work: Any = None
    """Relative cost of each iteration, warm-up first, such as its leapfrog steps. Times per
    draw are interpolated along it where `Clock.tick` gave none. If it sums to `gradients`, it
    also tells those of warm-up from the rest."""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """Arrays and JSON values to keep with the trial. `Model.evaluate` receives them."""
    sampler_s: float | None = None
    """Where an interface wraps the sampler: the seconds that the sampler itself reports. The rest
    of the trial's time is shown as the interface's overhead."""
    self_reported: bool = False
    """Whether `gradients` is a sampler's own word, which nothing could check."""

    @classmethod
    def split(cls, iterations: Values, num_warmup: int, **others: Any) -> "Draws":
        """From arrays that hold the warm-up and then the draws."""
        arrays = {name: np.asarray(value) for name, value in iterations.items()}
        return cls(
            values={name: array[num_warmup:] for name, array in arrays.items()},
            warmup={name: array[:num_warmup] for name, array in arrays.items()},
            **others,
        )


class Clock(Protocol):
    """The worker's stopwatch, which runs during `Inference.infer`."""

    def tick(self, done: int) -> None:
        """Say that `done` iterations, warm-up included, have really been computed."""

    def paused(self) -> AbstractContextManager[None]:
        """Leave out work that is not inference, such as writing and parsing output files."""


class Inference(ABC):
    """An inference method on one program. The worker calls `compile` once, then `infer` per trial.

    Imports belong at the top of the module, where they are not timed.
    """

    cached: bool | None = None
    """Set by `compile`: whether a cache served the compilation. None if that is unknown."""

    def __init__(self, program: Any, settings: Settings) -> None:
        self.program = program
        self.settings = settings

    @abstractmethod
    def compile(self, data: Data) -> None:
        """Build the program, JIT included, and bind `data`. Timed as `compile_s`."""

    def bind(self, data: Data) -> None:
        """Switch to other data of the same model. Override it to avoid compiling again."""
        self.compile(data)

    @abstractmethod
    def infer(self, seed: int, clock: Clock) -> Draws:
        """Run one trial from scratch, depending on `seed` alone. Timed as `infer_s`."""

    def close(self) -> None:  # noqa: B027
        """Release what `compile` started."""


class Unconstrained(ABC):
    """A program's posterior over flat unconstrained vectors, for users' own samplers.

    Densities include the Jacobian of the constraining transform.
    """

    dim: int
    native: Any
    """The PPL's own differentiable log density, as a function of one flat vector."""
    cached: bool | None = None
    """Whether a cache served the compilation. None if that is unknown."""

    @abstractmethod
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        """Compile every function below. Timed as `compile_s`."""

    @abstractmethod
    def bind(self, data: Data) -> None:
        """Switch to other data of the same model."""

    @abstractmethod
    def log_density(self, x: np.ndarray) -> float: ...

    @abstractmethod
    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]: ...

    @abstractmethod
    def constrain(self, points: np.ndarray) -> Values:
        """The program's variables at `points`, of shape (num_draws, dim)."""

    @abstractmethod
    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        """A copy of `point` in which the given parameters are set to these constrained values."""

    def reseed(self, seed: int) -> None:  # noqa: B027
        """A trial starts. Whatever `constrain` generates at random must depend on `seed` alone."""

    def c_gradient(self) -> "CGradient | None":
        """The way for native samplers to avoid Python, if there is one. It holds until `bind`."""
        return None

    def jax_log_density(self) -> Any:
        """In a PPL built on JAX: the log density, as a `jax.tree_util.Partial` over its data."""
        return None


@dataclass(frozen=True)
class CGradient:
    """The addresses of a C function, and of its last argument:

        int function(size_t dim, const double *x, double *gradient, double *value, void *context)

    It returns 0, with a value of -inf where the program rejects the point. Any other status fails
    the fit. Any thread may call it, one at a time.
    """

    function: int
    context: int
