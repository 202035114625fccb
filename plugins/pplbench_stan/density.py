"""A program's log density for the same-model check, from the backend that ran it."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pplbench.worker import Data, Settings, Values
from pplbench_stan.model import Rejected
from pplbench_stan.target import load


def density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    # Only the entry's own backend is sure to be installed.
    if settings.backend == "stanli":
        return _of_target(program, data, settings)
    if settings.backend == "pystan":
        from pplbench_stan.pystan import log_density
    else:
        from pplbench_stan.cmdstan import log_density
    inside_support = log_density(program, data, settings)

    def at(point: Values) -> float:
        try:
            return inside_support(point)
        except (RuntimeError, ValueError) as error:
            if re.search("but (must|should) be", str(error)):  # Stan's words for a constraint.
                return -math.inf
            raise

    return at


def _of_target(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    model, _ = load(program, data, settings)

    def at(point: Values) -> float:
        parameters = {name: point[name] for name in model.parameters.columns}
        try:
            x = model.unconstrain(parameters, np.zeros(model.dim))
        except Rejected:
            return -math.inf
        return model.log_density(x, jacobian=False)

    return at
