"""A Pyro program, bound to its data.

A program holds `model(data)`: an ordinary Pyro model, in which `data` maps names to tensors and
integers. The variables are its latent sites and `pyro.deterministic` sites. It may also hold:

`prepare(data) -> dict`
    More data, computed once from the NumPy inputs, such as indexes or counts.
`jit = True`
    Lets `torch.jit.trace` compile the model, which about halves the time of a small one. It is
    right only if the model's Python control flow never depends on a sampled value.
`rows`
    The names of the data whose first axis is independent rows. `map` and `mle` then call `model`
    on minibatches, and take every observed site and factor for the likelihood of those rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.infer.autoguide import init_to_uniform, init_to_value
from pyro.infer.mcmc.util import initialize_model
from pyro.ops.integrator import potential_grad
from torch.distributions.transforms import identity_transform

from pplbench.worker import Data, Settings, Values
from pplbench_pyro.configure import configure

Sites = dict[str, torch.Tensor]

SETTLING_CALLS = 3
"""PyTorch sets autograd up on first use, and optimises a traced function over its first calls.
Methods make these calls while compiling, so that all trials run the same code."""

_START_TRIES = 100  # As in Pyro


class Posterior:
    """The continuous latent sites of a program, given its data. Pyro sums out discrete ones."""

    def __init__(
        self, program: Any, data: Data, settings: Settings, max_rows: int | None = None
    ) -> None:
        """With `max_rows`, only the program's `initial` sees more rows than that."""
        self.program = program
        self.inputs = data
        self.jit = bool(settings.compile_args.get("jit", getattr(program, "jit", False)))
        self.data = tensors(program, data)
        self.data |= {name: self.data[name][:max_rows] for name in getattr(program, "rows", ())}
        # An empty start stops Pyro from searching for one: each trial finds its own.
        _, self.potential, self.transforms, trace = initialize_model(
            program.model, (self.data,), initial_params={}
        )
        if not self.transforms:
            raise ValueError("The program has no continuous latent site. Add a `pyro.sample`.")
        sites = {name: site for name, site in trace.nodes.items() if site["type"] == "sample"}
        self.shapes = {
            name: transform.forward_shape(sites[name]["value"].shape)
            for name, transform in self.transforms.items()
        }
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        self.discrete = [name for name, site in sites.items() if site["infer"].get("enumerate")]
        self.derived = [
            name for name in settings.shapes if name in sites and sites[name]["is_observed"]
        ]

    def start(self, seed: int, fallback: Callable[..., Any] = init_to_uniform) -> Sites:
        """Seed Pyro, and find unconstrained sites at which the density and gradient are finite.

        They are where the program says, and follow Pyro's `fallback` rule otherwise.
        """
        pyro.set_rng_seed(seed)
        strategy = init_to_value(values=self._initial(seed), fallback=fallback)
        return initialize_model(self.program.model, (self.data,), init_strategy=strategy)[0]

    def start_within(self, radius: float, seed: int) -> Sites:
        """Like `start`, but uniform within `radius` of 0 wherever the program is silent.

        Pyro's own search samples each site's prior, which can fail when its parents are far out.
        """
        pyro.set_rng_seed(seed)
        given = {name: self.transforms[name](v) for name, v in self._initial(seed).items()}
        for _ in range(_START_TRIES):
            point = {name: radius * (2 * torch.rand(s) - 1) for name, s in self.shapes.items()}
            point |= given
            gradients, energy = potential_grad(self.potential, point)
            if all(each.isfinite().all() for each in (energy, *gradients.values())):
                return point
        raise ValueError(
            "Pyro found no starting point with a finite log density. Check the program and the "
            "data, or lower `init_radius`."
        )

    def _initial(self, seed: int) -> Sites:
        given: Values = {}
        if hasattr(self.program, "initial"):
            given = self.program.initial(self.inputs, np.random.default_rng(seed))
        if unknown := sorted(given.keys() - self.transforms.keys()):
            raise ValueError(
                f"The program's `initial` sets {unknown}, but its continuous latent sites are "
                f"{sorted(self.transforms)}. Use those names."
            )
        return self.latent(given)

    def compiled(self, transforms: Mapping[str, Any]) -> Callable[[Sites], torch.Tensor]:
        """The potential energy of the transformed sites. With `jit`, its first call traces it."""
        return initialize_model(
            self.program.model,
            (self.data,),
            transforms=transforms,
            jit_compile=self.jit,
            skip_jit_warnings=True,
            initial_params={},
        )[1]

    def latent(self, values: Values) -> Sites:
        """Those of `values` that are latent sites, as tensors."""
        return {name: real(value) for name, value in values.items() if name in self.transforms}

    def flatten(self, sites: Sites) -> torch.Tensor:
        return torch.cat([sites[name].detach().reshape(-1) for name in self.shapes])

    def unflatten(self, points: torch.Tensor) -> Sites:
        """Unconstrained sites from vectors that hold them all along the last axis."""
        parts = zip(self.shapes.items(), points.split(self.sizes, -1), strict=True)
        return {name: part.reshape(points.shape[:-1] + shape) for (name, shape), part in parts}

    @torch.no_grad()
    def constrain(self, draws: Sites) -> dict[str, np.ndarray]:
        """The program's variables, from unconstrained sites that have a draw axis first."""
        values = {name: self.transforms[name].inv(draw) for name, draw in draws.items()}
        if self.derived:
            traces = (self._trace(point) for point in unstack(values))
            values |= stack([{name: t[name]["value"] for name in self.derived} for t in traces])
        return {name: value.detach().cpu().numpy() for name, value in values.items()}

    def _trace(self, values: Sites) -> Mapping[str, Any]:
        model = poutine.condition(self.program.model, values)
        return poutine.trace(model).get_trace(self.data).nodes


def density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    """The log joint that the methods use, in constrained space, and always in float64."""
    configure(replace(settings, dtype="float64"))
    posterior = Posterior(program, data, settings)
    unchanged = dict.fromkeys(posterior.transforms, identity_transform)
    # Traced if theirs is, so that the check catches a program that tracing changes.
    potential = posterior.compiled(unchanged)

    @torch.no_grad()
    def log_density(parameters: Values) -> float:
        if missing := sorted(set(unchanged) - set(parameters)):
            raise ValueError(
                f"The program's sites {missing} are not among the model's variables. "
                "Give the program a `parameters` function that maps the variables to them."
            )
        return -float(potential(posterior.latent(parameters)))

    return log_density


def tensors(program: Any, data: Data) -> dict[str, Any]:
    """What `model` receives: arrays and floats as tensors, and everything else as it is."""
    if hasattr(program, "prepare"):
        data = {**data, **program.prepare(data)}
    return {name: tensor(value) for name, value in data.items()}


def real(value: Any) -> torch.Tensor:
    return torch.tensor(np.array(value, order="C"), dtype=torch.get_default_dtype())


def stack(points: list[Sites]) -> Sites:
    return {name: torch.stack([point[name] for point in points]) for name in points[0]}


def unstack(draws: Sites) -> list[Sites]:
    return [dict(zip(draws, point, strict=True)) for point in zip(*draws.values(), strict=True)]


def tensor(value: Any) -> Any:
    kind = value.dtype.kind if isinstance(value, np.ndarray) else None
    if kind == "f" or isinstance(value, float):
        return real(value)
    if kind in ("b", "i", "u"):
        return torch.tensor(np.array(value, bool if kind == "b" else np.int64, order="C"))
    return value
