"""The baselines that any density estimator should beat."""

from functools import cache, lru_cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import multivariate_normal
from torch import Tensor

from ..circuit import FlowCircuit
from ..training.em import Em, train
from ..training.rows import held_out, spread_out, usual_units
from ..training.search import climb
from ..transforms import Standardize

_RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1)
_TRIAL_STEPS, _FINAL_STEPS = 15, 100
_FEWEST_ROWS, _MOST_ROWS, _MOST_VARIABLES = 10, 50_000, 2000
_MOST_COMPONENTS, _MOST_WORK = 256, 1e10  # Work is components times rows times variables squared.


def gaussian_log_densities(rows: NDArray, test: NDArray) -> NDArray | None:
    """Under the maximum-likelihood Gaussian; None with missing values or a singular covariance."""
    if np.isnan(rows).any() or np.isnan(test).any() or len(rows) <= rows.shape[1]:
        return None
    mean, sd = rows.mean(0, dtype=float), rows.std(0, dtype=float)
    try:
        gaussian = multivariate_normal(cov=np.cov((rows - mean) / sd, rowvar=False, bias=True))
    except (np.linalg.LinAlgError, ValueError):
        return None
    return gaussian.logpdf((test - mean) / sd) - np.log(sd).sum()


def tuned_mixture(rows: NDArray, validation: NDArray) -> FlowCircuit | None:
    """A full-covariance mixture whose components and ridge do best on held-out rows."""
    if len(rows) < _FEWEST_ROWS or rows.shape[1] > _MOST_VARIABLES:
        return None
    rng = np.random.default_rng(0)
    rows, validation = (x[rng.permutation(len(x))[:_MOST_ROWS]] for x in (rows, validation))
    both = np.vstack([rows, validation], dtype=float)
    return _tuned_mixture(both.tobytes(), rows.shape[1], len(rows))


@lru_cache(maxsize=2)  # All fits to one data set share it.
def _tuned_mixture(data: bytes, size: int, count: int) -> FlowCircuit:
    rng = np.random.default_rng(1)
    table = np.frombuffer(data).reshape(-1, size)
    own_split = len(table) - count >= _FEWEST_ROWS
    table = table if own_split else table[:count]
    held = np.arange(len(table)) >= count if own_split else held_out(table, 0.15, count, rng)
    table = spread_out(table, rng)
    standardize = Standardize(*usual_units(table[~held]))
    table = standardize(torch.from_numpy(table))[0]
    rows, validation = table[~held], table[held]
    most = max(min(_MOST_COMPONENTS, len(rows), int(_MOST_WORK / len(rows) / size**2)), 1)

    def fit(components: int, ridge: float, steps: int) -> tuple[float, Em]:
        circuit = _mixture(size, components).start_from(rows)
        parameters = dict(circuit.named_parameters())
        em = Em(circuit.architecture, parameters, rows, covariances=lambda _: partial(_plus, ridge))
        kept, history = train(em, validation, steps, 1 if components == 1 else 4)
        em.resume(kept, table)
        return max(history.validation), em

    def scaled(components: int, factor: float) -> int:
        return min(max(round(components * factor), 1), most)

    score = cache(lambda components, ridge: fit(components, ridge, _TRIAL_STEPS)[0])
    components = scaled(1, min(len(rows) / (50 * size), 32))
    ridge = max(_RIDGES[1::2], key=partial(score, components))
    components = climb(components, lambda k: score(k, ridge), scaled)
    em = fit(components, max(_RIDGES, key=partial(score, components)), _FINAL_STEPS)[1]
    for _ in range(0 if own_split else 3):  # The circuits train on these rows too.
        em.step()
    mixture = _mixture(size, components)
    mixture.assign(em.parameters)
    return mixture.transformed(standardize).requires_grad_(False)


def _mixture(size: int, components: int) -> FlowCircuit:
    leaf = "multivariate_gaussian"
    return FlowCircuit(size, leaf=leaf, num_units=components, num_replicas=1).double()


def _plus(ridge: float, scatter: Tensor, count: Tensor) -> Tensor:
    return scatter / count[:, None, None] + ridge * torch.eye(scatter.shape[1])
