"""Transforms above the root. Each maps data towards the circuit, one variable at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import AffineTransform, Transform, constraints

from .regions import RegionGraph


class NotDecomposableError(ValueError):
    """A transform would cost the circuit its exact marginals."""


class Standardize(nn.Module):
    """y = (x − mean)/sd, with one mean and sd for all variables or one for each."""

    def __init__(self, mean: Any, sd: Any) -> None:
        super().__init__()
        for name, value in (("mean", mean), ("sd", sd)):
            self.register_buffer(name, torch.as_tensor(value, dtype=torch.float64).detach().clone())
        if not (self.mean.isfinite().all() and self.sd.isfinite().all() and self.sd.all()):
            raise ValueError("Standardize needs finite means, and finite sds other than zero.")

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """y and log |dy/dx|."""
        return (x - self.mean) / self.sd, -self.sd.abs().log().expand_as(x)

    def inverse(self, y: Tensor) -> Tensor:
        return y * self.sd + self.mean


class Logit(nn.Module):
    """y = logit(α + (1 − 2α)x), for x in [0, 1]."""

    def __init__(self, alpha: Any) -> None:
        super().__init__()
        if not 0 <= alpha < 0.5:
            raise ValueError(f"Logit's alpha is {alpha}; it must be at least 0 and below 0.5.")
        self.register_buffer("alpha", torch.tensor(float(alpha), dtype=torch.float64))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        span = 1 - 2 * self.alpha
        below, above = (self.alpha + span * x).log(), (self.alpha + span * (1 - x)).log()
        return below - above, span.log() - below - above

    def inverse(self, y: Tensor) -> Tensor:
        return (y.sigmoid() - self.alpha) / (1 - 2 * self.alpha)


class Wrapped(nn.Module):
    """A `torch.distributions.Transform` whose Jacobian is diagonal."""

    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.transform.domain.event_dim == 0:
            y = self.transform(x)
            return y, self.transform.log_abs_det_jacobian(x, y).expand_as(x)
        # It reports only the sum over variables, and marginals need each term.
        y, slope = torch.autograd.functional.vjp(
            self.transform, x, torch.ones_like(x), create_graph=torch.is_grad_enabled()
        )
        return y, slope.abs().log()

    def inverse(self, y: Tensor) -> Tensor:
        return self.transform.inv(y)


def through(transforms: Sequence[Any], rows: Tensor) -> tuple[Tensor, Tensor | None]:
    """Rows in the leaves' space, and their log-Jacobians: −∞ outside a transform's domain."""
    if not transforms:
        return rows, None
    absent = rows.isnan()
    outside, total = torch.zeros_like(absent), torch.zeros_like(rows)
    for transform in transforms:
        with torch.no_grad():
            placeholder = transform.inverse(torch.zeros_like(rows[:1]))
        mapped, log_slope = transform(torch.where(absent | outside, placeholder, rows))
        if not math.isfinite(mapped.detach().sum()):
            # Again without them, or their NaN would reach the gradients.
            outside = outside | ~mapped.isfinite()
            mapped, log_slope = transform(torch.where(absent | outside, placeholder, rows))
        rows, total = mapped, total + log_slope
    total = total.masked_fill(absent, 0).masked_fill(outside, -math.inf)
    return rows.masked_fill(absent | outside, math.nan), total.sum(1)


def accept(transform: Any, graph: RegionGraph, probes: Callable[[], Tensor]) -> nn.Module:
    """The module for a τ-decomposable `transform`; `probes` gives points in its output space."""
    if isinstance(transform, AffineTransform):
        transform = Standardize(-transform.loc / transform.scale, 1 / transform.scale)
    if isinstance(transform, Standardize):
        if {transform.mean.shape, transform.sd.shape} - {(), (1,), (graph.num_vars,)}:
            raise ValueError(f"Give Standardize one mean and sd, or {graph.num_vars} of each.")
        return transform
    if isinstance(transform, Logit):
        return transform
    name = type(transform).__name__
    if not isinstance(transform, Transform):
        raise TypeError(f"Give Standardize, Logit or a torch.distributions.Transform, not {name}.")
    codomain = getattr(transform.codomain, "base_constraint", transform.codomain)
    if not transform.bijective or codomain is not constraints.real:
        raise ValueError(
            f"{name} is not a bijection onto all real numbers, so the density would not have unit "
            "mass. A transform maps data to the circuit's space: did you mean its .inv?"
        )
    if transform.domain.event_dim:
        _require_diagonal(transform, graph, probes())
    return Wrapped(transform)


def _require_diagonal(transform: Transform, graph: RegionGraph, probes: Tensor) -> None:
    """Block-diagonal at one product slides down to the next, and in the end to single variables."""
    with torch.enable_grad():
        x = transform.inv(probes).detach().requires_grad_()
        y = transform(x)
        for output in range(graph.num_vars):
            (row,) = torch.autograd.grad(y[:, output].sum(), x, retain_graph=True)
            coupling = row.abs().nan_to_num(math.inf).amax(0)
            coupling[output] = 0
            if coupling.any():
                other = int(coupling.argmax())
                raise NotDecomposableError(
                    f"{type(transform).__name__} is not τ-decomposable: its output {output} "
                    f"depends on variable {other}, but {_separator(graph, output, other)}, so "
                    "marginals would no longer be exact. Transform each variable on its own."
                )


def _separator(graph: RegionGraph, a: int, b: int) -> str:
    for _, left, right in graph.splits[::-1].tolist():
        first, second = graph.scopes[left], graph.scopes[right]
        if (a in first and b in second) or (b in first and a in second):
            return f"the product of {_brief(first)} and {_brief(second)} separates them"
    return "a product of leaves separates them"


def _brief(scope: tuple[int, ...]) -> str:
    return "{" + ", ".join(map(str, scope[:6])) + (", …}" if len(scope) > 6 else "}")
