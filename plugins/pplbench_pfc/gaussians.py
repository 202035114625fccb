"""Bottom regions whose units are full-covariance Gaussians.

A unit is held as its form A: log p(y) = −zᵀAz/2, where z is y less a centre, followed by a 1. So
one matrix product scores all units of a scope, and the gradient with respect to A is −1/2 of the
expected zzᵀ, missing values and all, which is what EM needs. The squares cancel, hence float64.
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.linalg import solve_triangular
from torch.nn.functional import pad

from .architecture import LEAST_VARIANCE, Architecture
from .regions import RegionGraph

_LOG_2PI = math.log(2 * math.pi)
_FARTHEST = 1e100  # Its square must not overflow.
_CHUNK = 2**20


class Scope(NamedTuple):
    """The bottom regions that cover the same variables, and their rows of the parameters."""

    variables: Tensor
    regions: Tensor
    slots: Tensor  # (region, variable)
    pairs: Tensor  # (region, pair), row by row below the diagonal


@lru_cache(maxsize=8)
def scopes_of(graph: RegionGraph, device: torch.device) -> list[Scope]:
    bottom = graph.scopes[: graph.num_bottom]
    sizes = np.array([len(scope) for scope in bottom])
    found = []
    for scope in filter(None, dict.fromkeys(bottom)):
        regions = np.array([r for r, other in enumerate(bottom) if other == scope])
        slots, pairs = (
            (counts.cumsum() - counts)[regions, None] + np.arange(counts[regions[0]])
            for counts in (sizes, sizes * (sizes - 1) // 2)
        )
        fields = (scope, regions, slots, pairs)
        found.append(Scope(*(torch.as_tensor(field, device=device) for field in fields)))
    return found


class Gaussians:
    def __init__(self, design: Architecture, parameters: Mapping[str, Tensor]) -> None:
        self.design = design
        self.scopes = scopes_of(design.graph, parameters["leaf"].device)
        #: For each scope: (variable,), and (region · K, variable + 1, variable + 1).
        self.centres, self.forms = zip(*(_form(s, parameters) for s in self.scopes), strict=True)
        k, widest = design.num_units, max(len(scope.variables) for scope in self.scopes) + 1
        #: Temporary elements for each row of `log_values`, and for each draw of `fill`.
        self.row_cost = design.graph.num_bottom * k + widest * widest // 2
        self.draw_cost = 4 * widest * widest

    def log_values(self, rows: Tensor, maximise: bool = False) -> Tensor:
        """(bottom region, K, row), with missing values integrated out, or at their best."""
        k = self.design.num_units
        bottom = rows.new_zeros(self.design.graph.num_bottom, k, len(rows))
        for scope, centre, forms in zip(self.scopes, self.centres, self.forms, strict=True):
            z, missing = _augmented(rows[:, scope.variables], centre)
            logs = _quadratic(forms, z.T.contiguous())
            for some, gain in _for_missing(forms, z, missing, maximise):
                logs.index_add_(1, some, gain)
            bottom.index_copy_(0, scope.regions, logs.unflatten(0, (-1, k)).to(rows.dtype))
        return bottom

    def fill(
        self, rows: Tensor, units: Tensor, maximise: bool, generator: torch.Generator | None
    ) -> Tensor:
        """For each row, a draw or the mode of the units that it reached, given its values."""
        result = rows.clone()
        for scope, centre, forms in zip(self.scopes, self.centres, self.forms, strict=True):
            chosen = units[scope.regions]
            region, row = (chosen >= 0).nonzero(as_tuple=True)
            form = forms[region * self.design.num_units + chosen[region, row], :-1]
            z, missing = _augmented(rows[row][:, scope.variables], centre)
            # The precision of the missing values, with an identity in place of the others.
            identity = torch.eye(missing.shape[1], dtype=form.dtype, device=form.device)
            both = missing[:, :, None] & missing[:, None]
            factor = torch.linalg.cholesky(torch.where(both, form[:, :, :-1], identity))
            white = solve_triangular(factor, -form @ z[:, :, None], upper=False)
            if not maximise:
                white += torch.empty_like(white).normal_(generator=generator)
            drawn = solve_triangular(factor.mT, white, upper=True)[:, :, 0] + centre
            result[row[:, None], scope.variables] = drawn.to(rows.dtype)
        return torch.where(rows.isnan(), result, rows)


def store(scope: Scope, mean: Tensor, covariance: Tensor, parameters: Mapping[str, Tensor]) -> None:
    """Write (region · K, ...) moments into the parameters."""
    factor, count = torch.linalg.cholesky(covariance), len(scope.variables)
    sd = factor.diagonal(dim1=1, dim2=2)
    spread = (sd * sd - LEAST_VARIANCE).clamp_min(1e-3 * LEAST_VARIANCE).log() / 2
    by_region = (len(scope.regions), -1)
    leaf = torch.stack([mean, spread], 2).unflatten(0, by_region).transpose(1, 2)
    parameters["leaf"][scope.slots] = leaf
    if count > 1:
        residuals = solve_triangular(factor, sd.diag_embed(), upper=False) * sd[:, :, None]
        row, column = torch.tril_indices(count, count, -1, device=mean.device)
        slopes = -(residuals / sd[:, None])[:, row, column]
        parameters["coupling"][scope.pairs] = slopes.unflatten(0, by_region).transpose(1, 2)


def _form(scope: Scope, parameters: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Each variable is a regression on those before it, with `coupling` for its slopes."""
    mean, spread = parameters["leaf"][scope.slots].double().transpose(1, 2).flatten(0, 1).unbind(2)
    variance, count = LEAST_VARIANCE + (2 * spread).exp(), len(scope.variables)
    residuals = torch.ones_like(mean).diag_embed()
    if count > 1:
        row, column = torch.tril_indices(count, count, -1, device=mean.device)
        slopes = parameters["coupling"][scope.pairs].double().transpose(1, 2).flatten(0, 1)
        residuals[:, row, column] = -slopes
    centre = mean.detach().median(0).values
    white = residuals * variance.rsqrt()[:, :, None]
    white = torch.cat([white, white @ (centre - mean)[:, :, None]], 2)
    constant = (variance.log() + _LOG_2PI).sum(1)
    return centre, white.mT @ white + pad(constant[:, None, None], (count, 0, count, 0))


