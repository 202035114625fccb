"""Handles, around a user's function, what Pyro's methods would get wrong or fail on."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar

import pyro
import torch
from pyro import distributions as dist
from pyro.poutine.messenger import Messenger, block_messengers
from pyro.poutine.runtime import _PYRO_STACK
from torch.distributions import biject_to, constraints

FREED = "_pplbench_freed"
"""Marks, in its `infer`, a parameter whose support depends on other parameters. Pyro would freeze
that support, so it samples the site `coordinates(name)` instead and observes this one."""

JACOBIAN = "_pplbench_jacobian"
"""Marks that other site, whose density is only the Jacobian."""


def coordinates(name: str) -> str:
    return f"{name}_unconstrained"


class Adapter(Messenger):
    def __init__(self, freed: Collection[str]) -> None:
        super().__init__()
        self._freed = freed

    def _pyro_sample(self, site: Any) -> None:
        fn = site["fn"]
        if site["is_observed"]:
            site["value"] = _observable(site["value"], fn)
            return
        # Autoguides refuse sequential plates, which add nothing to the density.
        site["cond_indep_stack"] = tuple(f for f in site["cond_indep_stack"] if f.vectorized)
        if site["name"] in self._freed:
            self._free(site)
        elif isinstance(unwrapped(fn)[0], dist.ImproperUniform):
            site["fn"] = _Startable(fn.support, fn.batch_shape, fn.event_shape, fn.log_prob)

    def _free(self, site: Any) -> None:
        transform = biject_to(site["fn"].support)
        shape = torch.Size(transform.inverse_shape(site["fn"].shape()))
        jacobian = _Startable(
            constraints.independent(constraints.real, len(shape)),
            torch.Size(),
            shape,
            lambda x: transform.log_abs_det_jacobian(x, transform(x)).sum(),
        )
        # The user's plates, masks and scales must not touch a Jacobian.
        inner = _PYRO_STACK[_PYRO_STACK.index(self) :]
        with block_messengers(lambda handler: handler in inner):
            x = pyro.sample(coordinates(site["name"]), jacobian, infer={JACOBIAN: True})
        site["value"], site["is_observed"] = transform(x), True
        site["infer"][FREED] = True


class _Startable(dist.TorchDistribution):
    """A density that has no draws. Pyro needs one all the same, to start from."""

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support: Any = None

    def __init__(
        self, support: Any, batch: torch.Size, event: torch.Size, log_prob: Callable[..., Any]
    ) -> None:
        super().__init__(batch, event, validate_args=False)
        self.support, self.log_prob = support, log_prob

    def sample(self, sample_shape: tuple[int, ...] = ()) -> torch.Tensor:
        transform = biject_to(self.support)
        return transform(4 * torch.rand(transform.inverse_shape(self.shape(sample_shape))) - 2)


def unwrapped(fn: Any) -> tuple[Any, Any]:
    """The distribution of the elements, and their mask."""
    mask: Any = True
    wrappers = (dist.MaskedDistribution, dist.torch_distribution.ExpandedDistribution)
    while isinstance(fn, (*wrappers, torch.distributions.Independent)):
        if isinstance(fn, dist.MaskedDistribution):
            mask = mask & fn._mask
        elif not isinstance(fn, wrappers) and torch.is_tensor(mask):
            mask = mask.reshape(mask.shape + (1,) * fn.reinterpreted_batch_ndims)
        fn = fn.base_dist
    return fn, mask


def elementary(support: Any) -> Any:
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return support


def _observable(value: Any, fn: Any) -> torch.Tensor:
    """PyTorch's distributions want real numbers, even Bernoulli. Categories may be indexes."""
    dtype = torch.get_default_dtype()
    if torch.is_tensor(value) and value.dtype == dtype:
        return value
    value = torch.as_tensor(value)
    whole = isinstance(elementary(fn.support), constraints.integer_interval)
    if isinstance(unwrapped(fn)[0], dist.Delta) or (whole and value.dtype == torch.long):
        return value
    return value.to(dtype)
