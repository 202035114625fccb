"""PPL Bench 0.0.3's output files, with its names and dims."""

import io
import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path

import h5netcdf
import numpy as np
import xarray as xr

from pplbench.report.study import SavedFit
from pplbench.stats.predictive import pll_curves
from pplbench.store.names import file_name
from pplbench.store.spreadsheet import write_csv
from pplbench.worker.files import replacing

FOLDERS = ("metrics", "diagnostics", "samples", "profile_data")
FILES = ("metrics.nc", "diagnostics.nc", "samples.nc", "BMG_stats.txt")

logger = logging.getLogger(__name__)


def write(folder: Path, fits: Sequence[SavedFit], save_samples: bool) -> None:
    """The files of one case, from its fits that are ok."""
    if not fits:
        return
    _save(folder / "metrics", fits, _metrics)
    _save(folder / "diagnostics", fits, _diagnostics)
    if save_samples:
        _save(folder / "samples", fits, _samples)
    for fit in fits:
        _copy_profiles(folder / "profile_data", fit)
    reports = [
        f"{fit.label}\n{report}\n"
        for fit in fits
        if fit.ppl == "beanmachine.graph"
        and (report := next(fit.folder.trials(1)).extras.get("BMG_stats"))
    ]
    if reports:
        (folder / "BMG_stats.txt").write_text("\n".join(reports), encoding="utf-8")


def _save(stem: Path, fits: Sequence[SavedFit], part: Callable[[SavedFit], xr.Dataset]) -> None:
    """As netCDF, and as a folder with a CSV file per variable."""
    parts = [part(fit).expand_dims(ppl=[fit.label]) for fit in fits]
    whole = xr.concat(parts, "ppl", join="outer", data_vars="all").drop_attrs()
    # In memory first, since HDF5 crashes the process after a write to a full disk.
    # `to_netcdf` would take its lock from any Dask client that is the default scheduler.
    with h5netcdf.File(image := io.BytesIO(), "w") as file:
        whole.dump_to_store(xr.backends.H5NetCDFStore(file, mode="w", lock=False))
    with replacing(stem.with_suffix(".nc"), durable=False) as partial:
        partial.write_bytes(image.getbuffer())
    for variable, array in whole.items():
        table = array.reset_coords(drop=True).to_dataframe().reset_index()
        write_csv(stem / f"{file_name(str(variable))}.csv", table)


def _metrics(fit: SavedFit) -> xr.Dataset:
    pll = pll_curves(fit.scores.log_likelihood)
    chain_s = np.repeat(fit.trial_s, fit.chains or 1) / (fit.chains or 1)
    variables = {
        "timing": (("chain", "phase"), [[fit.compile_s, seconds] for seconds in chain_s]),
        "pll": (("chain", "draw"), pll),
        "overall_neff": ("percentile", np.array(astuple(fit.ess_bulk), float)),
        "overall_neff_per_time": ("percentile", np.array(astuple(fit.ess_per_s), float)),
    }
    coords = {"chain": range(pll.shape[0]), "draw": range(pll.shape[1])}
    names = {"phase": ["compile", "infer"], "percentile": ["min", "median", "max"]}
    return xr.Dataset(variables, coords | names)


def _diagnostics(fit: SavedFit) -> xr.Dataset:
    chosen = fit.scores.diagnostics.sel(metric=["ess_bulk", "rhat"])
    return chosen.assign_coords(metric=["n_eff", "Rhat"])


def _samples(fit: SavedFit) -> xr.Dataset:
    """As the PPL returned them, with NaN for warm-up that it did not keep."""
    draws = fit.folder.draws(fit.trials)
    draws = draws.assign_coords(draw=draws["draw"] + fit.num_warmup)
    if warmup := fit.folder.draws(fit.trials, lambda trial: trial.warmup):
        return xr.concat([warmup, draws], "draw")
    return draws.reindex(draw=range(fit.num_warmup + fit.num_draws))


def _copy_profiles(folder: Path, fit: SavedFit) -> None:
    for file in sorted(fit.folder.path.glob("profile.*")):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / f"{file_name(fit.label)}{file.suffix}")
        if file.suffix == ".txt":
            logger.info("Profile of %s:\n%s", fit.label, file.read_text(encoding="utf-8"))
