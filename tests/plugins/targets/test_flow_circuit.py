"""The target `flow_circuit` is a circuit of pplbench_pfc, and has the shape that it promises."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.plugins.targets.exact import Case


def in_pytorch(circuit):
    """The same circuit: affine leaves, under the flow as a transform above the root."""
    import torch
    from torch.distributions import Transform, constraints

    from pplbench_pfc import FlowCircuit, RegionGraph

    skew = torch.tensor(circuit.skew)

    class Unskew(Transform):
        domain = codomain = constraints.real
        bijective = True

        def _call(self, x):
            return (x.asinh() - skew).sinh()

        def _inverse(self, y):
            return (y.asinh() + skew).sinh()

        def log_abs_det_jacobian(self, x, y):
            return (x.asinh() - skew).cosh().log() - x.square().log1p() / 2

    dim, count = circuit.mean.shape
    splits = [(dim + s, 2 * s, 2 * s + 1) for s in range(dim - 1)]
    scopes = [[v] for v in range(dim)]
    for _, left, right in splits:
        scopes.append(scopes[left] + scopes[right])
    graph = RegionGraph(scopes, splits)
    real = FlowCircuit(dim, leaf="affine", structure=graph, num_units=count).double()
    logits = np.log(circuit.weights).reshape(dim - 1, count, -1)
    leaf = np.stack([circuit.mean, np.log(circuit.sd)], axis=-1)
    real.assign({"leaf": leaf, "einsum": logits[:-1], "root": logits[-1, :1], "root_mixing": [0.0]})
    real.use_kernels = False
    return real.transformed(Unskew()).requires_grad_(False)


@pytest.mark.ppl
@pytest.mark.parametrize("args", [{}, {"dim": 2}, {"dim": 7, "num_units": 2, "seed": 3}], ids=str)
def test_its_density_is_that_of_the_circuit_library(args):
    case = Case("flow_circuit", **args)
    circuit, x = case.model.circuit, case.draws(50)["x"] * np.linspace(1, 5, 50)[:, None]
    ours = np.array([case.log_joint({"x": row}) for row in x])
    assert in_pytorch(circuit).log_prob(x).numpy() == pytest.approx(ours, abs=1e-9)
    turned = replace(circuit, weights=circuit.weights.swapaxes(2, 3))
    assert in_pytorch(turned).log_prob(x).numpy() != pytest.approx(ours, abs=1e-3)


@pytest.mark.ppl
def test_its_moments_and_quantiles_are_those_of_the_librarys_marginals():
    circuit = Case("flow_circuit", dim=5).model.circuit
    real, claimed, grid = in_pytorch(circuit), circuit.marginal(), np.linspace(-40, 40, 16_001)
    for v in range(5):
        rows = np.full((grid.size, 5), np.nan)
        rows[:, v] = grid
        mass = np.exp(real.log_prob(rows).numpy()) * (grid[1] - grid[0])
        z = (grid - claimed.mean[v]) / claimed.sd[v]
        moments = [mass @ z**order for order in (0, 1, 2, 4)]
        assert moments == pytest.approx([1, 0, 1, claimed.kurtosis[v]], abs=1e-9)
        for level, quantile in claimed.quantiles.items():
            below = np.interp(quantile[v], grid, mass.cumsum() - mass / 2)
            assert below == pytest.approx(level, abs=1e-5)


def test_the_default_is_skewed_multimodal_and_dependent():
    case = Case("flow_circuit")
    x = case.draws(200_000)["x"]
    assert np.median(abs(stats.skew(x))) > 0.3
    for column in x.T:
        counts = np.histogram(column, 60, np.quantile(column, [0.005, 0.995]))[0]
        left, right = np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]
        assert (counts < 0.6 * np.minimum(left, right)).any()
    partners = abs(stats.spearmanr(x[:20_000]).statistic[case.model.circuit.pairs])
    assert np.median(partners) > 0.1


def test_a_large_circuit_does_not_underflow():
    case = Case("flow_circuit", dim=1000)
    assert np.isfinite(case.log_joint({"x": np.full(1000, 100.0)}))
