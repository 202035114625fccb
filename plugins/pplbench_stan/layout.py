"""Between Stan's flat rows of numbers and arrays by name.

A tuple's slots are variables of their own, `name.1`, after the axes of any array that holds the
tuple. A complex variable has a last axis for its two parts.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from pplbench.worker import Values

_SLOT = re.compile(r":(\d+)")
_INDEX = re.compile(r"\.(\w+)")
_PARTS = {"real": "1", "imag": "2"}


class Layout:
    def __init__(self, names: Sequence[str]) -> None:
        """From Stan's name for each column, such as `a.3:1.2` for `a[3].1[2]`."""
        found: dict[str, list[list[int]]] = {}
        for column, name in enumerate(names):
            index = [int(_PARTS.get(part, part)) - 1 for part in _INDEX.findall(name)]
            found.setdefault(variable_of(name), []).append([*index, column])
        self.size = len(names)
        self.columns = {name: _arranged(np.array(rows)) for name, rows in found.items()}
        """The column of each element, by variable. Stan names none for an empty variable."""

    def split(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: rows[..., columns] for name, columns in self.columns.items()}

    def fill(self, rows: np.ndarray, values: Values) -> None:
        for name in self.columns.keys() & values.keys():
            rows[..., self.columns[name]] = values[name]


def variable_of(column: str) -> str:
    return ".".join([re.split("[.:]", column, maxsplit=1)[0], *_SLOT.findall(column)])


def with_empty(
    draws: Mapping[str, np.ndarray], shapes: Mapping[str, tuple[int, ...]], count: int
) -> dict[str, np.ndarray]:
    """Adds the wanted variables that have no elements, and so no columns."""
    empty = {name: np.empty((count, *shape)) for name, shape in shapes.items() if 0 in shape}
    return {**empty, **draws}


def _arranged(rows: np.ndarray) -> np.ndarray:
    indexes, columns = rows[:, :-1], rows[:, -1]
    if not indexes.size:
        return columns.reshape(())
    arranged = np.empty(indexes.max(axis=0) + 1, dtype=np.intp)
    arranged[tuple(indexes.T)] = columns
    return arranged
