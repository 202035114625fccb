import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from pplbench.stats.effective_size import ess_of_mean, ess_of_tails


def scalars(chains, draws):
    """Chains from antithetic to nearly still; then apart, rounded, constant and undefined."""
    rng = np.random.default_rng(draws)
    noise = rng.standard_normal((8, 6, chains, draws))
    lags = (-0.95, -0.5, 0, 0.3, 0.6, 0.9, 0.99, 1)
    block = np.concatenate([lfilter([1], [1, -lag], e) for lag, e in zip(lags, noise, strict=True)])
    apart = block + 2 * rng.standard_normal((len(block), chains, 1))
    return np.concatenate([block, apart, block.round(), block[:1] * 0 + 3])


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("draws", [4, 5, 6, 7, 8, 9, 10, 12, 15, 64, 501])
def test_the_sizes_are_those_of_arviz(chains, draws):
    block = scalars(chains, draws)
    assert ess_of_mean(block) == pytest.approx(array_stats.ess(block, method="mean"), rel=1e-9)
    tails = array_stats.ess(block, method="tail", prob=(0.05, 0.95))
    assert ess_of_tails(block) == pytest.approx(tails, rel=1e-9)


def test_a_scalar_with_an_undefined_draw_has_no_size():
    block = scalars(4, 64)[:2]
    block[0, 1, 5] = np.nan
    assert np.isnan(ess_of_mean(block)).tolist() == [True, False]
