"""The map between the model's `log_tau` and the `tau` that programs sample."""

import numpy as np

from pplbench.worker import Data, Values


def variables(draws: Values, data: Data) -> Values:
    return {"log_tau": np.log(draws["tau"])}


def parameters(values: Values, data: Data) -> tuple[Values, float]:
    return {**values, "tau": np.exp(values["log_tau"])}, values["log_tau"]
