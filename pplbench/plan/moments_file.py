"""Reads a reference from a table with the columns `parameter`, `mean` and `sd`."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from pplbench.errors import InputError, suggest
from pplbench.records.models import Variable
from pplbench.stats.reference import MOMENTS, Reference
from pplbench.stats.scalars import scalar_names
from pplbench.tables.reader import Table, read_table

_ERROR = "mean_standard_error"
# The file gives no error for its sds. NUTS learns a variance about this much slower than a mean.
_VARIANCE_SLOWDOWN = 3


def read_moments(source: Mapping[str, Any], variables: Mapping[str, Variable]) -> Reference:
    table = read_table(source["path"], source, ["parameter", "mean", "sd"])
    names, mean, sd = table.text("parameter"), table.numbers("mean"), table.numbers("sd")
    error = table.numbers(_ERROR) if _ERROR in table else np.zeros(len(table))
    for column, values in (("sd", sd), (_ERROR, error)):
        if (values < 0).any():
            raise table.error(column, int(values.argmin()), "is negative. Correct it.")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ess = np.where((error > 0) & (sd > 0), (sd / error) ** 2, np.inf)
    if (ess < 1).any():
        raise table.error(_ERROR, int(ess.argmin()), "exceeds the sd. Are the columns swapped?")
    figures = np.stack([mean, sd, np.full_like(sd, np.nan), ess, ess / _VARIANCE_SLOWDOWN])

    arrays: dict[str, np.ndarray] = {}
    for row, (name, index) in enumerate(_places(table, names.tolist(), variables)):
        variable = variables[name]
        if sd[row] == 0 and not variable.discrete and variable.free.flat[index]:
            raise table.error("sd", row, f"is no sd for {names[row]}. Give it, or remove the row.")
        if name not in arrays:
            arrays[name] = np.full((len(MOMENTS), variable.free.size), np.nan)
        arrays[name][:, index] = figures[:, row]

    free = sum(int(variable.free.sum()) for variable in variables.values())
    covered = sum(np.isfinite(a[0])[variables[k].free.ravel()].sum() for k, a in arrays.items())
    if not covered:
        raise InputError(f"{table.path}: it lists only constants. Add the model's parameters.")
    notes = list(table.notes)
    if covered < free:
        notes.append(f"The reference covers {covered:,} of {free:,} parameters.")
    if _ERROR not in table:
        notes.append(f"The reference has no column {_ERROR}, so it counts as exact.")
    return Reference.of("file", arrays, variables, notes)


def _places(
    table: Table, names: list[str], variables: Mapping[str, Variable]
) -> list[tuple[str, int]]:
    """Each row's variable, and its scalar's index."""
    known = {
        _tight(scalar): (name, index)
        for name, variable in variables.items()
        for index, scalar in enumerate(scalar_names(name, variable))
    }
    places: dict[tuple[str, int], None] = {}
    for row, written in enumerate(names):
        if (place := known.get(_tight(written))) is None:
            alike = [
                scalar for scalar, (name, _) in known.items() if written.startswith(name + "[")
            ]
            hint = f"Its scalars run from {alike[0]} to {alike[-1]}. " if len(alike) > 1 else ""
            problem = f"is not a parameter of the model. {hint}{suggest(written, alike or known)}"
            raise table.error("parameter", row, problem)
        if place in places:
            raise table.error("parameter", row, "is listed twice. Remove one row.")
        places[place] = None
    return list(places)


def _tight(name: str) -> str:
    return re.sub(r" ?([\[\],]) ?", r"\1", " ".join(name.split()))
