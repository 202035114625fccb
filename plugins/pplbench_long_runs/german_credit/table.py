"""Hans Hofmann's German credit table. `table.json` has its source and licence."""

import json
from pathlib import Path

import numpy as np
import xarray as xr


def read_table() -> xr.Dataset:
    """Standardised features `X`, and `Y`, which is 1 for a bad credit."""
    table = json.loads(Path(__file__).with_name("table.json").read_text(encoding="utf-8"))
    x = np.column_stack(list(table["features"].values()))
    return xr.Dataset(
        {
            "X": (("applicant", "feature"), (x - x.mean(axis=0)) / x.std(axis=0)),
            "Y": ("applicant", np.array(table["bad"])),
        },
        {"feature": list(table["features"])},
        {"n": x.shape[0], "k": x.shape[1]},
    )