def _augmented(y: Tensor, centre: Tensor) -> tuple[Tensor, Tensor]:
    """z, in which a missing value is zero, and which those are."""
    missing = y.isnan()
    centred = (y.double() - centre).masked_fill(missing, 0).clamp(-_FARTHEST, _FARTHEST)
    return pad(centred, (0, 1), value=1.0), missing


def _quadratic(forms: Tensor, z: Tensor) -> Tensor:
    """−zᵀAz/2 for each form and column, by way of the smaller temporary array."""
    size = len(z)
    if 2 * len(forms) < size:
        return ((forms @ z) * z).sum(1) / -2
    # Turning z by up to half its length meets each pair of its entries, and needs no gather.
    turn, entry = (torch.arange(count, device=z.device) for count in (size // 2 + 1, size))
    products = z * torch.cat([z, z[: size // 2]]).unfold(0, size, 1).transpose(1, 2)
    places = (entry * size + (entry + turn[:, None]) % size).flatten()
    shares = ((2 * turn % size == 0) / 2 - 1).repeat_interleave(size)
    return (forms.flatten(1).index_select(1, places) * shares) @ products.flatten(0, 1)


def _for_missing(
    forms: Tensor, z: Tensor, missing: Tensor, maximise: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    """Some rows, and what each unit gains over its log density with zeros in their gaps."""
    counts = missing.sum(1)
    for count in counts[counts > 0].unique().tolist():
        size = max(_CHUNK // (len(forms) * max(count * count, z.shape[1])), 1)
        for rows in (counts == count).nonzero()[:, 0].split(size):
            gaps = missing[rows].nonzero()[:, 1].view(-1, count)
            patterns, pattern = gaps.unique(dim=0, return_inverse=True)
            factor = torch.linalg.cholesky_ex(forms[:, patterns[:, :, None], patterns[:, None]]).L
            pull = (z[rows] @ forms).gather(2, gaps.expand(len(forms), -1, -1))
            white = solve_triangular(factor[:, pattern], pull[..., None], upper=False)
            gain = white.square().sum((2, 3)) / 2
            if not maximise:
                volume = count * _LOG_2PI / 2 - factor.diagonal(dim1=2, dim2=3).log().sum(2)
                gain = gain + volume[:, pattern]
            yield rows, gain
