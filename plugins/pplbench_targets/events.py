"""Events of known probability. Draws are only compared with thresholds, which is cheap."""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtri

from pplbench import Event
from pplbench_targets.marginals import Quantiles, normal, tabulated


def tails(what: str, values: np.ndarray, quantiles: Quantiles) -> Iterator[Event]:
    """Three tails on each side, and the central tenth, of each element."""
    for level in (0.01, 0.05, 0.25):
        yield Event(f"{what} below its {level:.0%} quantile", values < quantiles[level], level)
    for level, rest in ((0.75, 0.25), (0.95, 0.05), (0.99, 0.01)):
        yield Event(f"{what} above its {level:.0%} quantile", values > quantiles[level], rest)
    central = (values > quantiles[0.45]) & (values < quantiles[0.55])
    yield Event(f"{what} between its 45% and 55% quantiles", central, 0.1)


def normal_tails(what: str, z: np.ndarray) -> Iterator[Event]:
    return tails(what, z, normal().quantiles)


def same_signs(what: str, values: np.ndarray) -> Iterator[Event]:
    """For elements that are independent, and of which all but one have a median of 0."""
    if values.shape[-1] > 1:
        positive = values > 0
        agree = positive[..., 1:] == positive[..., :-1]
        yield Event(f"the same sign in neighbours of {what}", agree, 0.5)


def spherical(what: str, z: np.ndarray) -> Iterator[Event]:
    """What shows that standard normals, along the last axis, are independent too."""
    if (dim := z.shape[-1]) > 1:
        chi_squared = tabulated(lambda level: chdtri(dim, 1 - level))
        yield from tails(f"the squared radius of {what}", squared_radius(z), chi_squared)
    yield from same_signs(what, z)


def squared_radius(values: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", values, values)
