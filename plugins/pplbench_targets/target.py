"""What all targets share: their reference and most of their events follow from their marginals."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from pplbench import Event, Model, Moments, Problem, Variable, require_room
from pplbench_targets.events import tails
from pplbench_targets.marginals import Marginal

Arrays = Mapping[str, np.ndarray]

_BYTES_PER_SCALAR = 256  # Its moments, its quantiles and the points of the same-model check.


class Target(Model):
    """A distribution that its arguments alone fix, and that can be sampled exactly."""

    @abstractmethod
    def constants(self) -> xr.Dataset:
        """What its programs receive."""

    @abstractmethod
    def marginals(self) -> Mapping[str, Marginal]:
        """Of each quantity that is scored."""

    @abstractmethod
    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        """`n` independent draws: a dict with each variable's array over (draw, its own dims).

        `problem` is what `generate` returned, which is the same for every seed.
        """

    @abstractmethod
    def joint_events(self, values: Arrays) -> Iterator[Event]:
        """What the marginals leave untested, from the scored quantities over (chain, draw, ...)."""

    def scored(self) -> Mapping[str, Variable]:
        """The variables, unless `identified` puts others in their place."""
        return self.variables(xr.Dataset())

    def generate(self, seed: int) -> Problem:
        scalars = sum(math.prod(each.dims.values()) for each in self.scored().values())
        require_room(_BYTES_PER_SCALAR * scalars, "model.args: the target", "Make it smaller.")
        return Problem(self.constants())

    def reference(self, problem: Problem) -> Moments:
        def moment(which: str) -> xr.Dataset:
            return xr.Dataset(
                {
                    name: _over(variable, getattr(self._marginals[name], which))
                    for name, variable in self.scored().items()
                }
            )

        return Moments(moment("mean"), moment("sd"), moment("kurtosis"))

    def known_events(self, draws: xr.Dataset, problem: Problem) -> Iterator[Event]:
        if (identified := self.identified(draws, problem)) is not None:
            draws = identified
        values = {
            name: np.asarray(draws[name].transpose("chain", "draw", *variable.dims), float)
            for name, variable in self.scored().items()
        }
        yield from self.joint_events(values)
        for name, marginal in self._marginals.items():
            yield from tails(name, values[name], marginal.quantiles)

    @cached_property
    def _marginals(self) -> Mapping[str, Marginal]:
        return self.marginals()


@dataclass(frozen=True)
class Vector(Target):
    """A target over one real vector, `x`."""

    dim: int

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"x": Variable({"coordinate": self.dim})}


def _over(variable: Variable, values: np.ndarray | float) -> xr.DataArray:
    return xr.DataArray(np.full(variable.shape, values, float), variable.coords, [*variable.dims])
