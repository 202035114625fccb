"""Traces a Pyro model, and reads its sites: what each one is, and what it holds."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pyro import distributions as dist
from pyro import poutine
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from torch.distributions import biject_to, constraints

from pplbench.worker import BadProgram
from pplbench_pyro.adapter import FREED, JACOBIAN, elementary, unwrapped
from pplbench_pyro.program import real

Role = Literal[
    "continuous", "discrete", "enumerated", "observed", "factor", "deterministic", "jacobian"
]
LATENT = ("continuous", "discrete", "enumerated")
_TRIES = 20


@dataclass(frozen=True)
class Site:
    """What is the same at every point."""

    role: Role
    shape: tuple[int, ...]
    support: str
    distribution: str
    event_dim: int
    """The axes of one element, such as a multivariate normal's vector."""
    joined: int
    """The axes before those, which `to_event` joins into one observation."""
    validated: bool
    """False if its author wrote `validate_args=False`."""
    sequential: bool
    """Whether it is marked for sequential enumeration."""


class Reading(NamedTuple):
    """A site at one point. All but `value` and `bounds` hold one entry per element."""

    value: np.ndarray
    log_prob: np.ndarray
    counted: np.ndarray
    """False where it is masked."""
    scale: np.ndarray
    inside: np.ndarray
    """Whether the value is in the support."""
    bounds: np.ndarray
    """The numbers that define the support."""


def trace(
    model: Callable[[], Any], rng: np.random.Generator, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The sites at the given values, and with any other latent ones anywhere in their supports."""
    traced = poutine.trace(_Placing(rng, given or {})(model))
    for _ in range(_TRIES):
        with suppress(torch.linalg.LinAlgError):  # A kernel matrix may be singular at some points.
            return _samples(traced.get_trace())
    return _samples(traced.get_trace())


def role(site: Any) -> Role:
    fn, infer = site["fn"], site["infer"]
    if infer.get(JACOBIAN):
        return "jacobian"
    if site["is_observed"] and not infer.get(FREED):
        base, _ = unwrapped(fn)
        if isinstance(base, dist.Delta):
            return "deterministic"
        return "factor" if isinstance(base, dist.Unit) or infer.get("is_auxiliary") else "observed"
    if fn.has_enumerate_support:
        return "enumerated"
    return "discrete" if fn.support.is_discrete else "continuous"


def outline(site: Any) -> Site:
    fn, kind = site["fn"], role(site)
    base, _ = unwrapped(fn)
    # `to_event` on all the data only saves a plate: they are still many observations.
    many = kind == "observed" and prod(_batch_shape(site)) > 1
    return Site(
        kind,
        tuple(site["value"].shape),
        _support(elementary(base.support)) if kind == "continuous" else "real",
        type(base).__name__,
        len(base.event_shape),
        len(fn.event_shape) - len(base.event_shape) if many else 0,
        base._validate_args is not False,
        site["infer"].get("enumerate") == "sequential",
    )


def reading(site: Any) -> Reading:
    fn, value = site["fn"], site["value"]
    base, mask = unwrapped(fn)
    joined = len(fn.event_shape) - len(base.event_shape)
    inside: Any = True
    scored = value
    if role(site) in ("observed", "continuous") and not constraints.is_dependent(base.support):
        inside = array(base.support.check(value))
        inside = inside.all(tuple(range(base.support.event_dim - len(base.event_shape), 0)))
    if isinstance(base, torch.distributions.Categorical):  # It would raise outside its support.
        scored = value.nan_to_num().clamp(0, base.param_shape[-1] - 1)

    def per_element(per_event: Any) -> np.ndarray:
        return array(per_event)[(..., *[None] * joined)]

    counted = array(mask) & per_element(True if site["mask"] is None else site["mask"])
    shape = _batch_shape(site) + fn.event_shape[:joined]
    log_prob = array(base.log_prob(scored) if counted.any() else 0.0)
    scale = per_element(site["scale"])
    *elements, _ = np.broadcast_arrays(log_prob, counted, scale, inside, np.empty(shape, bool))
    numbers = [x for x in vars(elementary(base.support)).values() if torch.is_tensor(x)]
    bounds = np.concatenate([[], *(array(x).ravel() for x in numbers)])
    return Reading(array(value), *elements, bounds)  # type: ignore[call-arg]


def pointwise(site: Site, log_probs: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """One log likelihood per draw and observation. A masked observation is none."""
    axes = tuple(range(-site.joined, 0))
    totals, kept = np.where(counted, log_probs, 0).sum(axes), counted.any(axes)
    return totals if kept.all() else totals[:, kept]


def array(value: Any) -> np.ndarray:
    return value.detach().cpu().numpy() if torch.is_tensor(value) else np.asarray(value)


class _Placing(Messenger):
    def __init__(self, rng: np.random.Generator, given: Mapping[str, Any]) -> None:
        super().__init__()
        self._rng, self._given = rng, given

    def _pyro_sample(self, site: Any) -> None:
        if site["name"] in self._given:
            site["value"] = self._given[site["name"]]
        elif site["value"] is None and not site_is_subsample(site):
            site["value"] = self._anywhere(site["fn"])

    def _anywhere(self, fn: Any) -> torch.Tensor:
        if fn.has_enumerate_support:
            options = fn.enumerate_support(expand=False).reshape(-1, *fn.event_shape)
            return options[torch.as_tensor(self._rng.integers(len(options), size=fn.batch_shape))]
        if fn.support.is_discrete:
            return fn.sample()
        transform = biject_to(fn.support)
        x = real(self._rng.uniform(-2, 2, tuple(transform.inverse_shape(fn.shape()))))
        return transform(x.requires_grad_())


def _samples(found: Any) -> dict[str, Any]:
    return {
        name: site
        for name, site in found.nodes.items()
        if site["type"] == "sample" and not site_is_subsample(site)
    }


def _batch_shape(site: Any) -> tuple[int, ...]:
    fn, shape = site["fn"], tuple(site["value"].shape)
    expected = tuple(fn.batch_shape + fn.event_shape)
    try:
        both = np.broadcast_shapes(shape, expected)
    except ValueError:
        raise BadProgram(
            f"The site {site['name']!r} observes values of shape {shape}, but its distribution has "
            f"the shape {expected}. Check the lengths of the data, and the sizes of its plates."
        ) from None
    return both[: len(both) - len(fn.event_shape)]


def _support(support: Any) -> str:
    if support is constraints.simplex:
        return "simplex"
    ends = getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf)
    if any(getattr(end, "requires_grad", False) for end in ends):
        return "real"
    low, high = map(array, ends)
    if (low == 0).all() and (high == 1).all():
        return "unit"
    return "positive" if (low == 0).all() and np.isinf(high).all() else "real"
