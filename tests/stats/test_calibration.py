import numpy as np
import pytest

from pplbench.stats.calibration import GRID, LOG_LIKELIHOOD, Calibration, places
from tests.support.made_up import binary_chains, normal_chains


def calibration(rng, chains, truths):
    """Of chains over (simulation, draw, quantity), all ranked in one call."""
    count, draws, quantities = chains.shape
    found, _ = places(chains.transpose(1, 0, 2).reshape(draws, -1), truths.ravel(), rng)
    names = [LOG_LIKELIHOOD, *map(str, range(1, quantities))]
    return Calibration.of(names, found.reshape(count, quantities))


def exact(rng, parameters, count=100, draws=100, rho=0.0, spoil=lambda x: x):
    chains = spoil(normal_chains(rng, (count, draws, parameters), rho))
    truths = rng.standard_normal((count, parameters))
    with_density = (
        np.concatenate([-(x**2).sum(-1, keepdims=True), x], -1) for x in (chains, truths)
    )
    return calibration(rng, *with_density)


@pytest.mark.parametrize(
    ("parameters", "draws", "rho"),
    [(10, 100, 0), (3, 200, 0.9), pytest.param(1000, 36, 0, marks=pytest.mark.slow)],
)
def test_false_alarms(parameters, draws, rho):
    rngs = map(np.random.default_rng, range(100))
    alarms = sum(bool(exact(rng, parameters, draws=draws, rho=rho).failing) for rng in rngs)
    print(parameters, rho, "alarms", alarms)
    assert alarms <= 3


def test_the_bands_are_designed_for_half_a_percent():
    rng, names = np.random.default_rng(0), [LOG_LIKELIHOOD, *"abcd"]
    results = [Calibration.of(names, rng.random((50, 5))) for _ in range(400)]
    assert sum(bool(result.failing) for result in results) <= 5


@pytest.mark.parametrize(
    ("spoil", "symptom"),
    [
        (lambda x: 0.6 * x, "draws too narrow"),
        (lambda x: 2.5 * x, "draws too wide"),
        (lambda x: x + 0.7, "draws too high"),
        (lambda x: x - 0.7, "draws too low"),
    ],
)
def test_faults_leave_the_bands_and_are_named(spoil, symptom):
    result = exact(np.random.default_rng(1), 2, count=200, spoil=spoil)
    assert 1 in result.failing and result.symptom(1) == symptom
    outside = ((result.ecdf < result.low) | (result.ecdf > result.high)).any(axis=1)
    assert sorted(result.failing) == np.flatnonzero(outside).tolist()


def test_ties_of_discrete_variables_are_broken_fairly():
    rng = np.random.default_rng(2)
    chains = binary_chains(rng, (2000, 100, 2), 0.1, 0.5).astype(float)
    result = calibration(rng, chains, rng.random((2000, 2)) < 0.1)
    assert not result.failing and np.abs(result.ecdf - GRID).max() < 0.04
    assert calibration(rng, chains, rng.random((2000, 2)) < 0.2).failing
