"""A program's density over variables that another program has too, whichever it samples.

If both sample the same parameters, that is its density without Jacobians. Otherwise its points
map to the shared variables, and where that is one to one their density on the map's image is
p(x) / sqrt(det JᵀJ). No program's choice of coordinates enters that figure.
"""

from collections.abc import Sequence

import numpy as np

from pplbench.worker.api import Values
from pplbench.worker.inspection import Inspection
from pplbench.worker.protocol import Evaluated, Probe

_STEP = 1e-5
_SOLVED, _ELSEWHERE = 1e-11, 1e-6
_ITERATIONS, _HALVINGS = 40, 12
_WORST_CONDITION = 1e9
_MOST_TO_SOLVE = 100  # Thousands of draws each need a Jacobian.
_UNKNOWN = Evaluated("unknown")


class Pushforward:
    def __init__(
        self, inspection: Inspection, basis: Sequence[str], mapped: bool, start: np.ndarray
    ) -> None:
        self._inspection, self._basis, self._mapped, self._start = inspection, basis, mapped, start
        sampled = [name for name, each in inspection.variables.items() if each.sampled]
        self._given = [name for name in sampled if name in basis]
        self._all_given = len(self._given) == len(sampled)

    def at(self, probe: Probe, wanted: Sequence[str]) -> Evaluated:
        """With the values of the `wanted` variables there."""
        try:
            x = self._inspection.unconstrain(self._subset(probe.values), self._start)
        except ValueError:
            x = np.full(self._start.size, np.nan)
        if not np.isfinite(x).all() or self._astray(x, probe.values, self._given):
            # With parameters left to find, it may be their starting values that exclude these.
            if self._all_given or self._culprit(probe.values):
                return Evaluated("outside", culprit=self._culprit(probe.values))
            return _UNKNOWN
        if not self._all_given:
            x, solved = self._solve(x, self._flat(probe.values))
            # From another start, a map that is not one to one can lead to another point.
            if not solved or (probe.point is not None and not self._same(x, probe.point)):
                return _UNKNOWN
        log_density, noise = self._inspection.log_density(x, self._mapped), 0.0
        if self._mapped and np.isfinite(log_density):
            volume, noise = self._log_volume(x)
            if not np.isfinite(volume):
                return _UNKNOWN
            log_density -= volume
        if not np.isfinite(log_density):
            return Evaluated("outside")
        values = self._inspection.values(x)
        return Evaluated("inside", float(log_density), noise, {k: values[k] for k in wanted})

    def locate(self, draws: Values) -> np.ndarray:
        """The point of each draw over (draw, ...), or NaN where the basis does not tell it."""
        count = len(draws[self._basis[0]])
        points = np.full((count, self._start.size), np.nan)
        if not self._all_given and (
            self._start.size > _MOST_TO_SOLVE or not np.isfinite(self._log_volume(self._start)[0])
        ):
            return points
        for number in range(count):
            values = {name: draws[name][number] for name in self._basis}
            try:
                x = self._inspection.unconstrain(self._subset(values), self._start)
            except ValueError:
                continue
            x, solved = (x, True) if self._all_given else self._solve(x, self._flat(values))
            points[number] = x if solved else np.nan
        return points

    def _subset(self, values: Values) -> Values:
        return {name: values[name] for name in self._given}

    def _astray(self, x: np.ndarray, values: Values, names: Sequence[str]) -> bool:
        back = self._inspection.values(x)
        return not all(np.allclose(back[k], values[k], _ELSEWHERE, _ELSEWHERE) for k in names)

    def _culprit(self, values: Values) -> str | None:
        """A parameter that its declared support, or else the program, does not let be so."""
        for name in self._given:
            value, support = np.asarray(values[name]), self._inspection.variables[name].support
            if support != "real" and value.min(initial=0) < 0:
                return name
            if support == "unit" and value.max(initial=0) > 1:
                return name
        for name in self._given if self._all_given else ():
            try:
                x = self._inspection.unconstrain({name: values[name]}, self._start)
            except ValueError:
                return name
            if not np.isfinite(x).all() or self._astray(x, values, [name]):
                return name
        return None

    def _flat(self, values: Values) -> np.ndarray:
        return np.concatenate([np.ravel(values[name]) for name in self._basis]).astype(float)

    def _image(self, x: np.ndarray) -> np.ndarray:
        return self._flat(self._inspection.values(x))

    def _solve(self, x: np.ndarray, goal: np.ndarray) -> tuple[np.ndarray, bool]:
        """Gauss-Newton, which keeps a Jacobian for as long as it serves well."""
        scale = np.abs(goal) + 1e-3
        residual, inverse = (self._image(x) - goal) / scale, None
        for _ in range(_ITERATIONS):
            if not np.isfinite(size := np.linalg.norm(residual)) or size < _SOLVED / 100:
                break
            if fresh := inverse is None:
                if not np.isfinite(jacobian := self._jacobian(x) / scale[:, None]).all():
                    break
                inverse = np.linalg.pinv(jacobian, rcond=1e-13)
            assert inverse is not None
            for halving in range(_HALVINGS):
                tried = x - inverse @ residual / 2**halving
                if np.linalg.norm(after := (self._image(tried) - goal) / scale) < size:
                    x, residual = tried, after
                    break
            else:
                if fresh or size < _SOLVED:
                    break
            if np.linalg.norm(residual) > size / 10:
                inverse = None
        return x, bool(np.abs(residual).max() < _SOLVED)

    def _same(self, x: np.ndarray, other: np.ndarray) -> bool:
        return np.allclose(x, other, rtol=1e-4, atol=1e-4)

    def _jacobian(self, x: np.ndarray) -> np.ndarray:
        steps = np.eye(x.size) * _STEP
        return np.column_stack([self._image(x + h) - self._image(x - h) for h in steps]) / _STEP / 2

    def _log_volume(self, x: np.ndarray) -> tuple[float, float]:
        """log sqrt(det JᵀJ), or NaN where J loses rank; and what rounding may do to it."""
        jacobian = self._jacobian(x)
        lengths = np.linalg.norm(jacobian, axis=0)
        if len(jacobian) < x.size or not (np.isfinite(lengths) & (lengths > 0)).all():
            return np.nan, 0.0
        left, singular, right = np.linalg.svd(jacobian / lengths, full_matrices=False)
        if singular[0] > _WORST_CONDITION * singular[-1]:
            return np.nan, 0.0
        inverse = (left / singular) @ right / lengths
        rounding = np.abs(self._image(x))[:, None] * (jacobian != 0) * np.finfo(float).eps / _STEP
        noise = 4 * (np.abs(inverse) * rounding).sum() + 1e-6 + 1e-8 * x.size
        return float(np.log(singular).sum() + np.log(lengths).sum()), float(noise)
