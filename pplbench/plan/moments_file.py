"""Reads a reference from a table of moments: pplbench's own, or a summary by Stan or ArviZ.

A file of draws goes to `draws_file`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pplbench.errors import InputError, suggest
from pplbench.plan.draws_file import files_of_draws, read_draws
from pplbench.plan.summary_figures import Figures, Tool, reading_options, tool_of
from pplbench.plan.summary_labels import Unplaced, places_of
from pplbench.records.models import Variable
from pplbench.stats.reference import MOMENTS, Reference
from pplbench.stats.scalars import scalar_names
from pplbench.tables.reader import Table, errors_about, read_table
from pplbench.tables.spelling import fold
from pplbench.tables.wording import listing, quote

_ERROR = "mean_standard_error"
_ERROR_NAMES = re.compile(r"(mean|mc|montecarlo)?(se|stderr(or)?|standarderror)(of(the)?)?(mean)?")
# The file gives no error for its sds. NUTS learns a variance about this much slower than a mean,
# or than a tail. Its means can beat independent draws, which the other two never do.
_VARIANCE_SLOWDOWN, _TAIL_SLOWDOWN = 3, 2
# In sds. Rounding then adds at most half of the default accuracy threshold to an error.
_COARSEST = 0.05
_CONSTANT = 1e-10  # The sd that summing leaves on a constant, relative to it.
_R_HAT = 1.01


class _Rows(NamedTuple):
    places: list[tuple[str, int]]
    """Each row's variable, and its scalar's index."""
    figures: np.ndarray
    """Over (moment, row)."""
    notes: list[str]


def read_moments(source: Mapping[str, Any], variables: Mapping[str, Variable]) -> Reference:
    files = files_of_draws(Path(source["path"]))
    read = read_draws(files, variables) if files else _from_table(source, variables)
    free = sum(int(variable.free.sum()) for variable in variables.values())
    if not (covered := sum(int(np.isfinite(array[0]).sum()) for array in read.moments.values())):
        raise InputError(f"{source['path']}: it lists only constants. Add the model's parameters.")
    if covered < free:
        note = f"The reference covers {covered:,} of {free:,} parameters."
        return replace(read, notes=[*read.notes, note])
    return read


def _from_table(source: Mapping[str, Any], variables: Mapping[str, Variable]) -> Reference:
    options = reading_options(Path(source["path"]))
    skipped = [*options.get("skip_rows", []), *source.get("skip_rows", [])]
    options |= {**source, "skip_rows": skipped}
    table = read_table(source["path"], options, ["parameter", "mean", "sd"])
    found = tool_of(table)
    places, figures, notes = (
        _summary_rows(table, *found, variables) if found else _own_rows(table, variables)
    )

    sizes = {name: variables[name].free.size for name in dict(places)}
    arrays = {name: np.full((len(MOMENTS), size), np.nan) for name, size in sizes.items()}
    for row, (name, index) in enumerate(places):
        arrays[name][:, index] = figures[:, row]
    return Reference.of("file", arrays, variables, notes)


def _own_rows(table: Table, variables: Mapping[str, Variable]) -> _Rows:
    names, mean, sd = _texts(table, "parameter"), table.numbers("mean"), table.numbers("sd")
    others = [name for name in table.columns if fold(name) not in ("parameter", "mean", "sd")]
    named = [name for name in others if _ERROR_NAMES.fullmatch(re.sub(r"[\W_]", "", fold(name)))]
    if _ERROR not in table and len(named) > 1:
        raise InputError(
            f"{table.path}: {listing(named)} could each be the mean's standard error. "
            f"Call the right one {_ERROR}."
        )
    errors = named[0] if named and _ERROR not in table else _ERROR
    error = table.numbers(errors) if named else np.zeros(len(table))
    for column, values in (("sd", sd), (errors, error)):
        if (values < 0).any():
            raise table.error(column, int(values.argmin()), "is negative. Correct it.")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ess = np.where((error > 0) & (sd > 0), (sd / error) ** 2, np.inf)
    if (ess < 1).any():
        raise table.error(errors, int(ess.argmin()), "exceeds the sd. Are the columns swapped?")
    places = _places(table, names, variables)
    for row, (name, index) in enumerate(places):
        if sd[row] == 0 and _must_vary(variables[name]) and variables[name].free.flat[index]:
            raise table.error("sd", row, f"is no sd for {names[row]}. Give it, or remove the row.")
    notes = list(table.notes)
    if not named:
        notes.append(f"The reference has no column {_ERROR}, so it counts as exact.")
    if unused := [quote(name) for name in others if fold(name) != fold(errors)]:
        notes.append(f"The reference has columns that are not used: {listing(unused)}.")
    figures = np.stack([mean, sd, np.full_like(sd, np.nan), ess, ess / _VARIANCE_SLOWDOWN])
    return _Rows(places, figures, notes)


def _summary_rows(
    table: Table, tool: Tool, column: str, variables: Mapping[str, Variable]
) -> _Rows:
    names, given = _texts(table, column), Figures(table, tool)
    places, others = _summary_places(table, tool, column, names, variables)
    free = {name: variable.free.ravel() for name, variable in variables.items()}
    places = {row: (name, index) for row, (name, index) in places.items() if free[name][index]}
    mean, sd = given.mean, np.where(given.sd <= _CONSTANT * np.abs(given.mean), 0, given.sd)
    for row, (name, _) in places.items():
        if np.isnan(mean[row] + sd[row]) and _must_vary(variables[name]):
            problem = "has no finite mean and sd. Summarise a sound fit, or remove the row."
            raise table.error(column, row, problem)
        slack = max(given.mean_slack[row], given.sd_slack[row])
        if slack > _COARSEST * sd[row] and (sd[row] > 0 or _must_vary(variables[name])):
            raise table.error(
                column,
                row,
                f"is rounded too coarsely to judge fits by: by up to {slack:.1g}, with an sd of "
                f"{sd[row]:g}. Run {tool.name} with {tool.more_digits}, or remove the row.",
            )
    with np.errstate(divide="ignore", invalid="ignore"):
        noise = np.nan_to_num((given.error / sd) ** 2, posinf=0)  # Each is 1 / ESS.
        slower = np.fmax(noise * _VARIANCE_SLOWDOWN, _TAIL_SLOWDOWN / given.tail_ess)
        # A rounding error is uniform within its slack, and the sd's is doubled in the variance.
        noise += np.where(sd > 0, (given.mean_slack / sd) ** 2 / 3, 0)
        slower += np.where(sd > 0, 2 * (given.sd_slack / sd) ** 2 / 3, 0)
        mean = np.where(np.isnan(sd), np.nan, mean)
        figures = np.stack([mean, sd, np.full_like(sd, np.nan), 1 / noise, 1 / slower])

    notes = [f"Read the reference as the output of {tool.name}."]
    if others:
        notes.append(f"Left out its rows of {listing(others)}, which are not compared.")
    if unsettled := [names[row] for row in places if given.r_hat[row] > _R_HAT]:
        notes.append(f"The reference may be wrong: R-hat is over {_R_HAT} in {listing(unsettled)}.")
    return _Rows(list(places.values()), figures[:, list(places)], notes)


def _summary_places(
    table: Table, tool: Tool, column: str, names: list[str], variables: Mapping[str, Variable]
) -> tuple[dict[int, tuple[str, int]], list[str]]:
    try:
        with errors_about(table.path):
            return places_of(names, variables, tool.from_one)
    except Unplaced as error:
        raise table.error(column, error.row, str(error)) from None


def _must_vary(variable: Variable) -> bool:
    return not (variable.discrete or getattr(variable, "derived", False))


def _texts(table: Table, column: str) -> list[str]:
    values, codes = table.categories(column, merge=False)  # `Sigma` is not `sigma`.
    return [values[code] for code in codes]


def _places(
    table: Table, names: list[str], variables: Mapping[str, Variable]
) -> list[tuple[str, int]]:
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
