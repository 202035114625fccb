"""The einsum and mixing layers in plain PyTorch, on any device: passes up and down the graph.

Values are log densities, (region, K, row). Weights are (split, output, K, K), with each split's
mixing weight multiplied in, so that a region's unit is just the sum of its splits' outputs. Where
the root's left children are empty, its weights may be (split, 1, 1, K).
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .regions import RegionGraph


class Weights(NamedTuple):
    inner: Tensor | None
    root: Tensor


class Level(NamedTuple):
    """Splits that can be computed together, and the consecutive regions that they form."""

    splits: slice
    first_region: int
    left: Tensor
    right: Tensor
    members: Tensor  # (region, most splits): positions within the level, padded with −1


class Pass(NamedTuple):
    """What the way up leaves for the way down."""

    values: Tensor  # every region below the root
    outputs: list[Tensor]  # (split, output, row) for each level
    top: Tensor  # the root's value for each row


def root_weights(parameters: Mapping[str, Tensor]) -> Tensor:
    k = parameters["leaf"].shape[1]
    weights = parameters["root"].softmax(1) * parameters["root_mixing"].softmax(0)[:, None]
    return weights.view(len(weights), 1, -1, k)


def inner_weights(
    graph: RegionGraph, parameters: Mapping[str, Tensor], disjoint: bool = False
) -> Tensor | None:
    """If `disjoint`, unit o uses only the pairs (i, j) with i + j ≡ o modulo K."""
    if "einsum" not in parameters:
        return None
    logits = parameters["einsum"]
    k, device = logits.shape[1], logits.device
    if disjoint:
        unit = torch.arange(k, device=device)
        owner = ((unit[:, None] + unit) % k).flatten()
        logits = logits.masked_fill(owner != unit[:, None], -math.inf)
    weights = logits.softmax(2)
    if "mixing" in parameters:
        mixed = torch.as_tensor(graph.mixed, device=device)
        parents = torch.as_tensor(graph.inner_splits[graph.mixed, 0], device=device)
        shares = _softmax_by_group(parameters["mixing"], parents, len(graph.scopes))
        weights = weights * shares.new_ones(len(weights), k).index_copy(0, mixed, shares)[..., None]
    return weights.view(-1, k, k, k)


def _softmax_by_group(logits: Tensor, groups: Tensor, count: int) -> Tensor:
    zeros = logits.new_zeros(count, logits.shape[1])
    index = groups[:, None].expand_as(logits)
    top = zeros.scatter_reduce(0, index, logits.detach(), "amax", include_self=False)
    shares = (logits - top[groups]).exp()
    return shares / zeros.index_add(0, groups, shares)[groups]


def _safe_log(x: Tensor) -> Tensor:
    """log x, with a zero gradient instead of NaN where x is zero."""
    zero = x < torch.finfo(x.dtype).tiny
    return x.masked_fill(zero, 1).log().masked_fill(zero, -math.inf)


def _rescaled(logs: Tensor) -> tuple[Tensor, Tensor]:
    top = logs.detach().amax(1, keepdim=True).nan_to_num(neginf=0.0)
    return (logs - top).exp(), top


def _sum_product(weights: Tensor, left: Tensor, right: Tensor) -> Tensor:
    (u, u_top), (v, v_top) = _rescaled(left), _rescaled(right)
    partial = torch.bmm(weights.flatten(1, 2), v).unflatten(1, weights.shape[1:3])
    return _safe_log((partial * u[:, None]).sum(2)) + u_top + v_top


def _max_product(weights: Tensor, left: Tensor, right: Tensor) -> Tensor:
    best = [
        ((logs[..., None] + right[:, None]).amax(2) + left).amax(1)
        for logs in weights.log().unbind(1)
    ]
    return torch.stack(best, 1)


def _padded(outputs: Tensor, members: Tensor) -> Tensor:
    return outputs[members].masked_fill((members < 0)[:, :, None, None], -math.inf)


class Layers:
    """A region graph's index tensors on one device."""

    def __init__(self, graph: RegionGraph, device: torch.device) -> None:
        self.graph = graph
        self.levels = []
        for run in graph.levels:
            parents, left, right = graph.splits[run].T
            _, starts, counts = np.unique(parents, return_index=True, return_counts=True)
            offsets = np.arange(counts.max())
            members = np.where(offsets < counts[:, None], starts[:, None] + offsets, -1)
            indices = (torch.as_tensor(index, device=device) for index in (left, right, members))
            self.levels.append(Level(run, int(parents[0]), *indices))

    def _weights_at(self, level: Level, weights: Weights) -> Tensor:
        if weights.inner is None or level is self.levels[-1]:
            return weights.root
        return weights.inner[level.splits]

    def up(self, values: Tensor, weights: Weights, maximise: bool = False) -> Pass:
        """From the bottom regions' log values to the root's."""
        contract = _max_product if maximise else _sum_product
        outputs = []
        for level in self.levels:
            table = self._weights_at(level, weights)
            left = values[:, : table.shape[2]].index_select(0, level.left)
            found = contract(table, left, values.index_select(0, level.right))
            outputs.append(found)
            if maximise:
                found = _padded(found, level.members).amax(1)
            elif level.members.shape[1] > 1:
                shares, top = _rescaled(_padded(found, level.members))
                found = _safe_log(shares.sum(1)) + top[:, 0]
            if level is not self.levels[-1]:
                values = torch.cat([values, found])
        return Pass(values, outputs, found[0, 0])

    def down(
        self, state: Pass, weights: Weights, source: Tensor, choose: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """Follow one child of each sum and both of each product, once per entry of `source`.

        `source` holds rows of `state`, and `choose` picks a column in each row of log scores.
        Returns the unit reached in each (bottom region, entry), or −1 for none.
        """
        k = state.values.shape[1]
        unit = source.new_full((len(self.graph.scopes), len(source)), -1)
        unit[-1] = 0
        for level, outputs in zip(reversed(self.levels), reversed(state.outputs), strict=True):
            regions = unit[level.first_region : level.first_region + len(level.members)]
            region, draw = (regions >= 0).nonzero(as_tuple=True)
            output, row, members = regions[region, draw], source[draw], level.members[region]
            scores = outputs[members, output[:, None], row[:, None]]
            split = members.gather(1, choose(scores.masked_fill(members < 0, -math.inf))[:, None])[
                :, 0
            ]
            left, right = level.left[split], level.right[split]
            scores = self._weights_at(level, weights)[split, output].log()
            below = state.values[left, : scores.shape[1], row], state.values[right, :, row]
            scores += below[0][:, :, None] + below[1][:, None]
            pair = choose(scores.flatten(1))
            unit[left, draw], unit[right, draw] = pair // k, pair % k
        return unit[: self.graph.num_bottom]
