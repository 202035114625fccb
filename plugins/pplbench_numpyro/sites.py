"""Reads the sites of a NumPyro trace: what each one is, and what it holds."""

from dataclasses import dataclass
from math import prod
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import biject_to, constraints

from pplbench.worker import BadProgram

Role = Literal["continuous", "discrete", "enumerated", "observed", "factor", "deterministic"]
LATENT = ("continuous", "discrete", "enumerated")


@dataclass(frozen=True)
class Site:
    """What is the same at every point."""

    role: Role
    shape: tuple[int, ...]
    free_shape: tuple[int, ...] = ()
    """Of a latent site's coordinates."""
    support: str = "real"
    distribution: str = ""
    event_dim: int = 0
    """The axes of one element, such as a multivariate normal's vector."""
    joined: int = 0
    """The axes before those, which `to_event` joins into one observation."""
    finite: bool = False
    """Whether NumPyro can list its values."""
    validated: bool = True
    """False if its author wrote `validate_args=False`."""


class Reading(NamedTuple):
    """A sample site at one point. All but `value` and `bounds` hold one entry per element."""

    value: Any
    log_prob: Any
    counted: Any
    """False where it is masked."""
    scale: Any
    inside: Any
    """Whether the value is in the support."""
    bounds: Any
    """The numbers that define the support."""


def outline(site: dict[str, Any]) -> Site:
    shape = jnp.shape(site["value"])
    if site["type"] == "deterministic":
        return Site("deterministic", shape)
    fn = site["fn"]
    base, _ = unwrapped(fn)
    role = _role(site, base)
    # `to_event` on all the data only saves a plate: they are still many observations.
    joined = fn.event_dim - base.event_dim if prod(_batch_shape(site)) > 1 else 0
    return Site(
        role,
        shape,
        biject_to(fn.support).inverse_shape(shape) if role == "continuous" else shape,
        _support(base) if role in LATENT else "real",
        type(base).__name__.removesuffix("Probs").removesuffix("Logits"),
        base.event_dim,
        joined,
        bool(fn.has_enumerate_support),
        vars(base).get("_validate_args") is not False,
    )


def reading(site: dict[str, Any]) -> Reading:
    value = jnp.asarray(site["value"])
    base, mask = unwrapped(site["fn"])
    shape = _batch_shape(site) + site["fn"].event_shape[: site["fn"].event_dim - base.event_dim]
    inside = True if constraints.is_dependent(base.support) else base.support(value)
    for _ in range(base.event_dim - getattr(base.support, "event_dim", base.event_dim)):
        inside = jnp.all(inside, -1)
    scale = 1.0 if site["scale"] is None else site["scale"]
    log_prob = 0.0 if mask is False else base.log_prob(value)
    elements = jnp.broadcast_arrays(log_prob, mask, scale, inside, jnp.zeros(shape))[:-1]
    return Reading(value, *elements, jax.tree.leaves(base.support))  # type: ignore[call-arg]


def unwrapped(fn: Any) -> tuple[Any, Any]:
    """The distribution of the elements, and their mask."""
    mask: Any = True
    while isinstance(fn, dist.MaskedDistribution | dist.ExpandedDistribution | dist.Independent):
        if isinstance(fn, dist.MaskedDistribution):
            mask = mask & fn._mask
        elif isinstance(fn, dist.Independent) and jnp.ndim(mask):
            mask = mask.reshape(mask.shape + (1,) * fn.reinterpreted_batch_ndims)
        fn = fn.base_dist
    return fn, mask


def pointwise(site: Site, log_probs: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """One log likelihood per draw and observation. A masked observation is none."""
    axes = tuple(range(-site.joined, 0))
    totals, kept = np.where(counted, log_probs, 0).sum(axes), counted.any(axes)
    return totals if kept.all() else totals[:, kept]


def _batch_shape(site: dict[str, Any]) -> tuple[int, ...]:
    fn, shape = site["fn"], jnp.shape(site["value"])
    try:
        both = np.broadcast_shapes(shape, fn.shape())
    except ValueError:
        raise BadProgram(
            f"The site {site['name']!r} observes values of shape {shape}, but its distribution has "
            f"the shape {fn.shape()}. Check the lengths of the data, and the sizes of its plates."
        ) from None
    return both[: len(both) - fn.event_dim]


def _role(site: dict[str, Any], base: Any) -> Role:
    if site["is_observed"]:
        auxiliary = isinstance(base, dist.Unit | dist.Delta) or site["infer"].get("is_auxiliary")
        return "factor" if auxiliary else "observed"
    if not site["fn"].support.is_discrete:
        return "continuous"
    return "enumerated" if site["infer"].get("enumerate") == "parallel" else "discrete"


def _support(base: Any) -> str:
    support = base.support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    if isinstance(base, dist.CategoricalProbs | dist.CategoricalLogits):
        return "categorical"
    if support is constraints.simplex:
        return "simplex"
    if support is constraints.boolean:
        return "binary"
    low, high = getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf)
    if support.is_discrete:
        return "count" if _always(low, lambda x: x >= 0) else "categorical"
    if _always(low, lambda x: x == 0) and _always(high, lambda x: x == 1):
        return "unit"
    if _always(low, lambda x: x == 0) and _always(high, np.isinf):
        return "positive"
    return "real"


def _always(bound: Any, holds: Any) -> bool:
    return not isinstance(bound, jax.core.Tracer) and bool(holds(np.asarray(bound)).all())
