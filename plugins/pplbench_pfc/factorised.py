"""Bottom regions as in the paper: unit k multiplies leaf k of each of its variables."""

import math
from functools import cached_property

import torch
from torch import Tensor

from .architecture import Architecture
from .leaves import Leaves


class Factorised:
    def __init__(self, design: Architecture, raw: Tensor, cuts: Tensor | None = None) -> None:
        self.design = design
        self.region, self.variable = torch.as_tensor(design.graph.slots, device=raw.device).T
        interval = None
        if cuts is not None:
            far = cuts.new_full((len(cuts), 1), math.inf)
            interval = torch.cat([-far, cuts, far], 1)[self.variable].unfold(1, 2, 1).flatten(0, 1)
        self.leaves = Leaves.from_raw(design, raw, interval)
        #: Temporary elements for each row of `log_values`, and for each draw of `fill`.
        self.row_cost = len(raw) * design.num_units
        self.draw_cost = len(raw) + 2 * design.graph.num_vars * raw.shape[2]

    def log_values(self, rows: Tensor, maximise: bool = False) -> Tensor:
        """(bottom region, K, row), with missing values integrated out, or at their best."""
        k = self.design.num_units
        x = rows.T[self.variable.repeat_interleave(k)]
        missing = x.isnan()
        logs = self.leaves.log_density(x.masked_fill(missing, 0))
        logs = torch.where(missing, self._peaks if maximise else 0.0, logs).unflatten(0, (-1, k))
        bottom = logs.new_zeros(self.design.graph.num_bottom, k, len(rows))
        return bottom.index_add(0, self.region, logs)

    def fill(
        self, rows: Tensor, units: Tensor, maximise: bool, generator: torch.Generator | None
    ) -> Tensor:
        """For each row, a draw or the mode of the units that it reached: (bottom region, row)."""
        chosen = units[self.region]
        slot, row = (chosen >= 0).nonzero(as_tuple=True)
        leaf = slot * self.design.num_units + chosen[slot, row]
        points = self._modes[leaf] if maximise else self.leaves.select(leaf).sample(generator)
        return rows.index_put((row, self.variable[slot]), points)

    @cached_property
    def _modes(self) -> Tensor:
        return self.leaves.mode()

    @cached_property
    def _peaks(self) -> Tensor:
        return self.leaves.log_density(self._modes[:, None])
