"""Reads a reference from draws: CmdStan's CSV files, or ArviZ's NetCDF."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pplbench.errors import InputError
from pplbench.plan.summary_labels import Unplaced, places_of
from pplbench.records.models import Variable, labelled
from pplbench.stats.diagnostics import diagnose
from pplbench.stats.reference import Reference
from pplbench.stats.scalars import scalar_names
from pplbench.stats.support import in_support
from pplbench.tables.opening import read_bytes
from pplbench.tables.reader import errors_about
from pplbench.tables.wording import listing, quote

_HDF5 = b"\x89HDF"
_STAN_HEADER = re.compile(rb'(?:\xef\xbb\xbf)?(?:\s*#.*\n)*\s*(?:[^\n]*,)?"?lp__"?,')
_FEWEST_DRAWS = 20
_COARSEST = 0.1  # In sds: the step between the values of a continuous scalar.


class _Draws(NamedTuple):
    names: list[str]
    """As a summary has them."""
    values: np.ndarray
    """Over (chain, draw, name)."""
    divergences: int


def files_of_draws(path: Path) -> list[Path]:
    """The file, or those that a `*` in its name matches. Empty if it is a table."""
    if "*" in path.name and not path.exists():
        if not (files := sorted(path.parent.glob(path.name))):
            raise InputError(f"{path}: no file matches. Check the path.")
        return files
    with errors_about(path):
        raw = read_bytes(path)
    return [path] if raw.startswith((_HDF5, b"CDF\1", b"CDF\2")) or _STAN_HEADER.match(raw) else []


def read_draws(files: Sequence[Path], variables: Mapping[str, Variable]) -> Reference:
    parts = []
    for file in files:
        with errors_about(file):
            from_stan = bool(_STAN_HEADER.match(raw := read_bytes(file)))
            parts.append(_from_stan(raw) if from_stan else _from_arviz(raw, variables))
            if (parts[-1].names, parts[-1].values.shape[1]) != (
                parts[0].names,
                parts[0].values.shape[1],
            ):
                raise InputError(
                    f"it has other columns, or another number of draws, than {files[0].name}. "
                    "Name the finished chains of one run."
                )
    names, values = parts[0].names, np.concatenate([part.values for part in parts])
    with errors_about(files[0]):
        if values.shape[1] < _FEWEST_DRAWS:
            raise InputError(f"its chains have {values.shape[1]} draws. Give a much longer run.")
        try:
            places, others = places_of(names, variables, from_stan)
        except Unplaced as error:
            raise InputError(f"{quote(names[error.row])} {error}") from None
        draws = _as_variables(values, places, variables)
    chains = f"{len(values):,} chain{'s' * (len(values) > 1)}"
    notes = [f"Read the reference from {chains} of {values.shape[1]:,} draws."]
    if others:
        notes.append(f"Left out its draws of {listing(others)}, which are not compared.")
    if divergences := sum(part.divergences for part in parts):
        notes.append(f"The reference may be wrong: {divergences:,} of its draws diverged.")
    if not (found := diagnose(draws, variables, "chains")).converged or found.stuck:
        notes.append("The reference may be wrong: its chains are too short, stuck, or disagree.")
    if found.duplicate_chains:
        raise InputError(f"{files[0]}: some of the chains are copies. Name each one once.")
    return replace(Reference.from_draws(draws, variables), source="file", notes=notes)


def _from_stan(raw: bytes) -> _Draws:
    text = raw.decode("utf-8-sig", errors="replace")
    if (method := re.search(r"(?m)^# *method *= *(\w+)", text)) and method[1] != "sample":
        raise InputError(f"it comes from Stan's {method[1]}, which is not exact. Give `sample`'s.")
    # Any saved warm-up stands above this comment.
    warmup, ended, _ = text.partition("# Adaptation terminated")
    skipped = len(re.findall(r"(?m)^[^#\s]", warmup)) - 1 if ended else 0
    try:
        table = pd.read_csv(io.StringIO(text), comment="#", dtype=float).iloc[skipped:]
    except ValueError as error:
        raise InputError(f"it is not as Stan wrote it: {error}. Copy the file again.") from None
    if not ended and re.search(r"(?m)^# *save_warmup *= *(1|true)", text):
        raise InputError("it holds warm-up that has no marked end. Run Stan without save_warmup.")
    if {"log_g__", "lp_approx__"} & set(table):
        raise InputError("it holds an approximation's draws, which are not exact. Give `sample`'s.")
    if any(f"p_{name}" in table and f"g_{name}" in table for name in table):
        raise InputError("it is Stan's diagnostic file, of unconstrained values. Give its output.")
    asked = dict(re.findall(r"(?m)^# *(num_samples|thin) *= *(\d+)", text))
    ragged = table.iloc[-1:, -1].isna().any() and not table.iloc[:-1, -1].isna().any()
    if ragged or len(table) < int(asked.get("num_samples", 0)) // int(asked.get("thin", 1)):
        raise InputError("it is cut short. Give a chain that has finished.")
    chains = [part for _, part in table.groupby("chain__")] if "chain__" in table else [table]
    if len(set(map(len, chains))) > 1:
        raise InputError("its chains differ in length. Give the finished chains of one run.")
    names = [
        re.sub(r"(\.\d+)+$", lambda found: f"[{found[0][1:].replace('.', ',')}]", name)
        for name in table
    ]
    return _Draws(names, np.stack(chains), int(np.sum(table.get("divergent__", 0))))


def _from_arviz(raw: bytes, variables: Mapping[str, Variable]) -> _Draws:
    try:
        with xr.open_datatree(io.BytesIO(raw), engine="h5netcdf") as tree:
            groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
            posterior = groups.get("posterior") or tree.to_dataset().load()
    except (OSError, ValueError) as error:
        raise InputError(
            f"it is neither CmdStan's CSV nor NetCDF-4 ({error}). Save it with ArviZ's to_netcdf."
        ) from None
    arrays = {str(k): x for k, x in posterior.items() if {"chain", "draw"} <= set(x.dims)}
    if not arrays:
        raise InputError("it has no group `posterior` over chain and draw. Save a fit's result.")
    names, columns = [], []
    for name, array in arrays.items():
        if name not in variables:
            names.append(name)
            columns.append(np.zeros((posterior.sizes["chain"], posterior.sizes["draw"], 1)))
            continue
        same_dims = set(array.dims) == {"chain", "draw", *variables[name].dims}
        array = array.transpose("chain", "draw", *(variables[name].dims if same_dims else [...]))
        labels = product(*(array[dim].to_numpy().astype(str) for dim in array.dims[2:]))
        names += [f"{name}[{','.join(each)}]" if each else name for each in labels]
        columns.append(array.to_numpy().reshape(*array.shape[:2], -1))
    diverged = groups.get("sample_stats", xr.Dataset()).get("diverging", 0)
    return _Draws(names, np.concatenate(columns, axis=2, dtype=float), int(np.sum(diverged)))


def _as_variables(
    values: np.ndarray, places: Mapping[int, tuple[str, int]], variables: Mapping[str, Variable]
) -> xr.Dataset:
    """With NaN for any scalar that the file lacks."""
    shape = values.shape[:2]
    free = {name: variables[name].free for name in dict(places.values())}
    flat = {name: np.full((*shape, mask.size), np.nan) for name, mask in free.items()}
    for column, (name, index) in places.items():
        variable, x = variables[name], values[..., column]
        if not (variable.discrete or variable.derived) and free[name].flat[index]:
            steps = np.diff(np.unique(x))
            if not (np.isfinite(x).all() and len(steps) and steps.min() <= _COARSEST * x.std()):
                raise InputError(
                    f"the draws of {scalar_names(name, variable)[index]} are not finite, or take "
                    "too few values to judge fits by. Give a sound run, with more sig_figs."
                )
        # A simplex may be given in part.
        support = "unit" if variable.support == "simplex" else variable.support
        if not in_support(x[np.isfinite(x)], support):
            raise InputError(
                f"some draws of {scalar_names(name, variable)[index]} lie outside its support "
                f"({variable.support}). Give the model's own variables, not unconstrained ones."
            )
        flat[name][..., index] = x
    return labelled({k: x.reshape(*shape, *variables[k].shape) for k, x in flat.items()}, variables)
