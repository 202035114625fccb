"""Finds an index that is out of range. JAX reads the nearest element, or drops the write."""

import linecache
import re
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any

import jax
import numpyro
from jax.experimental import checkify

from pplbench.worker import BadProgram

_JAX, _NUMPYRO = (f"{Path(module.__file__ or '').parent}/" for module in (jax, numpyro))
# JAX's other functions, such as `tril_indices`, go out of range by design.
_INDEXING = re.compile(r"(.*\.)?op|_IndexUpdateRef\..*|get|set|add|segment_.*|dynamic_.*")


def require_indexes_in_range(run: Callable[..., Any], *arguments: Any, gives_nan: bool) -> None:
    try:
        errors, _ = jax.jit(checkify.checkify(run, checkify.index_checks))(*arguments)
    except (ValueError, NotImplementedError):  # It cannot follow some loops, such as batched ones.
        return
    error = errors.get_exception()
    found = re.search(r"index (-?\d+) is out of bounds for axis \d+ with size (\d+)", str(error))
    if found and (place := _place(error.traceback_info.frames, gives_nan)):
        index, size = map(int, found.groups())
        written = index if index >= 0 else index - size  # JAX has added the size to it.
        raise BadProgram(
            f"{place}: the index {written} is out of range for an axis of size {size}, which JAX "
            "would let pass. If the data count from 1, subtract 1: Python counts from 0."
        )


def _place(frames: list[Any], gives_nan: bool) -> str | None:
    """Where the user's code indexes, unless it goes out of range on purpose."""
    inside = list(takewhile(lambda frame: frame.file_name.startswith(_JAX), frames))
    called = inside[-1].function_name
    if len(inside) == len(frames):  # It is compiled apart, and so forgets its caller.
        return f"In jnp.{called.lstrip('_')}" if "take" in called and gives_nan else None
    caller = frames[len(inside)]
    line = linecache.getline(caller.file_name, caller.line_num).strip()
    meant = caller.file_name.startswith(_NUMPYRO) or re.search(r"\b(mode|fill_value) *=", line)
    if meant or not _INDEXING.fullmatch(called):
        return None
    return f"{Path(caller.file_name).name}, line {caller.line_num}, `{line}`"
