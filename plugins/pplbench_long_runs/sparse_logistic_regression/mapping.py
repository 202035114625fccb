"""The map between the model's variables and the `tau`, `lambda` and `z` that programs sample."""

import numpy as np

from pplbench.worker import Data, Values


def variables(draws: Values, data: Data) -> Values:
    return {
        "beta": draws["tau"][:, None] * draws["lambda"] * draws["z"],
        "log_tau": np.log(draws["tau"]),
        "log_lambda": np.log(draws["lambda"]),
    }


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    tau, local = np.exp(values["log_tau"]), np.exp(values["log_lambda"])
    sampled = {"tau": tau, "lambda": local, "z": values["beta"] / (tau * local)}
    # Each lambda's stretch cancels its own z's.
    return {**values, **sampled}, (1 - data["k"]) * values["log_tau"]
