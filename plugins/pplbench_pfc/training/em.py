"""Expectation maximisation for a circuit's weights and Gaussians, with Adam for its splines.

The gradient of the log likelihood holds all that the E-step needs: a weight's expected count is the
weight times its gradient, and a unit's share of a row is the gradient of its log value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ..architecture import MIN_VARIANCE, Architecture
from ..factorised import Factorised
from ..gaussians import Gaussians, store
from ..layers import Layers, Weights, inner_weights, root_weights
from ..transforms import through
from ..warp import Warp
from . import start
from .moves import RATES, Parameters, SplineMoves
from .rows import spread_out
from .shrinkage import Shrinkage

Covariances = Callable[[Tensor, Tensor], Tensor]

_CHUNK = 2**20
_ROUNDING = 1e-10
_LEAST_GAIN = 1e-3  # in nats per row


@dataclass
class History:
    """Mean log likelihoods after each step, and the step whose parameters were kept."""

    validation: list[float] = field(default_factory=list)
    kept: int = 0


def without_ties(rows: Tensor, validation: Tensor, seed: int) -> tuple[Tensor, Tensor]:
    """Both in float64, as the start and EM must see them."""
    both = torch.cat([rows, validation]).detach().double()
    both = both.new_tensor(spread_out(both.cpu().numpy(), np.random.default_rng([seed, 3])))
    return both[: len(rows)], both[len(rows) :]


def train(
    em: "Em", validation: Tensor, steps: int, patience: int | None
) -> tuple[Parameters, History]:
    """With `patience` and validation rows, stop after so many steps without a gain."""
    history, kept, rise = History(), em.parameters, 0
    for step in range(steps):
        em.step()
        scores = history.validation
        if len(validation):
            scores.append(em.score(validation))
        if not (patience and scores) or step == 0 or scores[step] > scores[history.kept]:
            kept, history.kept = em.parameters, step
        if patience and scores:
            rise = step if scores[step] > scores[rise] + _LEAST_GAIN else rise
            if step - rise >= patience:
                break
    return kept, history


class Em:
    """Steps from `parameters`, on float64 rows in which NaN marks a missing value.

    The trees of multivariate leaves each fit all rows and keep equal weights. Their errors then
    average out, where fitting them jointly would only add components to overfit with.
    """

    def __init__(
        self,
        design: Architecture,
        parameters: Mapping[str, Tensor],
        rows: Tensor,
        move_splines: bool = True,
        covariances: Callable[[int], Covariances] = Shrinkage,
    ) -> None:
        self.design, self.rows, self.layers = design, rows, Layers(design.graph, rows.device)
        self.parameters = {name: parameters[name].detach().to(rows) for name in design.shapes}
        self.apart = design.multivariate and bool(design.graph.replicas.any())
        self.steps = 0
        self._covariances, self._priors = covariances, dict[int, Covariances]()
        self._splines = SplineMoves(design) if move_splines and design.leaf in RATES else None
        self._warped: tuple[Tensor, Tensor | None] | None = None

    def resume(self, parameters: Parameters, rows: Tensor) -> None:
        """Go on from these parameters, on other rows, with the splines held still."""
        self.parameters, self.rows, self._splines, self._warped = parameters, rows, None, None

    @torch.no_grad()
    def score(self, rows: Tensor) -> float:
        """The mean log likelihood of other rows."""
        y, log_slope = self._warp(self.parameters, rows)
        bottom, weights = self._parts(self.parameters)
        parts = y.split(self._rows_at_once(bottom))
        logs = torch.cat([self.layers.up(bottom.log_values(part), weights).top for part in parts])
        return float((logs if log_slope is None else logs + log_slope).mean())

    @torch.enable_grad()
    def step(self) -> None:
        """Replace `parameters` by better ones. The old ones are left as they were."""
        if self._splines and self._splines.has_gradient:
            self.parameters, self._warped = self._splines.moved(self.parameters), None
        self.steps += 1
        old = dict(self.parameters)
        splines = self._splines if self._splines and self._splines.is_due(self.steps) else None
        if splines:
            old[splines.name] = old[splines.name].clone().requires_grad_()
        if self._warped is None or splines:
            self._warped = self._warp(old, self.rows)
        warped, log_slope = self._warped
        y = warped.detach().requires_grad_(bool(splines) and self.design.multivariate)
        bottom, weights = self._parts(old)
        for tensor in (*weights, *(bottom.forms if isinstance(bottom, Gaussians) else ())):
            if tensor is not None:
                tensor.requires_grad_()
        total, moments = self._expect(bottom, weights, y)
        if splines:
            if log_slope is not None:
                ((warped * y.grad).sum() / self._fits + log_slope.sum()).backward()
                total += float(log_slope.detach().sum())
            splines.note(self.parameters, old[splines.name], total)
        with torch.no_grad():
            new = {name: value.detach().clone() for name, value in old.items()}
            self._maximise_weights(weights, new)
            if isinstance(bottom, Gaussians):
                self._maximise_gaussians(bottom, new)
            elif self.design.leaf != "spline":
                self._maximise_leaves(moments, new)
        self.parameters = new

    @property
    def _fits(self) -> int:
        return len(self.design.graph.root_splits) if self.apart else 1

    def _warp(self, parameters: Parameters, rows: Tensor) -> tuple[Tensor, Tensor | None]:
        return through([Warp(parameters["spline"])] if "spline" in parameters else [], rows)

    def _parts(self, parameters: Parameters) -> tuple[Factorised | Gaussians, Weights]:
        design = self.design
        weights = Weights(inner_weights(design.graph, parameters), root_weights(parameters))
        if design.multivariate:
            return Gaussians(design, parameters), weights
        return Factorised(design, parameters["leaf"]), weights

    def _rows_at_once(self, bottom: Factorised | Gaussians) -> int:
        return max(_CHUNK // max(bottom.row_cost, self.design.layer_cost), 64)

    def _expect(
        self, bottom: Factorised | Gaussians, weights: Weights, y: Tensor
    ) -> tuple[float, Tensor]:
        """Accumulate gradients. Returns the log likelihood, and (slot, K, 3) weighted powers."""
        total, moments = 0.0, y.new_zeros(len(self.design.graph.slots), self.design.num_units, 3)
        grads = []
        for part in y.detach().split(self._rows_at_once(bottom)):
            values = bottom.log_values(part.requires_grad_(y.requires_grad))
            if isinstance(bottom, Factorised):
                values.requires_grad_().retain_grad()
            state = self.layers.up(values, weights)
            objective = (state.outputs[-1] if self.apart else state.top).sum()
            objective.backward(retain_graph=isinstance(bottom, Factorised))
            total += float(objective.detach()) / self._fits
            grads.append(part.grad)
            if isinstance(bottom, Factorised):
                x = part.T[bottom.variable]
                powers = torch.stack([x * 0 + 1, x, x * x], 2).nan_to_num()
                moments += values.grad[bottom.region] @ powers
        if y.requires_grad:
            y.grad = torch.cat(grads)
        return total, moments

    def _maximise_weights(self, weights: Weights, new: Parameters) -> None:
        """Each unit's worth of pairs gets one row more, so that none becomes impossible."""

        def counts(table: Tensor) -> Tensor:
            return (table * table.grad).flatten(2) + 1 / table.shape[2]

        root = counts(weights.root)[:, 0]
        new["root"] = _logits(root)
        new["root_mixing"] = _logits(root.sum(1)) * (not self.apart)
        if weights.inner is not None:
            inner = counts(weights.inner)
            new["einsum"] = _logits(inner)
            if "mixing" in new:
                new["mixing"] = inner[self.design.graph.mixed].sum(2).log()

    def _maximise_gaussians(self, bottom: Gaussians, new: Parameters) -> None:
        for index, scope in enumerate(bottom.scopes):
            if index not in self._priors:
                self._priors[index] = self._covariances(len(scope.regions) if self.apart else 1)
            gradient = bottom.forms[index].grad
            sums = -gradient - gradient.mT
            count = sums[:, -1, -1].clamp_min(1e-9)
            mean = sums[:, :-1, -1] / count[:, None]
            scatter = sums[:, :-1, :-1] - count[:, None, None] * mean[:, :, None] * mean[:, None]
            # What rounding may have taken from it, or it could fail to be positive definite.
            scatter += (_ROUNDING * sums[:, :-1, :-1].diagonal(dim1=1, dim2=2)).diag_embed()
            store(scope, mean + bottom.centres[index], self._priors[index](scatter, count), new)

    def _maximise_leaves(self, moments: Tensor, new: Parameters) -> None:
        """One-dimensional Gaussians. The pooled variance of their slot counts as one more row."""
        count, first, second = moments.unbind(2)
        mean = torch.where(count > 1e-6, first / count, new["leaf"][:, :, 0])
        scatter = (second - 2 * mean * first + count * mean * mean).clamp_min(0)
        pooled = scatter.sum(1, keepdim=True) / count.sum(1, keepdim=True).clamp_min(1e-6)
        variance = (scatter + pooled) / (count + 1) + MIN_VARIANCE
        raw = start.leaves(self.design, mean.cpu().numpy(), variance.cpu().numpy())
        new["leaf"] = mean.new_tensor(raw)


def _logits(counts: Tensor) -> Tensor:
    return (logs := counts.log()) - logs.mean(-1, keepdim=True)
