"""The map between the log variances `h` and the standard normal shocks `z` that programs sample."""

import numpy as np

from pplbench.worker import Data, Values


def variables(draws: Values, data: Data) -> Values:
    phi, path = draws["phi"], draws["sigma"] * draws["z"].T
    path[0] /= np.sqrt(1 - phi**2)
    for day in range(1, data["n"]):
        path[day] += phi * path[day - 1]
    return {"h": (draws["mu"] + path).T}


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    phi, sigma, path = values["phi"], values["sigma"], values["h"] - values["mu"]
    first = np.sqrt(1 - phi**2)
    z = np.append(first * path[0], path[1:] - phi * path[:-1]) / sigma
    return {**values, "z": z}, np.log(first) - data["n"] * np.log(sigma)
