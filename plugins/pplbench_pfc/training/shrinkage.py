"""Covariances from few rows, with as much shrinkage as the rows themselves ask for.

Scatters are (unit, d, d) sums of squares about the units' means, and counts are their rows.
"""

import torch
from torch import Tensor

from ..architecture import LEAST_VARIANCE


class Shrinkage:
    """Draws each unit of a scope towards a target that all of them share.

    The prior is inverse-Wishart. Its strength maximises the marginal likelihood, and each call
    moves its target towards doing so. Units that differ, as along a curve, thus shrink little.
    """

    def __init__(self, replicas: int) -> None:
        self.replicas = replicas  # Each of them counts all rows.
        self.target: Tensor | None = None

    def __call__(self, scatter: Tensor, count: Tensor) -> Tensor:
        """The posterior mean covariances."""
        size, rows = scatter.shape[1], count.sum() / self.replicas
        floor = LEAST_VARIANCE * torch.eye(size).to(scatter)
        scatter = scatter + count[:, None, None] * floor
        pooled, ridge = _with_ridge(scatter.sum(0) / self.replicas, rows)
        if len(scatter) == self.replicas:
            return pooled.expand_as(scatter)
        target = pooled if self.target is None else self.target
        strength = _strength(scatter, count, target)
        posterior, freedom = scatter + strength * target, (count + strength)[:, None, None]
        harmonic = torch.linalg.inv((freedom * torch.linalg.inv(posterior)).mean(0))
        harmonic = (harmonic + harmonic.T) / 2
        # On its own, that would shrink to nothing in any direction that few rows fail to span.
        ridge = ridge.minimum(harmonic.diagonal().diag())  # One far row inflates the pooled one.
        self.target = harmonic.lerp(ridge, size / (size + rows)) + floor
        return posterior / (freedom - size - 1)


def _with_ridge(scatter: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """One covariance and the ridge within it, by generalised cross-validation of the likelihood."""
    diagonal, size = scatter.diagonal().diag(), len(scatter)
    spectrum = _spectra(scatter, diagonal)
    ridges = torch.logspace(-8, 2, 41).to(scatter)[:, None]
    fitted = (spectrum / (spectrum + ridges)).sum(1)
    # The mean squared distance of a new row, which the covariance is scaled to make right.
    distance = fitted / (rows.clamp_min(2) - 1 - fitted).clamp_min(1e-3) / size
    best = ((spectrum + ridges).log().sum(1) + size * distance.log()).argmin()
    ridge = distance[best] * ridges[best] * diagonal
    return distance[best] * scatter + ridge, ridge


def _strength(scatter: Tensor, count: Tensor, target: Tensor) -> Tensor:
    """The a for which Σ ~ IW(a·target, a) best explains the rows."""
    size = len(target)
    a = size + 1 + torch.logspace(0, 4, 17).to(target)[:, None]
    evidence = (
        torch.mvlgamma((a + count) / 2, size)
        - torch.mvlgamma(a / 2, size)
        - count * size / 2 * a.log()
        - (a + count) / 2 * (_spectra(scatter, target) / a[..., None]).log1p().sum(2)
    )
    return a[evidence.sum(1).argmax(), 0]


def _spectra(scatter: Tensor, target: Tensor) -> Tensor:
    """The eigenvalues, in units in which the target is the identity."""
    whitening = torch.linalg.inv(torch.linalg.cholesky(target))
    return torch.linalg.eigvalsh(whitening @ scatter @ whitening.T).clamp_min(0)
