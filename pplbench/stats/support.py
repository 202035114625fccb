"""Whether values lie where their variable says that they do."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from pplbench.records.models import Support, Variable

_ROUNDING = 1e-3  # Of a sum of values that were kept in float32, or as text.
_TESTS: dict[Support, Callable[[np.ndarray], np.ndarray]] = {
    "real": np.isfinite,
    "positive": lambda x: x >= 0,  # A small value can round to 0.
    "unit": lambda x: (x >= 0) & (x <= 1),
    "simplex": lambda x: (x >= 0) & np.isclose(_total(x), 1),
    "binary": lambda x: (x == 0) | (x == 1),
    "count": lambda x: (x >= 0) & (x % 1 == 0),
    "categorical": lambda x: (x >= 0) & (x % 1 == 0),
}


def in_support(values: np.ndarray, support: Support, *, rounded: bool = False) -> bool:
    """`rounded` values, as a PPL returns them, may miss the simplex by a little."""
    if rounded and support == "simplex":
        return bool(np.all((values >= -_ROUNDING) & (abs(_total(values) - 1) < _ROUNDING)))
    return bool(np.all(_TESTS[support](values)))


def all_finite(draws: xr.Dataset, variables: Mapping[str, Variable]) -> bool:
    """A derived quantity may be infinite by design, and an element that is never set is NaN."""
    for name, array in draws.items():
        if variables.get(str(name), Variable()).derived:
            undefined = np.isnan(array.transpose("chain", "draw", ...).to_numpy())
            if (undefined.any(axis=(0, 1)) & ~undefined.all(axis=(0, 1))).any():
                return False
        elif not np.isfinite(array.to_numpy()).all():
            return False
    return True


def rounding_of(size: np.ndarray, dtype: Any = float) -> np.ndarray:
    """How much a constant of this size may wander, such as the sum of a simplex."""
    return 64 * np.finfo(np.result_type(dtype, np.float32)).eps * np.maximum(1, np.abs(size))


def _total(values: np.ndarray) -> np.ndarray:
    return values.sum(axis=-1, keepdims=True)
