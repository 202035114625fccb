import math

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import logsumexp

from pplbench_pfc import FlowCircuit, Standardize
from pplbench_pfc.gaussians import scopes_of, store
from pplbench_pfc.warp import Warp
from tests.plugins.pfc.circuits import NAN, along, rows, seeded, small

each_leaf = pytest.mark.parametrize("leaf", ["multivariate_gaussian", "multivariate_spline"])
each_structure = pytest.mark.parametrize("structure", ["whole", "halved", "learned", "image"])


def built(leaf, structure, count=4):
    """Random parameters, tamed so that a grid resolves them. Learned: two dependent pairs."""
    options = {
        "whole": {},
        "halved": {"depth": 1},
        "learned": {"structure": "learned"},
        "image": {"structure": "poon_domingos", "delta": [2]},
    }[structure]
    circuit = small((count // 2, 2) if structure == "image" else count, leaf=leaf, **options)
    if structure == "learned":
        x = rows(500, count)
        circuit.start_from(x + 2 * x.roll(2, 1))
    with torch.no_grad():
        for parameter in circuit.parameters():
            parameter.normal_(0, 0.5, generator=seeded(len(parameter)))
    return circuit.requires_grad_(False)


def whole_line(count):
    """The midpoint rule after x = sinh u, out to 1e9: the splines' tails are very long."""
    u = (torch.arange(count, dtype=torch.float64) + 0.5) * 43 / count - 21.5
    return u.sinh(), u.cosh() * 43 / count


def integral(circuit, row, variable):
    nodes, weights = whole_line(20_000)
    return (circuit(along(row, variable, nodes)).exp() * weights).sum().item()


@each_leaf
@each_structure
def test_each_marginal_is_the_integral_of_the_one_before_and_the_mass_is_one(leaf, structure):
    circuit, row = built(leaf, structure), [0.3, -0.8, 1.1, 0.2]
    for variable in (2, 0, 3, 1):
        total = integral(circuit, row, variable)
        assert total != pytest.approx(circuit(row).exp().item(), rel=1e-2)
        row[variable] = NAN
        assert total == pytest.approx(circuit(row).exp().item(), rel=1e-4)
    assert circuit(row).item() == pytest.approx(0, abs=1e-10)


@each_leaf
@pytest.mark.parametrize("structure", ["whole", "halved", "learned"])
def test_the_density_on_a_grid_has_unit_mass(leaf, structure):
    nodes, weights = whole_line(900)
    density = built(leaf, structure, 2)(torch.cartesian_prod(nodes, nodes)).exp()
    assert weights @ density.view(900, 900) @ weights == pytest.approx(1, abs=1e-3)


def ks_p_value(draws, circuit, given, variable):
    nodes, weights = whole_line(20_000)
    mass = circuit.conditional_log_prob(along(given, variable, nodes), given).exp() * weights
    return stats.kstest(draws, lambda x: np.interp(x, nodes, mass.cumsum(0) - mass / 2)).pvalue


@each_leaf
@each_structure
def test_conditional_samples_follow_their_conditionals(leaf, structure):
    circuit, given = built(leaf, structure), [1.5, NAN, NAN, -1.0]
    draws = circuit.sample(8000, given, generator=seeded())
    assert (draws[:, 0] == 1.5).all()
    unconditional = circuit.sample(8000, generator=seeded())
    assert min(ks_p_value(draws[:, v], circuit, given, v) for v in (1, 2)) > 1e-3
    assert min(ks_p_value(unconditional[:, v], circuit, [NAN] * 4, v) for v in range(4)) > 1e-3
    assert ks_p_value(draws[:, 1] + 0.3, circuit, given, 1) < 1e-4


@each_leaf
def test_values_drawn_together_keep_their_dependence(leaf):
    """Each second value's conditional CDF, given the first, is uniform."""
    circuit, (nodes, weights) = built(leaf, "whole", 3), whole_line(1500)
    circuit.coupling += 1.5
    draws = circuit.sample(600, [0.5, NAN, NAN], generator=seeded())

    def p_value(points):
        grid = points[:, None].repeat(1, len(nodes), 1)
        grid[:, :, 2] = nodes
        mass = circuit(grid).exp() * weights
        below = (mass * (nodes < points[:, 2:])).sum(1) / mass.sum(1)
        return stats.kstest(below, "uniform").pvalue

    assert p_value(draws) > 1e-3
    draws[:, 2] = draws[:, 2].roll(1)
    assert p_value(draws) < 1e-4


def known_mixture(count, units):
    rng = np.random.default_rng(count)
    factors = rng.standard_normal((units, count, 2 * count))
    means, covariances = rng.standard_normal((units, count)), factors @ factors.mT / count
    circuit = small(count, leaf="multivariate_gaussian", num_units=units, num_replicas=1)
    circuit.requires_grad_(False)
    (scope,) = scopes_of(circuit.architecture.graph, torch.device("cpu"))
    store(scope, torch.tensor(means), torch.tensor(covariances), dict(circuit.named_parameters()))
    return circuit, circuit.root[0].softmax(0).numpy(), means, covariances


@pytest.mark.parametrize(("count", "units"), [(1, 2), (2, 3), (5, 4), (6, 7), (12, 2)])
def test_marginals_are_those_of_scipy(count, units):
    circuit, weights, means, covariances = known_mixture(count, units)
    x = rows(40, count, missing=0.3).numpy()
    x = x[~np.isnan(x).all(1)]
    for row, found in zip(x, circuit(x), strict=True):
        seen = ~np.isnan(row)
        logs = [
            stats.multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(row[seen])
            for mean, covariance in zip(means, covariances, strict=True)
        ]
        assert found == pytest.approx(logsumexp(logs, b=weights), abs=1e-9)


def test_map_of_one_gaussian_is_exact_and_its_conditional_mean():
    circuit, _, (mean,), (covariance,) = known_mixture(3, 1)
    found = circuit.map([2.0, NAN, NAN])
    assert found.exact
    expected = mean + covariance[0] / covariance[0, 0] * (2 - mean[0])
    assert found.values.numpy() == pytest.approx(expected)


def test_map_says_when_it_is_not_exact():
    assert built("multivariate_gaussian", "whole").map().method == "max-product"
    warped = small(2, leaf="multivariate_spline", num_units=1, num_replicas=1).map()
    assert (warped.exact, warped.method) == (False, "max-product below a non-linear transform")


def test_splines_are_continuous_invertible_and_bounded_in_slope():
    raw = 30 * rows(50, 10)
    raw[:, :5] /= 30
    warp, x = Warp(raw), torch.linspace(-12, 12, 2001).sinh().double()[:, None].expand(-1, 50)
    y, log_slope = warp(x)
    assert log_slope.max() == pytest.approx(math.log(100), abs=0.01)
    assert log_slope.max() <= math.log(100) + 1e-9
    assert (y.diff(dim=0) > 0).all()
    assert (y.diff(dim=0) <= 100.001 * x.diff(dim=0)).all()
    torch.testing.assert_close(warp.inverse(y), x, rtol=1e-5, atol=1e-4)


@each_leaf
def test_gradients_reach_every_parameter_through_missing_values(leaf):
    circuit, x = built(leaf, "halved"), rows(6, 4, missing=0.3)
    names, values = zip(*circuit.named_parameters(), strict=True)
    values = [value.clone().requires_grad_() for value in values]
    assert torch.autograd.gradcheck(
        lambda *given: circuit(x, dict(zip(names, given, strict=True))), values, fast_mode=True
    )


@each_leaf
@each_structure
def test_a_saved_circuit_comes_back(leaf, structure, tmp_path):
    circuit, x = built(leaf, structure).transformed(Standardize(1, 2)), rows(20, 4, missing=0.2)
    circuit.save(tmp_path / "circuit.npz")
    assert torch.equal(FlowCircuit.load(tmp_path / "circuit.npz")(x), circuit(x))
    torch.testing.assert_close(circuit(x), circuit.float()(x).double(), rtol=1e-4, atol=1e-4)


@each_leaf
def test_a_far_row_has_a_low_density_and_harms_no_other(leaf):
    circuit = built(leaf, "whole")
    near, far = circuit([[0, 1, 0, 1], [1e200, -1e200, 0, NAN]])
    assert near == pytest.approx(circuit([0, 1, 0, 1]))
    assert far < -1e6


def test_settings_that_do_not_suit_these_leaves_are_refused():
    with pytest.raises(ValueError, match="num_splines is 2"):
        FlowCircuit(3, leaf="multivariate_spline", num_splines=2)
    with pytest.raises(ValueError, match="one-dimensional"):
        FlowCircuit.deterministic([[0.0], [0.0]], leaf="multivariate_gaussian")
