"""Which of a model's scalars the rows of a summary mean: `theta[1]` may be the first or second."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pplbench.errors import InputError
from pplbench.records.models import Variable
from pplbench.tables.wording import listing

# ArviZ writes a date with its time, down to nanoseconds, and pandas makes 1.0 of 1.
_PADDING = re.compile(r"([T ]00:00:00)?(\.0+)?$")
_TIME = re.compile(r"(?<=\d{4}-\d\d-\d\d)T")
_ORDER = "Give it the model's coordinates, and keep the rows in the order that it wrote them."


class Unplaced(Exception):
    """A row that means no scalar, or might mean several. The text follows the row's name."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def places_of(
    names: Sequence[str], variables: Mapping[str, Variable], from_one: bool
) -> tuple[dict[int, tuple[str, int]], list[str]]:
    """The rows that are the model's, with their places; and the file's other variables."""
    rows: dict[str, dict[int, str]] = defaultdict(dict)
    listed: set[str] = set()
    for row, written in enumerate(names):
        name = written if written in variables else written.partition("[")[0]
        if name in variables and written in listed:
            raise Unplaced(
                row, "is listed twice. It may have been added to an older file: keep one."
            )
        listed.add(written)
        rows[name][row] = written.removeprefix(name)
    places: dict[int, tuple[str, int]] = {}
    for name in filter(variables.__contains__, rows):
        scalars = scalars_of(rows[name], variables[name], from_one).tolist()
        places |= {row: (name, index) for row, index in zip(rows[name], scalars, strict=True)}
    others = [name for name in rows if name not in variables and not name.endswith("__")]
    if not places:
        raise InputError(
            f"it has none of the model's variables ({listing(list(variables))}), "
            f"only {listing(others or list(rows))}. Give them the model's names."
        )
    return places, others


def scalars_of(rows: Mapping[int, str], variable: Variable, from_one: bool) -> np.ndarray:
    """Each row's index among the variable's scalars. `rows` holds what follows its name.

    The file counts `from_one` whatever the model's labels are, or else by its own coordinates.
    """
    axes = [[_plain(str(label)) for label in labels] for labels in variable.coords.values()]
    written = _split(rows, axes, variable.shape)
    positions = []
    for axis, own in enumerate(axes):
        places = _counting(1, len(own)) if from_one else _by_coordinates(written, axis, own)
        for row, labels in written.items():
            if labels[axis] not in places:
                raise Unplaced(row, _outside(variable, own, from_one))
        positions.append([places[labels[axis]] for labels in written.values()])
    return np.ravel_multi_index(positions, variable.shape) if axes else np.zeros(len(rows), int)


def _split(
    rows: Mapping[int, str], axes: Sequence[Sequence[str]], shape: tuple[int, ...]
) -> dict[int, tuple[str, ...]]:
    """A comma parts two labels, unless it stands within one of the model's."""
    parts = ["|".join([*(re.escape(x) for x in own if "," in x), "[^,]*"]) for own in axes]
    pattern = re.compile(rf"\[({'), *('.join(parts)})\]" if axes else "")
    written = {}
    for row, text in rows.items():
        if not (found := pattern.fullmatch(text)):
            raise Unplaced(row, f"does not fit that variable's shape, {shape}. Check the program.")
        written[row] = tuple(map(_plain, found.groups()))
    return written


def _by_coordinates(
    written: Mapping[int, tuple[str, ...]], axis: int, own: Sequence[str]
) -> dict[str, int]:
    """The position that each label means. Coordinates and counts can look alike."""
    seen, first = {labels[axis] for labels in written.values()}, min(written)
    by_label = {label: position for position, label in enumerate(own)}
    from_zero, from_one = _counting(0, len(own)), _counting(1, len(own))
    counted = by_label in (from_zero, from_one)
    count = next((each for each in (from_zero, from_one) if each.keys() == seen), None)
    if not counted and seen <= by_label.keys():
        if count and _backwards(written, axis, count) is None:
            raise Unplaced(
                first,
                f"is in doubt: the model's labels are {listing(own)}, but the file's are in "
                f"ascending order, as if ArviZ had no coordinates. {_ORDER}",
            )
        return by_label
    if not count and by_label == from_one:
        if "0" in seen:
            count = from_zero
        elif seen <= from_zero.keys():
            raise Unplaced(
                first,
                "is in doubt: the model counts from 1 and ArviZ usually from 0, and the file has "
                "neither end of that axis to tell by. List the whole variable.",
            )
    places = count or by_label
    if seen <= places.keys() and (row := _backwards(written, axis, places)) is not None:
        raise Unplaced(
            row,
            "is out of order, so it is in doubt whether ArviZ counted that axis or had "
            f"coordinates for it. {_ORDER}",
        )
    return places


def _backwards(
    written: Mapping[int, tuple[str, ...]], axis: int, places: Mapping[str, int]
) -> int | None:
    """The first row that steps back along the axis. ArviZ lists an array in its own order."""
    reached: dict[tuple[str, ...], int] = {}
    for row, labels in written.items():
        others, position = labels[:axis] + labels[axis + 1 :], places[labels[axis]]
        if position < reached.get(others, 0):
            return row
        reached[others] = position
    return None


def _outside(variable: Variable, own: Sequence[str], from_one: bool) -> str:
    if from_one:
        return (
            f"is outside that variable's shape, {variable.shape}: like Stan, "
            "stansummary counts from 1. Give a fit to the same data."
        )
    return (
        f"has a label that the model lacks: there that axis has {listing(own)}. Give ArviZ those "
        "coordinates or none, and a fit to the same data."
    )


def _counting(start: int, size: int) -> dict[str, int]:
    return {str(start + position): position for position in range(size)}


def _plain(label: str) -> str:
    return _TIME.sub(" ", _PADDING.sub("", " ".join(label.split()), count=1))
