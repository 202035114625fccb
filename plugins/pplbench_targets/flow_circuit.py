"""The density of a seeded flow circuit as a target: skewed, multimodal and of any size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from pplbench import Event, Problem, require_room
from pplbench_targets.circuit import Circuit
from pplbench_targets.marginals import Marginal
from pplbench_targets.target import Arrays, Vector


@dataclass(frozen=True)
class FlowCircuit(Vector):
    num_units: int
    separation: float
    seed: int

    def __post_init__(self) -> None:
        size = 40 * self.dim * self.num_units**3
        require_room(size, "model.args: the circuit", "Lower `dim` or `num_units`.")

    @cached_property
    def circuit(self) -> Circuit:
        return Circuit.seeded(self.dim, self.num_units, self.separation, self.seed)

    def constants(self) -> xr.Dataset:
        circuit = self.circuit
        arrays = {
            "leaf_mean": (("coordinate", "unit"), circuit.mean),
            "leaf_sd": (("coordinate", "unit"), circuit.sd),
            "skew": ("coordinate", circuit.skew),
            "weights": (("split", "unit", "left", "right"), circuit.weights),
        }
        return xr.Dataset(arrays, attrs={"dim": self.dim, "num_units": self.num_units})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        return self.circuit.log_density(values["x"])

    def marginals(self) -> dict[str, Marginal]:
        return {"x": self.circuit.marginal()}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        return {"x": self.circuit.draw(rng, n)}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        """One pair of coordinates for each split tests the dependence at every height."""
        x, circuit = values["x"], self.circuit
        first, second = circuit.pairs
        for side, level, below in (("lowest", 1 / 3, True), ("highest", 2 / 3, False)):
            given = ((x < circuit.quantile(level)) == below)[..., first]
            box = given & (x[..., second] < circuit.median_given(level, below))
            name = f"one x in its {side} third and a partner below its conditional median"
            yield Event(name, box, 1 / 6)
