"""Where a reference's draws lie, and how much mass a density has beyond them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq
from scipy.special import expit

_STRAY = 1.25  # Times as far from the centre as the reference's furthest draw
FEWEST_STRAYS = 20
_MOST_WEIGHED, _LEAST_OVERLAP = 600, 5
_LEAST_MASS, _BEYOND_CHANCE = 1e-4, 5
_STEPS, _VALLEY_NATS, _NEIGHBOURS = 20, 3, 10
_LEAST_SHIFT = 0.02  # Of some variance, by a mode that chance could have hidden


class _Normal:
    """Fitted to points of shape (n, dim), with correlations if there are enough."""

    def __init__(self, points: np.ndarray) -> None:
        count, dim = points.shape
        self._mean = points.mean(axis=0)
        self._sd = np.maximum(points.std(axis=0), 1e-12 * (1 + np.abs(self._mean)))
        self._root = None
        if count >= 5 * dim:
            z = (points - self._mean) / self._sd
            self._root = np.linalg.cholesky(z.T @ z / count + 1e-6 * np.eye(dim))

    def distance(self, points: np.ndarray) -> np.ndarray:
        z = (points - self._mean) / self._sd
        if self._root is not None:
            z = solve_triangular(self._root, z.T, lower=True, check_finite=False).T
        return np.linalg.norm(z, axis=1)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Less the constant that depends on the dimension alone."""
        scales = self._sd * (1 if self._root is None else self._root.diagonal())
        return -(self.distance(points) ** 2) / 2 - np.log(scales).sum()

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_normal((count, self._mean.size))
        return self._mean + self._sd * (z if self._root is None else z @ self._root.T)


class Hull:
    """The extent of points of shape (n, dim): along each axis, and in all directions together."""

    def __init__(self, points: np.ndarray) -> None:
        self._used = np.isfinite(points).all(axis=0) & (points != points[0]).any(axis=0)
        points = points[:, self._used]
        self._centre, self._normal = points.mean(axis=0), _Normal(points)
        self._ends = points.min(axis=0) - self._centre, points.max(axis=0) - self._centre
        self._radius = self._normal.distance(points).max()

    def strays(self, points: np.ndarray) -> np.ndarray:
        """Which of these lie well beyond its edge."""
        points = points[:, self._used]
        with np.errstate(all="ignore"):
            along = np.maximum(*((points - self._centre) / end for end in self._ends))
            overall = self._normal.distance(points) / self._radius
            return np.fmax(along.max(axis=1, initial=0), overall) > _STRAY


@dataclass(frozen=True)
class Weight:
    mass: float
    """The share of the posterior that lies in the heaviest region found beyond the reference."""
    real: bool
    """Whether that is more than the reference could have missed by chance."""
    complete: bool
    """Whether every region could be weighed."""


def weigh(
    reference: np.ndarray,
    groups: Sequence[np.ndarray],
    log_density: Callable[[np.ndarray], np.ndarray],
) -> Weight:
    """Of the regions beyond the reference's points in which these groups of points lie."""
    rng, hull = np.random.default_rng(0), Hull(reference)
    groups = [np.unique(group[hull.strays(group)], axis=0) for group in groups]
    groups = [rng.permutation(group) for group in groups if len(group) >= FEWEST_STRAYS]
    if not groups:
        return Weight(0.0, real=False, complete=True)
    own, *others = bridges = [_Bridge(g, rng) for g in (rng.permutation(reference), *groups)]
    paths = [_paths(group, reference) for group in groups]
    points = [*(bridge.points for bridge in bridges), *paths]
    densities = np.nan_to_num(log_density(np.vstack(points)), nan=-np.inf)
    at_home, *abroad = np.split(densities, np.cumsum([len(each) for each in points])[:-1])
    log_home, sure = own.log_mass(at_home)
    if not sure:
        return Weight(0.0, real=False, complete=False)
    # One half of the reference strays from the other about as often as the posterior does from it.
    first, second = np.array_split(reference, 2)
    by_chance = _BEYOND_CHANCE * (Hull(first).strays(second).sum() + 1) / len(second)
    mass, real, complete = 0.0, False, True
    regions = zip(groups, others, abroad[: len(others)], abroad[len(others) :], strict=True)
    for group, bridge, density, along in regions:
        log_mass, sure = bridge.log_mass(np.where(hull.strays(bridge.points), density, -np.inf))
        share = float(expit(log_mass - log_home))
        # Any sample misses some of a tail. A mode beyond a valley it would miss however long.
        is_mode = all(p.min() < min(p[0], p[-1]) - _VALLEY_NATS for p in along.reshape(-1, _STEPS))
        shift = share * np.square(_scaled(group, reference)).mean(axis=0).max()
        matters = share > by_chance or (is_mode and share > _LEAST_MASS and shift > _LEAST_SHIFT)
        if sure:
            mass, real = max(mass, share), real or matters
        complete = complete and (sure or not matters)
    return Weight(mass, bool(real), complete)


def _scaled(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return (points - reference.mean(axis=0)) / np.maximum(reference.std(axis=0), 1e-300)


def _paths(group: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Between their centres and between their near sides, since the first may cut across a bend."""

    def side(points: np.ndarray, facing: np.ndarray) -> np.ndarray:
        distances = np.linalg.norm(_scaled(points, reference) - _scaled(facing, reference), axis=1)
        return points[distances.argsort()[:_NEIGHBOURS]].mean(axis=0)

    centres = group.mean(axis=0), reference.mean(axis=0)
    shore = side(reference, centres[0])
    ends = centres, (side(group, shore), shore)
    return np.vstack([np.linspace(start, end, _STEPS) for start, end in ends])


class _Bridge:
    """Bridge sampling, with a normal fitted to half of the points. Meng and Wong 1996."""

    def __init__(self, points: np.ndarray, rng: np.random.Generator) -> None:
        count = min(len(points), _MOST_WEIGHED) // 2
        self._normal = _Normal(points[count:])
        self.points = np.vstack([points[:count], self._normal.draw(count, rng)])
        """Where it needs the density."""

    def log_mass(self, log_density: np.ndarray) -> tuple[float, bool]:
        """And whether the two samples overlap enough to tell. If not, it is an upper bound."""
        ratios = log_density - self._normal.log_density(self.points)
        given, proposed = np.split(ratios, 2)
        if not (finite := ratios[ratios > -1e300]).size:
            return -np.inf, True

        def excess(log_mass: float) -> float:
            return expit(proposed - log_mass).sum() - expit(log_mass - given).sum()

        low, high = finite.min() - 50, finite.max() + 50
        if excess(low) > 0 > excess(high):
            found = brentq(excess, low, high, maxiter=2000)
            if expit(proposed - found).sum() >= _LEAST_OVERLAP:
                return found, True
        return float(finite.max()), False
