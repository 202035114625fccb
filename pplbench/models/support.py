"""Whether values lie where their variable says that they do."""

from collections.abc import Callable

import numpy as np

from pplbench.models.base import Support

_ROUNDING = 1e-3  # Of a sum of values that were kept in float32, or as text.
_TESTS: dict[Support, Callable[[np.ndarray], np.ndarray]] = {
    "real": np.isfinite,
    "positive": lambda x: x >= 0,  # A small value can round to 0.
    "unit": lambda x: (x >= 0) & (x <= 1),
    "simplex": lambda x: (x >= -_ROUNDING) & (abs(x.sum(axis=-1, keepdims=True) - 1) < _ROUNDING),
    "binary": lambda x: (x == 0) | (x == 1),
    "count": lambda x: (x >= 0) & (x % 1 == 0),
    "categorical": lambda x: (x >= 0) & (x % 1 == 0),
}


def in_support(values: np.ndarray, support: Support) -> bool:
    return bool(np.all(_TESTS[support](values)))
