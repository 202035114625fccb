"""The moments of a long run's draws, and what they are worth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from arviz_stats.base import array_stats


def summarise(draws: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """From each variable's draws over (chain, draw, ...), as JSON."""
    tables = {name: _by_scalar(array) for name, array in draws.items()}
    *_, of_values, of_squares, rhat = np.hstack([t.reshape(len(t), -1) for t in tables.values()])
    return {
        # One figure must serve all moments. Rounded down, it overstates none.
        "ess": int(min(of_values.min(), of_squares.min())),
        "least_ess_of_values": int(of_values.min()),
        "least_ess_of_squares": int(of_squares.min()),
        "largest_rhat": round(float(rhat.max()), 5),
        **{
            moment: {name: table[row].round(7).tolist() for name, table in tables.items()}
            for row, moment in enumerate(("mean", "sd", "kurtosis"))
        },
    }


def _by_scalar(array: np.ndarray) -> np.ndarray:
    """Over (figure, ...). A scalar at a time takes little memory."""
    scalars = np.moveaxis(array.reshape(*array.shape[:2], -1), -1, 0)
    return np.transpose([_figures(x) for x in scalars]).reshape(-1, *array.shape[2:])


def _figures(x: np.ndarray) -> list[float]:
    squares = np.square(x - x.mean())
    variance = squares.mean()
    kurtosis = np.square(squares).mean() / variance**2
    sizes = [array_stats.ess(each, method="mean") for each in (x, squares)]
    rhat = max(array_stats.rhat(each, method="split") for each in (x, squares))
    return [x.mean(), np.sqrt(variance), kurtosis, *sizes, rhat]
