"""Gradient steps for the splines, between steps of EM."""

import torch
from torch import Tensor

from ..architecture import Architecture
from ..warp import log_slopes

Parameters = dict[str, Tensor]

RATES = {"multivariate_spline": 0.08, "spline": 0.01}
_STEPS_PER_MOVE = 3  # The Gaussians need a few steps to follow a move of their splines.
_ROUGHNESS = 5.0  # The cost, in nats, of a squared second difference of log slopes.


class SplineMoves:
    """Adam's moves. One that the next steps of EM do not make good is undone, at a lower rate."""

    def __init__(self, design: Architecture) -> None:
        self.shared = design.multivariate
        self.name = "spline" if self.shared else "leaf"
        # Shared splines keep their knots at the quantiles, and learn their slopes.
        self.first = design.num_bins + 1 if self.shared else 0
        self.rate, self.moves = RATES[design.leaf], 0
        self.mean = self.square = torch.zeros(())
        self.best: tuple[float, Parameters] | None = None
        self.has_gradient = self.undo = False

    def is_due(self, step: int) -> bool:
        return not self.shared or step % _STEPS_PER_MOVE == 0

    def note(self, parameters: Parameters, raw: Tensor, log_likelihood: float) -> None:
        """`raw` holds the gradient of the log likelihood at these parameters."""
        if self.shared:
            roughness = _ROUGHNESS * log_slopes(raw[:, self.first :]).diff(n=2).square().sum()
            (-roughness).backward()
        self.has_gradient = True
        self.undo = self.best is not None and not log_likelihood >= self.best[0]
        if self.undo:
            self.rate /= 4
            return
        self.best, self.moves = (log_likelihood, parameters), self.moves + 1
        gradient = raw.grad[..., self.first :]
        self.mean = 0.8 * self.mean + 0.2 * gradient
        self.square = 0.99 * self.square + 0.01 * gradient * gradient

    def moved(self, parameters: Parameters) -> Parameters:
        if self.undo and self.best:
            parameters = self.best[1]
        self.has_gradient = False
        spread = (self.square / (1 - 0.99**self.moves)).sqrt() + 1e-8
        raw = parameters[self.name].clone()
        raw[..., self.first :] += self.rate * self.mean / (1 - 0.8**self.moves) / spread
        return parameters | {self.name: raw}
