"""Starting parameters: random, as in the paper, or a mixture fitted to the data."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..architecture import (
    LOG_STUDENT_PEAK,
    MAX_VARIANCE,
    MIN_BIN,
    MIN_SLOPE,
    MIN_VARIANCE,
    Architecture,
)
from .knots import starting_splines
from .rows import spread_out

_MAX_CELLS = 2 * 10**7  # Rows times components or variables; more rows are subsampled.
_KMEANS_STEPS, _EM_STEPS = 5, 15
_POOLED_ROWS = 10.0  # Each variance is shrunk to the pooled one, which counts as this many rows.
_ROOT_LEAK, _INNER_LEAK = 0.02, 0.2  # The weight left for products that mix two components.
_REACH = 3.3  # The inner knots of a spline span this many sds on each side of its mean.


class Mixture(NamedTuple):
    """Diagonal Gaussians: weights are (component,), the others (component, variable)."""

    weights: NDArray
    means: NDArray
    variances: NDArray


def at_random(architecture: Architecture, seed: int) -> dict[str, NDArray]:
    """Standard normal values, but uniform on (0, 1) for the splits of the splines' bins."""
    rng = np.random.default_rng([seed, 1])  # Not the stream that shuffles the trees.
    values = {name: rng.standard_normal(shape) for name, shape in architecture.shapes.items()}
    if architecture.leaf == "spline":
        bins = architecture.num_bins
        splits = values["leaf"].reshape(-1, 4 * bins - 1)[:, -bins:]
        splits[:] = rng.random(splits.shape)
    return values


def from_data(
    architecture: Architecture, data: NDArray, seed: int, normalising: bool = True
) -> dict[str, NDArray]:
    """Make the circuit nearly a Gaussian mixture of `data`, in which NaN marks a missing value.

    Unit k of every region of a replica stands for one component, so trees hold K·R components and
    a Poon-Domingos graph K. Training then gives weight to the products that mix components.
    Shared splines start by `normalising` each variable, or else as the identity.
    """
    graph, k = architecture.graph, architecture.num_units
    replica = graph.replicas
    values = {name: np.zeros(shape) for name, shape in architecture.shapes.items()}
    rng = np.random.default_rng([seed, 2])
    if "spline" in values:
        data = spread_out(np.asarray(data, float), rng)
        values["spline"], data = starting_splines(data, architecture.num_bins, normalising)
    if architecture.multivariate:
        # Trees that differ in their start alone still make an ensemble.
        each = [fit_mixture(data, k, rng, em_steps=1) for _ in range(replica.max() + 1)]
        mixture = Mixture(*map(np.concatenate, zip(*each, strict=True)))
    else:
        mixture = fit_mixture(data, (replica.max() + 1) * k, rng)
    region, variable = graph.slots.T
    component = replica[region, None] * k + np.arange(k)
    mean, variance = (field[component, variable[:, None]] for field in mixture[1:])

    values["leaf"] = leaves(architecture, mean, variance)
    if "einsum" in values:
        # Leaks add up over an image's many patches, and its samples would fall to pieces.
        leak = _INNER_LEAK / (graph.num_bottom if len(graph.mixed) else 1)
        values["einsum"][:] = _logits((1 - leak) * _diagonal_pairs(k) + leak / k**2)
    shares = mixture.weights.reshape(-1, k)[replica[graph.root_splits[:, 1]]]
    mass = shares.sum(1)
    if architecture.left_units == k:
        shares = (1 - _ROOT_LEAK) * (shares / mass[:, None]) @ _diagonal_pairs(
            k
        ) + _ROOT_LEAK / k**2
    values["root"] = _logits(shares)
    values["root_mixing"] = _logits(mass)
    return values


def _diagonal_pairs(k: int) -> NDArray:
    """(K, K·K): row o is 1 at the pair (o, o)."""
    return (np.arange(k * k) == (k + 1) * np.arange(k)[:, None]).astype(float)


def _logits(weights: NDArray) -> NDArray:
    logs = np.log(weights)
    return logs - logs.mean(-1, keepdims=True)


