"""Turns parsed JSON into numbers and arrays, by the conventions of CmdStan and R."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from pplbench.errors import InputError
from pplbench.tables.wording import quote

_WORDS = ("NaN", "nan", "NAN", "Inf", "inf", "INF", "Infinity", "infinity", "INFINITY")
SPECIAL_NUMBERS: dict[str | None, float] = {
    None: np.nan,
    "NA": np.nan,
    **{sign + word: float(sign + word) for word in _WORDS for sign in ("", "+", "-")},
}
_NUMBERS = {bool, int, float}
_INT64 = range(-(2**63), 2**63)


def converted(value: Any, name: str) -> Any:
    """A number, an array if the numbers are rectangular, and otherwise plain lists and dicts."""
    shape, items, types = _rectangle(value)
    if not types <= _NUMBERS:
        if types & {list, dict} or any(map(_is_text, items)):
            return _plain(value, name, [])
        items = [item if type(item) in _NUMBERS else SPECIAL_NUMBERS[item] for item in items]
        types.add(float)
    if int in types:
        integers = items if types == {int} else [item for item in items if type(item) is int]
        if huge := [end for end in (min(integers), max(integers)) if end not in _INT64]:
            raise too_large(name, np.unravel_index(items.index(huge[0]), shape))
    # An empty array counts as integers, which serve as reals too.
    dtype = np.float64 if float in types else bool if types == {bool} else np.int64
    return np.array(items, dtype).reshape(shape) if shape else items[0]


def too_large(name: str, index: Sequence[Any]) -> InputError:
    place = f", at [{','.join(str(i + 1) for i in index)}] counting from 1," if index else ""
    return InputError(
        f"{quote(name)}{place} is an integer beyond 64 bits. "
        "Make it a real number, such as 1e20, or text."
    )


def _rectangle(value: Any) -> tuple[list[int], list[Any], set[type]]:
    """The shape as far as it is regular, the items at that depth, and their types."""
    shape, items = [], [value]
    while (types := set(map(type, items))) == {list} and len(set(map(len, items))) == 1:
        shape.append(len(items[0]))
        items = list(chain.from_iterable(items))
    return shape, items, types


def _plain(value: Any, name: str, index: list[int], labels: bool = False) -> Any:
    """Among labels, and in an object that is no tuple, "NA" and "Inf" are words like others."""
    if isinstance(value, dict):
        if set(value) != {str(slot + 1) for slot in range(len(value))}:
            return value
        return {slot: _plain(item, f"{name}.{slot}", index) for slot, item in value.items()}
    if isinstance(value, list):
        labels = labels or any(map(_is_text, _leaves(value)))
        return [_plain(item, name, [*index, i], labels) for i, item in enumerate(value)]
    if type(value) is int and value not in _INT64:
        raise too_large(name, index)
    return value if labels else SPECIAL_NUMBERS.get(value, value)


def _leaves(items: list[Any]) -> Iterator[Any]:
    for item in items:
        yield from _leaves(item) if isinstance(item, list) else [item]


def _is_text(item: Any) -> bool:
    return isinstance(item, str) and item not in SPECIAL_NUMBERS
