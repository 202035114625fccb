"""A rough search for a posterior's bulk and its widths there, from the density alone."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

import numpy as np

LogDensity = Callable[[np.ndarray], float]

_SWEEPS, _PATIENCE, _TURNS = 30, 2, 60
_ONE_BY_ONE = 200  # Beyond so many coordinates, each parameter moves as a whole.
_ON_RIDGES = 16  # Finding the ridges among these takes their square in evaluations.


def find_bulk(
    density: LogDensity, start: np.ndarray, places: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A point, and each coordinate's conditional sd there. `places` mask the parameters.

    Points are rated by density times volume, since density alone leads down a funnel's neck.
    """
    groups = list(_groups(places))
    signs = np.random.default_rng(5).choice([-1.0, 1.0], start.size)

    def widths_at(x: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        widths = guesses.copy()
        for group in groups:
            widths[group] *= _width(density, x, group * signs * guesses / np.sqrt(group.sum()))
        return widths

    # At the origin no large predictor has yet pushed a probability to 0 or 1.
    x = np.zeros_like(start) if np.isfinite(density(np.zeros_like(start))) else start
    widths = widths_at(x, np.ones_like(start))
    if np.isfinite(density(jittered := x + signs * np.minimum(widths, 1))):
        x = jittered
    best, most, idle = (x, widths), -np.inf, 0
    for _ in range(_SWEEPS):
        widths = widths_at(x, widths)
        mass = density(x) + np.log(widths).sum()
        best, most, idle = ((x, widths), mass, 0) if mass > most + 1 else (best, most, idle + 1)
        if idle == _PATIENCE:
            break
        axes = [group * widths / np.sqrt(group.sum()) for group in groups]
        for direction in (*_ridges(density, x, axes[:_ON_RIDGES]), *axes):
            x = _uphill(density, x, direction)
    return best


def _groups(places: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The coordinates that move together. Small parameters come first."""
    count = 0
    for place in sorted(places, key=np.sum):
        if (count := count + place.sum()) > _ONE_BY_ONE:
            yield place
        else:
            yield from (np.arange(place.size) == index for index in np.flatnonzero(place))


def _bend(density: LogDensity, x: np.ndarray, here: float, move: np.ndarray) -> float:
    return 2 * here - density(x + move) - density(x - move)


def _width(density: LogDensity, x: np.ndarray, move: np.ndarray) -> float:
    """The multiple of `move` over which the log density bends by about 1."""
    here, size, last = density(x), 1.0, None
    for _ in range(_TURNS // 2):
        if 0.25 <= (bend := abs(_bend(density, x, here, size * move))) <= 4:
            return float(size / np.sqrt(bend))
        factor = 3 if bend < 1 else 1 / 3
        if last not in (None, factor):
            return size * min(factor, 1)
        size, last = size * factor, factor
    return min(size, 1)


def _ridges(density: LogDensity, x: np.ndarray, axes: list[np.ndarray]) -> list[np.ndarray]:
    """The principal directions of the curvature, along which correlated parameters can move."""
    here, steps = density(x), [axis / 10 for axis in axes]
    bends = np.diag([_bend(density, x, here, step) for step in steps])
    for i, j in combinations(range(len(steps)), 2):
        both = _bend(density, x, here, steps[i] + steps[j])
        bends[i, j] = bends[j, i] = (both - bends[i, i] - bends[j, j]) / 2
    if len(axes) < 2 or not np.isfinite(bends).all():
        return []
    directions = np.linalg.eigh(bends)[1].T[::-1] @ np.array(axes)
    return [direction * _width(density, x, direction) for direction in directions]


def _uphill(density: LogDensity, x: np.ndarray, move: np.ndarray) -> np.ndarray:
    """To within a `move` or so of the highest point on that line."""
    here, size = density(x), 1.0
    for _ in range(_TURNS):
        tried = [(density(point), point) for point in (x + size * move, x - size * move)]
        if higher := [pair for pair in tried if here + 0.5 < pair[0] < np.inf]:
            (here, x), size = max(higher, key=lambda pair: pair[0]), size * 2
        elif (size := size / 4) < 0.5:
            break
    return x