def fit_mixture(
    data: NDArray, components: int, rng: np.random.Generator, em_steps: int = _EM_STEPS
) -> Mixture:
    """k-means++, a few steps of k-means, and then EM with variances shrunk to the pooled one."""
    if not len(data):
        raise ValueError("There are no rows to start the circuit from.")
    limit = max(_MAX_CELLS // max(components, data.shape[1]), 5 * components)
    rows = np.asarray(data[rng.permutation(len(data))[:limit]], float)
    seen = (~np.isnan(rows)).astype(float)
    centre = np.nansum(rows, 0) / np.maximum(seen.sum(0), 1)
    x = np.nan_to_num(rows - centre)
    moments = np.hstack([seen, x, x * x])

    means = _spread_out(x, components, rng)
    weights, variances = np.full(components, 1 / components), np.ones_like(means)
    for step in range(_KMEANS_STEPS + em_steps):
        hard = step < _KMEANS_STEPS
        if hard:
            variances = np.ones_like(means)
        terms = [np.log(variances) + means**2 / variances, -2 * means / variances, 1 / variances]
        scores = moments @ (-0.5 * np.hstack(terms).T)
        if hard:
            shares = np.zeros_like(scores)
            shares[np.arange(len(x)), scores.argmax(1)] = 1
        else:
            scores += np.log(weights)
            scores -= scores.max(1, keepdims=True)
            shares = np.exp(np.maximum(scores, -50, out=scores), out=scores)
            shares /= shares.sum(1, keepdims=True)
        count, first, second = np.hsplit(shares.T @ moments, 3)
        means = np.where(count > 1e-3, first / np.maximum(count, 1e-3), means)
        scatter = np.maximum(second - 2 * means * first + count * means**2, 0)
        pooled = (scatter.sum(0) + 1 - seen.max(0)) / np.maximum(count.sum(0), 1)
        variances = (scatter + _POOLED_ROWS * pooled) / (count + _POOLED_ROWS) + MIN_VARIANCE
        weights = (shares.sum(0) + 1) / (len(x) + components)
    return Mixture(weights, means + centre, variances)


def _spread_out(x: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """k-means++: each new centre is a row drawn in proportion to its squared distance."""
    norms = (x * x).sum(1)
    distance = np.full(len(x), np.inf)
    chosen = [int(rng.integers(len(x)))]
    while len(chosen) < count:
        distance = np.minimum(distance, norms - 2 * x @ x[chosen[-1]] + norms[chosen[-1]])
        cumulative = np.cumsum(np.maximum(distance, 1e-12))
        chosen.append(int(np.searchsorted(cumulative, rng.random() * cumulative[-1])))
    return x[chosen]


def leaves(architecture: Architecture, mean: NDArray, variance: NDArray) -> NDArray:
    """The raw parameters of leaves that are, or resemble, these Gaussians."""
    if architecture.leaf == "affine" or architecture.multivariate:
        return np.stack([mean, 0.5 * np.log(variance)], -1)
    if architecture.leaf == "gaussian":
        share = np.clip((variance - MIN_VARIANCE) / (MAX_VARIANCE - MIN_VARIANCE), 1e-6, 0.99)
        return np.stack([mean, np.log(share / (1 - share))], -1)
    bins = architecture.num_bins
    identity = np.zeros((*mean.shape, 4 * bins - 1))
    identity[..., 2 * bins : 3 * bins - 1] = _inverse_softplus(np.array(1 - MIN_SLOPE))
    bell = _bell_spline(mean[..., None], np.sqrt(variance)[..., None], bins, architecture.bound)
    return np.concatenate([bell, *[identity] * (architecture.num_splines - 1)], -1)


def _bell_spline(mean: NDArray, sd: NDArray, bins: int, bound: float) -> NDArray:
    """Raw parameters of a spline that makes the Student-t base look like this Gaussian."""
    if bins == 1:
        return np.zeros((*mean.shape[:-1], 3))
    narrowest = 2 * bound * MIN_BIN * 1.1
    reach = min(_REACH, 0.75 * (bins - 2))
    spacing = np.clip(2 * reach * sd / max(bins - 2, 1), narrowest, 1.8 * bound / bins)
    offsets = spacing * (np.arange(bins - 1) - (bins - 2) / 2)
    room = bound - narrowest - offsets[..., -1:]
    knots = np.clip(mean, -room, room) + offsets

    # The map that turns one density into the other, tabulated while it stays inside the bound.
    z = np.sinh(np.linspace(-1, 1, 2001) * np.arcsinh(0.9 * bound))
    normal = np.linspace(-8, 8, 4001)
    student_cdf = 0.5 + (np.arctan(z / math.sqrt(3)) + math.sqrt(3) * z / (3 + z * z)) / math.pi
    e = np.interp(student_cdf, [0.5 * math.erfc(-v / math.sqrt(2)) for v in normal], normal)
    log_ratio = -0.5 * (e * e + math.log(2 * math.pi)) - LOG_STUDENT_PEAK + 2 * np.log1p(z * z / 3)
    standard = (knots - mean) / sd
    slopes = np.interp(standard, e, np.exp(log_ratio)) / sd
    # Beyond the table the density should be low, so the map is flat there.
    slopes = np.where(np.abs(standard) > e[-1], np.minimum(slopes, 1), slopes)

    def sizes(inner: NDArray) -> NDArray:
        shares = np.diff(inner, prepend=-bound, append=bound) / (2 * bound)
        return _logits(np.maximum(shares - MIN_BIN, 0.05 * MIN_BIN))

    return np.concatenate(
        [
            sizes(knots),
            sizes(np.interp(standard, e, z)),
            _inverse_softplus(np.maximum(slopes - MIN_SLOPE, MIN_SLOPE)),
            np.zeros((*mean.shape[:-1], bins)),
        ],
        -1,
    )


def _inverse_softplus(y: NDArray) -> NDArray:
    return y + np.log(-np.expm1(-y))
