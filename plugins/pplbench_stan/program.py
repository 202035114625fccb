"""What a Stan program holds, and how every method reads it.

`source`
    The Stan code: a `Path`, a string, or a function `source(data)` that returns either. In a
    file, `#include` names a file relative to the main one, or else to the one that includes it.
`inputs(data) -> values` (optional)
    What the `data` block needs besides the model's own inputs, or instead of those of the same
    name. Stan counts from 1, so this is where a program shifts its indexes.

The draws hold the parameters, transformed parameters and generated quantities, by their names.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from pplbench.worker import BadProgram, Data, Values
from pplbench_stan.source import Source

_INT_LIMIT = 2**31


def read(written: object) -> Any:
    """The program in a user's own file."""
    if not isinstance(written, Path) or not written.is_file():
        raise BadProgram(f"{written} is no Stan program. Give the path of a .stan file.")
    return SimpleNamespace(source=written.absolute())


def stan_source(program: Any, data: Data) -> Source:
    if not hasattr(program, "source"):
        raise TypeError("A Stan program needs `source`: a Path, a string or a function of data.")
    return Source.of(program.source(data) if callable(program.source) else program.source)


def stan_code(program: Any, data: Data) -> str:
    return stan_source(program, data).code


def stan_data(program: Any, data: Data) -> dict[str, Any]:
    """Only what the code names: the compiled backends read their data in every timed trial."""
    offered = {**data, **(program.inputs(data) if hasattr(program, "inputs") else {})}
    return plain(named_in(stan_code(program, data), offered))


def named_in(code: str, data: Data) -> dict[str, Any]:
    words = set(re.findall(r"\w+", code))
    return {name: value for name, value in data.items() if name in words}


def starts(program: Any, data: Data, seed: int, count: int = 1) -> list[dict[str, Any]]:
    """`count` starting points. Stan chooses whatever they leave out."""
    rng = np.random.default_rng(seed)
    initial: Any = getattr(program, "initial", lambda data, rng: {})
    return [plain(initial(data, rng)) for _ in range(count)]


def plain(values: Values) -> dict[str, Any]:
    """The entries that Stan can read, as Python numbers, nested lists, and dicts for tuples."""
    converted = {name: _plain(value) for name, value in values.items()}
    return {name: value for name, value in converted.items() if value is not None}


def as_json(values: Values) -> str:
    """Strict JSON, in which numbers that are not finite are words. Not every reader takes more."""
    return re.sub(r"(?<=[\[ ])(NaN|-?Infinity)(?=[,\]}])", r'"\1"', json.dumps(values))


def holds_tuples(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, Mapping)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        slots = [str(slot + 1) for slot in range(len(value))]
        items = [_plain(value.get(slot)) for slot in slots]
        return None if None in items or not items else dict(zip(slots, items, strict=True))
    if holds_tuples(value):
        if isinstance(value[0], list):
            raise BadProgram(
                "The data hold an array of tuples with two or more dimensions, whose elements Stan "
                "would read in the wrong order. Make it a tuple of arrays, or one-dimensional."
            )
        items = [_plain(item) for item in value]
        return None if None in items else items
    try:
        array = np.asarray(value)
    except ValueError:  # It is ragged.
        return None
    if array.dtype.kind not in "biuf":
        return None
    return array.astype(int if _fits_int(array) else float).tolist()


def _fits_int(array: np.ndarray) -> bool:
    return array.dtype.kind != "f" and bool(np.all(np.abs(array.astype(float)) < _INT_LIMIT))
