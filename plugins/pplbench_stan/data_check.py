"""Holds data to their declarations. stanli does not: it would read a transposed matrix."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pplbench.worker import BadProgram
from pplbench_stan.outline import Declaration, Outline

_INT_LIMIT = 2**31


def checked(outline: Outline, data: Mapping[str, Any], run: Callable[[str], Any]) -> dict[str, Any]:
    """The data, with the empty arrays that Stan lets a file leave out.

    `run` returns the generated quantity `sizes__of` of a program without parameters.
    """
    declared = list(outline.declarations("data"))
    # Stan's own checks see to tuples and complex numbers, which stanli does not take.
    simple = [each for each in declared if not each.type.startswith(("tuple", "complex"))]
    shapes = {each.name: _shape(each, data[each.name]) for each in simple if each.name in data}
    expressions = [size for each in simple for size in each.sizes]
    words = set(re.findall(r"\w+", " ".join(expressions)))
    for each in simple:
        if each.name not in data and (each.name in words or not each.sizes):
            raise _missing(each)
        if each.name in data and not each.sizes and shapes[each.name]:
            raise _misshapen(each, shapes[each.name], ())
    sizes = iter(run(_sizes_program(outline, declared, expressions)) if expressions else ())
    for each in simple:
        expected = tuple(int(next(sizes)) for _ in each.sizes)
        found = shapes.get(each.name, (0,))
        if found != expected and not (0 in found and 0 in expected):
            raise _misshapen(each, found, expected) if each.name in data else _missing(each)
    return {each.name: [] for each in simple} | dict(data)


def _sizes_program(outline: Outline, declared: Sequence[Declaration], sizes: Sequence[str]) -> str:
    """It reads only the data that the sizes need, since the others may be large."""
    needed: list[str] = []
    text = " ".join(sizes)
    for each in reversed(declared):
        if re.search(rf"\b{each.name}\b", text):
            needed.insert(0, f"{each.written} {each.name};")
            text += " " + each.written
    return (
        f"{outline.blocks('functions') if '(' in text else ''} data {{ {' '.join(needed)} }} "
        f"generated quantities {{ array[{len(sizes)}] int sizes__of = {{{', '.join(sizes)}}}; }}"
    )


def _shape(declared: Declaration, value: Any) -> tuple[int, ...]:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise BadProgram(f"{_introduce(declared)}, but the data give it a tuple. Give numbers.")
    if declared.type == "int" and array.size and array.dtype.kind == "f":
        odd = ~(np.abs(array) < _INT_LIMIT) | (np.floor(array) != array)
        index = np.unravel_index(np.argmax(odd), array.shape)
        where = f" at [{','.join(str(i + 1) for i in index)}]" if index else ""
        raise BadProgram(
            f"{_introduce(declared)}, but the data hold {array[index]}{where}, which is not an "
            "integer to Stan. Give whole numbers without a decimal point, within 32 bits."
        )
    return array.shape


def _missing(declared: Declaration) -> BadProgram:
    return BadProgram(
        f"{_introduce(declared)}, but in the data it is missing, or is text or a ragged array. "
        "Give it as a number or a rectangular array of numbers."
    )


def _misshapen(
    declared: Declaration, found: tuple[int, ...], wanted: tuple[int, ...]
) -> BadProgram:
    return BadProgram(
        f"{_introduce(declared)}, so it must be {_describe(wanted)}, but in the data it is "
        f"{_describe(found)}. Correct the data or the declaration."
    )


def _introduce(declared: Declaration) -> str:
    return f"{declared.name!r} is declared as {declared.written}"


def _describe(shape: tuple[int, ...]) -> str:
    return f"of size {' x '.join(map(str, shape))}" if shape else "one number"
