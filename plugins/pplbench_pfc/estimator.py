"""A density from `fit(X)` alone, with scikit-learn's conventions but no need of it."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import issparse

from .architecture import MULTIVARIATE
from .circuit import FlowCircuit
from .training.rows import held_out, spread_out, usual_units
from .training.search import Search
from .transforms import Standardize

_VALIDATION_SHARE, _MOST_VALIDATION_ROWS = 0.15, 10_000
_FARTHEST = 1e10


class FlowCircuitDensity:
    """A flow circuit with multivariate leaves, for an array or a DataFrame. NaN is a missing value.

    `fit` chooses each setting that is None on held-out rows. Afterwards, `circuit_` is a float64
    `FlowCircuit` in the data's units, which has all the other queries.
    """

    def __init__(
        self,
        *,
        leaf: str = "multivariate_spline",
        structure: str | None = None,
        num_units: int | None = None,
        num_replicas: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.leaf = leaf
        self.structure = structure
        self.num_units = num_units
        self.num_replicas = num_replicas
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "FlowCircuitDensity":
        """`y` is ignored."""
        self._check_settings()
        rows, names = _table(X)
        _require_variation(rows, names)
        rows, rng = rows[~np.isnan(rows).all(1)], _generator(self.random_state)
        rows = rng.permutation(rows)
        held = held_out(rows, _VALIDATION_SHARE, _MOST_VALIDATION_ROWS, rng)
        rows = spread_out(rows, rng)
        centre, scale = usual_units(rows)
        rows = (rows - centre) / scale
        _refuse_fill_values(rows, centre, scale, names)
        units, replicas = (count and int(count) for count in (self.num_units, self.num_replicas))
        seed = int(rng.integers(2**63))
        search = Search(rows[~held], rows[held], self.leaf, self.structure, units, replicas, seed)
        design, parameters, score = search.run()

        options: dict[str, Any] = {"num_units": design.num_units, "num_bins": design.num_bins}
        circuit = FlowCircuit(
            len(scale), leaf=self.leaf, structure=design.graph, **options
        ).double()
        circuit.assign(parameters)
        circuit.transforms.append(Standardize(centre, scale))
        self.circuit_ = circuit
        self.validation_score_ = score - float(np.mean(~np.isnan(rows[held]) @ np.log(scale)))
        self.n_features_in_ = len(scale)
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, object)
        self._draws = torch.Generator().manual_seed(int(rng.integers(2**63))).get_state().numpy()
        return self

    @torch.no_grad()
    def score_samples(self, X: Any) -> NDArray:
        """The log density of each row's observed values."""
        circuit, (rows, names) = self._fitted(), _table(X)
        fitted = getattr(self, "feature_names_in_", None)
        if names is not None and fitted is not None and names != list(fitted):
            raise ValueError(_other_names(names, list(fitted)))
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Put NaN in any that is missing."
            )
        return circuit(rows).numpy()

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`, as for `GaussianMixture`. `y` is ignored."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray:
        """(n_samples, features) exact draws. Without `random_state`, each call gives new ones."""
        circuit, generator = self._fitted(), torch.Generator()
        if random_state is not None:
            generator.manual_seed(int(_generator(random_state).integers(2**63)))
            return circuit.sample(n_samples, generator=generator).numpy()
        draws = circuit.sample(n_samples, generator=generator.set_state(torch.tensor(self._draws)))
        self._draws = generator.get_state().numpy()
        return draws.numpy()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> "FlowCircuitDensity":
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"Invalid parameter {min(unknown)!r}; use {list(self.get_params())}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = FlowCircuitDensity().get_params()
        given = (f"{k}={v!r}" for k, v in self.get_params().items() if v != defaults.get(k))
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags  # Only scikit-learn calls this.

        return Tags("density_estimator", TargetTags(False), input_tags=InputTags(allow_nan=True))

    def _fitted(self) -> FlowCircuit:
        if not hasattr(self, "circuit_"):
            raise _not_fitted_error()(f"This {type(self).__name__} is not fitted yet. Call fit(X).")
        return self.circuit_

    def _check_settings(self) -> None:
        for name, allowed in {
            "leaf": MULTIVARIATE,
            "structure": (None, "learned", "trees"),
        }.items():
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name} is {value!r}; choose one of {allowed}.")
        for name in ("num_units", "num_replicas"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | np.integer) and value > 0):
                raise ValueError(f"{name} is {value!r}; give a whole number of 1 or more, or None.")


def _generator(random_state: Any) -> np.random.Generator:
    legacy = isinstance(random_state, np.random.RandomState)
    return np.random.default_rng(random_state.randint(2**31) if legacy else random_state)


def _not_fitted_error() -> type[Exception]:
    try:
        from sklearn.exceptions import NotFittedError
    except ImportError:
        return ValueError
    return NotFittedError


# scikit-learn's checks look for some of the phrases in these messages.
def _table(X: Any) -> tuple[NDArray, list[str] | None]:
    """Float64 rows, and the columns' names if all are text."""
    if issparse(X):
        raise TypeError("X is sparse, but dense data are required. Pass X.toarray().")
    names = list(getattr(X, "columns", [None]))
    if isinstance(X, pd.DataFrame):
        X = np.array([_numbers(name, column) for name, column in X.items()]).T
    if np.iscomplexobj(array := np.asarray(X)):
        raise ValueError("Complex data not supported. Give each part a column of its own.")
    rows = np.ma.filled(X.astype(float), np.nan) if np.ma.isMA(X) else array.astype(float)
    if rows.ndim != 2:
        raise ValueError(
            f"X has shape {rows.shape}, not (rows, features). Reshape your data with "
            "reshape(-1, 1) if it is one feature, or reshape(1, -1) if it is one row."
        )
    if not rows.size:
        kind = "feature" if len(rows) else "sample"
        raise ValueError(
            f"X has 0 {kind}(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    if np.isinf(rows).any():
        row, column = np.argwhere(np.isinf(rows))[0]
        raise ValueError(f"X[{row}, {column}] is inf. Mark a missing value with NaN.")
    return rows, names if all(isinstance(name, str) for name in names) else None


def _numbers(name: Any, column: pd.Series) -> NDArray:
    try:
        if column.dtype.kind not in "cmM":
            return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"Column {name!r} holds {column.dtype}, not numbers. Convert it or drop it.")


def _require_variation(rows: NDArray, names: list[str] | None) -> None:
    if len(rows) == 1:
        raise ValueError("X has 1 sample, and a density needs at least 2.")
    varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    if still := [names[index] if names else int(index) for index in np.flatnonzero(~varies)]:
        raise ValueError(f"Columns {still} do not vary, so they have no density. Drop them.")


def _refuse_fill_values(
    standard: NDArray, centre: NDArray, scale: NDArray, names: list[str] | None
) -> None:
    for row, column in np.argwhere(np.abs(standard) > _FARTHEST)[:1].tolist():
        raise ValueError(
            f"Column {names[column] if names else column!r} holds "
            f"{standard[row, column] * scale[column] + centre[column]:.3g}, over {_FARTHEST:.0e} "
            "times its usual spread. If that marks a missing value, make it NaN; if not, take logs."
        )


def _other_names(names: list[str], fitted: list[str]) -> str:
    differences = {
        "unseen at fit time": set(names) - set(fitted),
        "seen at fit time, yet now missing": set(fitted) - set(names),
    }
    details = "".join(
        f"Feature names {kind}:\n" + "".join(f"- {name}\n" for name in sorted(found))
        for kind, found in differences.items()
        if found
    )
    return (
        "The feature names should match those that were passed during fit.\n"
        + (details or "Feature names must be in the same order as they were in fit.\n")
        + "Select them with X.reindex(columns=density.feature_names_in_)."
    )
