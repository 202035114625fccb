import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats

from pplbench.records.models import Variable
from pplbench.stats import diagnostics, scalars


@pytest.mark.parametrize("count", [4, 5, 101, 200])
@pytest.mark.parametrize("support", ["real", "count"])
def test_sharing_ranks_and_working_in_blocks_changes_no_figure(monkeypatch, support, count):
    monkeypatch.setattr(scalars, "_BLOCK_ELEMENTS", 3 * count * 2)
    rng = np.random.default_rng(count)
    x = rng.standard_t(2, (3, count, 5)) * [[[10]], [[30]], [[100]]]  # Only folding sees this.
    x[:, :, 0] = x[:, :, 0].cumsum(axis=1)
    x[:, :, 1] = np.sign(x[:, :, 1]) + np.arange(count) % 2  # Ties
    x = x.round() if support == "count" else x
    draws = xr.Dataset({"x": (("chain", "draw", "k"), x)})
    found = diagnostics.diagnose(draws, {"x": Variable({"k": 5}, support)}, "chains").values["x"]
    expected = [
        array_stats.ess(x, 0, 1, method="bulk"),
        array_stats.ess(x, 0, 1, method="tail", prob=(0.05, 0.95)),
        array_stats.rhat(x, 0, 1, method="rank" if support == "real" else "z_scale"),
    ]
    np.testing.assert_allclose(found, expected, rtol=1e-10)
