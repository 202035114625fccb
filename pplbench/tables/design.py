"""A regression table as a matrix of features and a target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from pplbench.errors import InputError
from pplbench.models.memory import require_room
from pplbench.tables.coding import Indicators, code_categories, code_target
from pplbench.tables.reader import NotANumber, Table, errors_about, read_table
from pplbench.tables.spelling import tidy
from pplbench.tables.wording import listing, quote, setting

# The matrix, its shuffled rows and their standardised copy.
_COPIES = 3


@dataclass(frozen=True)
class Design:
    """Features `x` (item, feature) and a target `y` (item,), as they stand in the table."""

    x: np.ndarray
    y: np.ndarray
    features: Sequence[str] | Sequence[int] | np.ndarray
    notes: tuple[str, ...] = ()
    standardize: bool = False
    """Whether `split` standardises: by the training rows, so that the test rows leak nothing."""

    def split(self, train_frac: float, seed: int | None) -> tuple[xr.Dataset, xr.Dataset]:
        """Training and test data, with X, Y and the coordinate `feature`.

        The first floor(train_frac * n) rows train, after a shuffle unless `seed` is None.
        """
        x, y, n = self.x, self.y, len(self.y)
        cut = int(train_frac * n)
        if cut < 1:
            raise InputError(
                f"model.args.train_frac is {train_frac}, which leaves none of the {n:,} rows "
                "for training. Raise it."
            )
        if seed is not None:
            order = np.random.default_rng(seed).permutation(n)
            x, y = x[order], y[order]
        if self.standardize:
            x = _standardized(x, x[:cut])
        coords = {"feature": np.asarray(self.features)}
        rows = xr.Dataset({"X": (("item", "feature"), x), "Y": ("item", y)}, coords)
        return rows.isel(item=slice(cut)), rows.isel(item=slice(cut, None))


def _standardized(x: np.ndarray, train: np.ndarray) -> np.ndarray:
    low, high = train.min(axis=0), train.max(axis=0)
    # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
    x = np.ldexp(x, -np.frexp(np.maximum(high, -low))[1] * (low < high))
    train = x[: len(train)]
    # A constant's sd is rounding error, so it is only centred.
    centre = np.where(low < high, train.mean(axis=0), low)
    scale = np.where(low < high, train.std(axis=0), 1)
    x -= centre
    x /= scale
    return x


def read_design(source: Mapping[str, Any], binary: bool) -> Design:
    """Read the table that `source` describes, as in `design_schema`.

    A `binary` target comes out as the integers 0 and 1, and any other as floats.
    """
    table = read_table(source["path"], source, [source["target"], *source.get("features", [...])])
    target = table.find(source["target"], "target")
    features = _feature_columns(table, target, source.get("features"))
    declared = {table.find(name, "categorical") for name in source.get("categorical", [])}

    blocks = {name: _read_feature(table, name, table.find(name) in declared) for name in features}
    if binary:
        y, notes = code_target(table, target, source.get("positive"))
    elif "positive" in source:
        raise InputError(
            'model.data has "positive", but this model\'s target is a number. Remove it.'
        )
    else:
        y, notes = table.numbers(target, "target"), []
    for name, block in blocks.items():
        if isinstance(block, Indicators):
            notes.append(block.note)
        elif "features" not in source and _counts_rows(block):
            notes.append(
                f"The feature {quote(name)} counts the rows. If it is an id, list the other "
                'columns under "features".'
            )
    with errors_about(table.path):
        x, names = _assemble(blocks, len(table))
    notes += _about_constants(x, names)
    return Design(x, y, names, (*table.notes, *notes), bool(source.get("standardize")))


def _feature_columns(table: Table, target: str, listed: Sequence[str] | None) -> list[str]:
    if listed is None:
        return [name for name in table.columns if name != target]
    found = Counter([target, *(table.find(name, "features") for name in listed)])
    name, times = found.most_common(1)[0]
    if times > 1:
        fault = f"the target, {quote(name)}" if name == target else f"{quote(name)} twice"
        raise InputError(f'{table.path}: "features" lists {fault}. Remove it.')
    return [tidy(name) for name in listed]


def _read_feature(table: Table, name: str, declared: bool) -> np.ndarray | Indicators:
    if declared or not table.is_numeric(name):
        return code_categories(table, name, declared)
    try:
        return table.numbers(name)
    except NotANumber as error:
        raise InputError(
            f"{error} If the column holds categories, set {setting('categorical', [name])}."
        ) from None


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) > 5 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _about_constants(x: np.ndarray, names: Sequence[str]) -> list[str]:
    constant, notes = (x == x[0]).all(axis=0) & (len(x) > 1), []
    for kind, chosen in (("zero", x[0] == 0), ("the same", x[0] != 0)):
        if found := [quote(names[index]) for index in np.flatnonzero(constant & chosen).tolist()]:
            notes.append(
                f"The feature{'s' * (len(found) > 1)} {listing(found)} "
                f"{'are' if len(found) > 1 else 'is'} {kind} in every row, so the data cannot tell "
                f"{'their' if len(found) > 1 else 'its'} effect. Check the table."
            )
    return notes


def _assemble(
    blocks: Mapping[str, np.ndarray | Indicators], rows: int
) -> tuple[np.ndarray, tuple[str, ...]]:
    names: list[str] = []
    for name, block in blocks.items():
        names += block.names if isinstance(block, Indicators) else [name]
    if not names:
        raise InputError("it has no feature beside the target. Add a column that varies.")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"two features would be called {quote(name)}. Rename one column.")
    require_room(
        _COPIES * 8 * rows * len(names),
        f"a matrix of {rows:,} rows by {len(names):,} features",
        'List fewer columns under "features" and "categorical".',
    )
    parts = [
        block.matrix() if isinstance(block, Indicators) else block[:, None]
        for block in blocks.values()
    ]
    return np.hstack(parts, dtype=float), tuple(names)
