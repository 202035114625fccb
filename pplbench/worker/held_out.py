"""Can a program score held-out data with the parameters that it learnt from its training data?"""

from collections.abc import Callable, Sequence

import numpy as np

from pplbench.worker.api import Data, Values
from pplbench.worker.inspection import BadProgram, Inspection
from pplbench.worker.likelihoods import at_points, recorded
from pplbench.worker.probes import parameters_at

_MOST_NUDGES = 1000
_NUDGED_AT_ONCE = 50
_IN_THE_DATA = "Compute what depends on all rows, such as a mean or a lag, in the data files."

Rows = tuple[int, int]
"""How many the training data have, and how many the test data."""


def why_unscorable(
    inspect: Callable[[Data], Inspection],
    trained: Inspection,
    train: Data,
    test: Data,
    names: Sequence[str],
    centre: np.ndarray | None,
) -> str | None:
    """Raises `BadProgram` if the test data do not suit the program at all."""
    try:
        tested = inspect(test)
    except BadProgram as error:
        raise BadProgram(f"With the data of model.data.test_path: {error}") from None
    for name, declared in trained.variables.items():
        shape = getattr(tested.variables.get(name), "shape", None)
        if declared.sampled and shape != declared.shape:
            return (
                f"Its parameter {name} has shape {declared.shape} with the training data and "
                f"{shape} with the test data, so its draws say nothing of the test rows."
            )
    if centre is None or recorded(trained):
        return "It cannot be evaluated on other data: it has discrete parameters, or no density."
    if extra := [
        k for k, v in tested.variables.items() if v.sampled and k not in trained.variables
    ]:
        return f"It has the parameter {extra[0]} only with the test data."
    x = centre + np.random.default_rng(2).normal(0, 0.3, centre.size)
    while not np.isfinite(trained.log_density(x)):
        x = (x + centre) / 2
    point = parameters_at(trained, x)
    on_train, on_test = (_at(each, point, names) for each in (trained, tested))
    if latent := _tied_to_rows(trained, x, on_train, on_test):
        return f"Each element of its parameter {latent} belongs to one training row."
    for name in names:
        if why := _transplant(inspect, point, train, test, name, on_train[name], on_test[name]):
            return why
    return None


def _at(inspection: Inspection, point: Values, names: Sequence[str]) -> Values:
    return {k: np.atleast_1d(v[0]) for k, v in at_points(inspection, [point], names).items()}


def _row_axis(train: np.ndarray, test: np.ndarray) -> int:
    sizes = zip(train.shape, test.shape, strict=False)
    return next((axis for axis, (n, m) in enumerate(sizes) if n != m), 0)


def _tied_to_rows(
    inspection: Inspection, x: np.ndarray, on_train: Values, on_test: Values
) -> str | None:
    """A parameter whose elements each sway one row. A few groups of one row are no such thing.

    Elements that move together, as when they sum to zero, are known by their number.
    """
    lengths = {v.shape[_row_axis(v, on_test[k])] for k, v in on_train.items()}
    chosen = np.random.default_rng(3).permutation(x.size)[:_MOST_NUDGES]
    point, swayed = parameters_at(inspection, x), []
    for start in range(0, chosen.size, _NUDGED_AT_ONCE):
        nudged = [
            parameters_at(inspection, x + 0.1 * (np.arange(x.size) == coordinate))
            for coordinate in chosen[start : start + _NUDGED_AT_ONCE]
        ]
        after = at_points(inspection, [point, *nudged], list(on_train))
        for number, other in enumerate(nudged, 1):
            moved = [name for name in point if not np.array_equal(point[name], other[name])]
            rows = 0
            for name, array in after.items():
                changed = ~np.isclose(array[number], array[0], 1e-12, 1e-14, equal_nan=True)
                axis = _row_axis(on_train[name], on_test[name])
                rows = max(rows, len(set(np.nonzero(np.atleast_1d(changed))[axis])))
            swayed += [(name, rows) for name in moved if rows]
    for name in point:
        counts = [rows for moved, rows in swayed if moved == name]
        if len(counts) > 1 and (max(counts) == 1 or lengths & set(np.shape(point[name]))):
            return name
    return None


def _transplant(
    inspect: Callable[[Data], Inspection],
    point: Values,
    train: Data,
    test: Data,
    name: str,
    on_train: np.ndarray,
    on_test: np.ndarray,
) -> str | None:
    """Put test rows in other places among the training rows. No row's likelihood may change."""
    axis = _row_axis(on_train, on_test)
    if on_train.ndim != on_test.ndim:
        return f"{name} has other axes with the test data."
    rows = on_train.shape[axis], on_test.shape[axis]
    rng = np.random.default_rng(4)
    count = min(rows[1], (rows[0] + 1) // 2)
    places = rng.permutation(rows[0])[:count]
    sources = (places + 1) % rows[0] if rows[0] == rows[1] else rng.permutation(rows[1])[:count]

    def mixed(ours: np.ndarray, theirs: np.ndarray, along: int) -> np.ndarray:
        result = ours.astype(np.result_type(ours, theirs))
        np.moveaxis(result, along, 0)[places] = np.moveaxis(theirs, along, 0)[sources]
        return result

    data = dict(train)
    for key in train.keys() & test.keys():
        pair = train[key], test[key]
        if labels := all(_is_text(each) for each in pair):
            pair = np.array(pair[0]), np.array(pair[1])
        if (along := _axis_of(rows, *pair)) is not None:
            data[key] = mixed(*pair, along).tolist() if labels else mixed(*pair, along)
    if all(data[key] is train[key] for key in train) or _axis_of(rows, on_train, on_test) is None:
        return f"No array of the data has one row for each of {name}'s, so they cannot be tested."
    try:
        found = _at(inspect(data), point, [name])[name]
    except Exception as error:
        return f"It fails when training and test rows are mixed ({error}). {_IN_THE_DATA}"
    expected = mixed(on_train, on_test, axis)
    if found.shape != expected.shape or not np.allclose(found, expected, 1e-9, 1e-9):
        return f"A row's log likelihood in {name} changes when other rows do. {_IN_THE_DATA}"
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _axis_of(rows: Rows, train: object, test: object) -> int | None:
    """The axis along which an array has these rows, if it is otherwise alike in both."""
    if isinstance(train, np.ndarray) and isinstance(test, np.ndarray):
        for axis, size in enumerate(train.shape):
            if size == rows[0] and test.shape == (
                *train.shape[:axis],
                rows[1],
                *train.shape[axis + 1 :],
            ):
                return axis
    return None
