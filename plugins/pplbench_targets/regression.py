"""Linear regression under the conjugate prior, so that its posterior is normal-inverse-gamma."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from pplbench import Event, Problem, Variable, require_room
from pplbench_targets.events import normal_tails, spherical, squared_radius
from pplbench_targets.marginals import Marginal, inverse_gamma, student_t
from pplbench_targets.target import Arrays, Target

_CORRELATION = 0.95  # Of neighbouring columns.
# A shape above 4 leaves sigma2 a fourth moment with any number of rows.
_PRIOR_SHAPE, _PRIOR_SCALE, _BETA_SCALE = 5.0, 4.0, 10.0


class Posterior(NamedTuple):
    """sigma2 is inverse gamma, and `root`·(beta − `mean`) is then N(0, sigma2·I)."""

    mean: np.ndarray
    root: np.ndarray
    shape: float
    scale: float


@dataclass(frozen=True)
class LinearRegression(Target):
    n: int
    dim: int
    seed: int

    def __post_init__(self) -> None:
        size = 40 * (self.n + self.dim) * self.dim
        require_room(size, "model.args: the design", "Lower `n` or `dim`.")

    def variables(self, data: xr.Dataset) -> dict[str, Variable]:
        return {"beta": Variable({"column": self.dim}), "sigma2": Variable(support="positive")}

    def constants(self) -> xr.Dataset:
        x, y = self._rows
        prior = {
            "prior_shape": _PRIOR_SHAPE,
            "prior_scale": _PRIOR_SCALE,
            "beta_scale": _BETA_SCALE,
        }
        arrays = {"X": (("row", "column"), x), "Y": ("row", y)}
        return xr.Dataset(arrays, attrs={"n": self.n, "dim": self.dim, **prior})

    def log_joint(self, values: Arrays, data: xr.Dataset) -> float:
        (x, y), beta, sigma2 = self._rows, values["beta"], values["sigma2"]
        squares = squared_radius(y - x @ beta) + squared_radius(beta / _BETA_SCALE)
        power = _PRIOR_SHAPE + 1 + (self.n + self.dim) / 2
        return float(-power * np.log(sigma2) - (_PRIOR_SCALE + squares / 2) / sigma2)

    def marginals(self) -> dict[str, Marginal]:
        mean, root, shape, scale = self._posterior
        spread = np.linalg.norm(np.linalg.inv(root), axis=1) * np.sqrt(scale / shape)
        return {"beta": student_t(2 * shape, mean, spread), "sigma2": inverse_gamma(shape, scale)}

    def exact_draws(self, rng: np.random.Generator, n: int, problem: Problem) -> Arrays:
        mean, root, shape, scale = self._posterior
        sigma2 = scale / rng.standard_gamma(shape, n)
        noise = rng.normal(0, np.sqrt(sigma2)[:, None], (n, self.dim))
        return {"beta": mean + noise @ np.linalg.inv(root).T, "sigma2": sigma2}

    def joint_events(self, values: Arrays) -> Iterator[Event]:
        z = (values["beta"] - self._posterior.mean) @ self._posterior.root.T
        with np.errstate(divide="ignore", invalid="ignore"):  # Draws may lie outside the support.
            z /= np.sqrt(values["sigma2"])[..., None]
        yield from normal_tails("whitened beta", z)
        yield from spherical("whitened beta", z)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns' scales run from 0.1 to 100, yet each explains about as much of Y."""
        rng = np.random.default_rng(self.seed)
        x = rng.standard_normal((self.n, self.dim))
        for j in range(1, self.dim):
            x[:, j] = _CORRELATION * x[:, j - 1] + np.sqrt(1 - _CORRELATION**2) * x[:, j]
        y = rng.normal(x @ rng.standard_normal(self.dim))
        return x * np.geomspace(0.1, 100, self.dim), y

    @cached_property
    def _posterior(self) -> Posterior:
        # Least squares with the prior as further rows, since XᵀX would lose twice the digits.
        x = np.vstack([self._rows[0], np.eye(self.dim) / _BETA_SCALE])
        y = np.pad(self._rows[1], (0, self.dim))
        q, root = np.linalg.qr(x)
        mean = np.linalg.solve(root, q.T @ y)
        scale = _PRIOR_SCALE + float(squared_radius(y - x @ mean)) / 2
        return Posterior(mean, root, _PRIOR_SHAPE + self.n / 2, scale)
