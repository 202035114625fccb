"""A model's continuous variables as one vector that any real numbers may fill."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit

from pplbench.records.models import Variable

Arrays = Mapping[str, np.ndarray]
"""Each variable over (draw, ...)."""


class Coordinates:
    def __init__(self, variables: Mapping[str, Variable], example: Arrays) -> None:
        """Constants and derived variables keep the values of the `example`'s first draw."""
        self._example = {name: example[name][0] for name in variables}
        self._parts: list[tuple[str, str, np.ndarray]] = []
        for name, variable in variables.items():
            places = np.arange(variable.free.size).reshape(variable.shape)
            width = variable.shape[-1] if variable.support == "simplex" else places.size
            rows = zip(places.reshape(-1, width), variable.free.reshape(-1, width), strict=True)
            if not variable.derived:
                self._parts += [(name, variable.support, at[on]) for at, on in rows if on.any()]

    def points(self, draws: Arrays) -> np.ndarray:
        columns = []
        for name, support, places in self._parts:
            x = draws[name].reshape(len(draws[name]), -1)[:, places].astype(float)
            if support == "simplex":
                x = x[:, :-1] / x[:, -1:]
            columns.append(x if support == "real" else logit(x) if support == "unit" else np.log(x))
        return np.hstack(columns)

    def values(self, points: np.ndarray) -> tuple[Arrays, np.ndarray]:
        """And the log Jacobian at each point, less a constant."""
        flat = {
            k: np.tile(np.ravel(v).astype(float), (len(points), 1))
            for k, v in self._example.items()
        }
        jacobian, start = np.zeros(len(points)), 0
        for name, support, places in self._parts:
            stop = start + places.size - (support == "simplex")
            x = y = points[:, start:stop]
            if support == "positive":
                x, jacobian = np.exp(y), jacobian + y.sum(axis=1)
            elif support == "unit":
                x, jacobian = expit(y), jacobian + (log_expit(y) + log_expit(-y)).sum(axis=1)
            elif support == "simplex":
                logs = log_softmax(np.pad(y, [(0, 0), (0, 1)]), axis=1)
                x, jacobian = (
                    np.exp(logs) * flat[name][0, places].sum(),
                    jacobian + logs.sum(axis=1),
                )
            flat[name][:, places], start = x, stop
        return {k: x.reshape(-1, *np.shape(self._example[k])) for k, x in flat.items()}, jacobian
