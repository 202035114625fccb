from functools import reduce

import pytest
import torch
from pyro.distributions.transforms.spline import _monotonic_rational_spline
from scipy import stats

from benchmarks.pfc_plain import pyro_spline
from pplbench_pfc import spline
from pplbench_pfc.leaves import Leaves, Normal, StudentT3
from tests.plugins.pfc.circuits import rows, whole_line


def raw(count, bins=8, seed=0):
    return rows(count + seed, 4 * bins - 1, sd=1)[:count]


def test_the_spline_matches_the_published_vector():
    def as_logits(sizes):
        return (torch.tensor(sizes, dtype=torch.float64) / 4 - 0.001).log()

    slope = torch.tensor([0.5 - 0.001], dtype=torch.float64).expm1().log()
    splits = ((torch.tensor([0.5, 0.25], dtype=torch.float64) - 0.025) / 0.95).logit()
    pieces = spline.from_raw(
        torch.cat([as_logits([2, 2]), as_logits([1, 3]), slope, splits])[None], 2
    )
    leaf, one = Leaves([pieces], StudentT3), torch.ones(1, 1, dtype=torch.float64)
    z, log_slope = pieces.forward(one)
    mode = leaf.mode()
    found = [z, log_slope.exp(), leaf.log_density(one), mode, leaf.log_density(mode[None]).exp()]
    expected = [0.658140, 1.800589, -0.682506, 0.570636, 0.872955]
    assert [value.item() for value in found] == pytest.approx(expected, abs=1e-6)


def test_the_spline_matches_pyros_class():
    values, x = raw(50), rows(400, 50)
    pieces, theirs = spline.from_raw(values, 3), pyro_spline(values, 3)
    z, log_slope = (part.T for part in pieces.forward(x.T))
    expected_z, expected_log_slope = theirs.spline_op(x)
    # Pyro's end slopes are 0.999, which shows only in the outer bins.
    inner = (x > pieces.x0[:, 3] + 1e-5) & (x < pieces.x0[:, -3]) | (x.abs() > 3)
    assert 0.5 < inner.double().mean() < 1
    torch.testing.assert_close(z[inner], expected_z[inner], atol=1e-5, rtol=0)
    torch.testing.assert_close(log_slope[inner], expected_log_slope[inner], atol=1e-5, rtol=0)
    torch.testing.assert_close(log_slope, expected_log_slope, atol=2e-3, rtol=0)
    assert not torch.allclose(z, pyro_spline(values.flip(1), 3).spline_op(x)[0], atol=0.1)


@pytest.mark.parametrize("inverse", [False, True])
def test_the_spline_matches_pyros_formula_with_unit_end_slopes(inverse):
    values, x = raw(50), rows(400, 50)
    widths, heights, slopes, splits = pyro_spline(values, 3)._params()
    expected, _ = _monotonic_rational_spline(
        x, widths, heights, slopes + 0.001, splits, inverse, bound=3, min_derivative=0, eps=0
    )
    pieces = spline.from_raw(values, 3)
    found = pieces.inverse(x.T) if inverse else pieces.forward(x.T)[0]
    torch.testing.assert_close(found.T, expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_spline_is_the_identity_from_the_bound_on(dtype):
    values = raw(200).to(dtype).requires_grad_()
    x = torch.tensor([-100, -3, 0, 3, 3.000001, 100], dtype=dtype).repeat(200, 1).requires_grad_()
    pieces = spline.from_raw(values, 3)
    z, log_slope = pieces.forward(x)
    back = pieces.inverse(z)
    outside = x.abs() >= 3
    torch.testing.assert_close(z[outside], x[outside])
    assert (log_slope[outside] == 0).all()
    torch.testing.assert_close(back, x, atol=1e4 * torch.finfo(dtype).eps, rtol=0)
    for grad in torch.autograd.grad((z + log_slope + back).sum(), [values, x]):
        assert grad.isfinite().all()


@pytest.mark.parametrize("splines", [1, 2])
def test_even_a_spiky_leaf_has_unit_mass(splines):
    """Quadrature piece by piece, with nodes crowded at both ends, where the spikes are."""
    flows = [spline.from_raw(raw(30, seed=n), 3) for n in range(splines)]
    knots = reduce(spline.Pieces.then, flows).x0[:, 1:, None]
    u = torch.linspace(-25, 25, 201, dtype=torch.float64).sigmoid()
    widths = knots.diff(dim=1)
    x, weights = knots[:, :-1] + widths * u, widths * u * (1 - u) * 0.25
    inside = (Leaves(flows, StudentT3).log_density(x.flatten(1)).exp() * weights.flatten(1)).sum(1)
    assert inside.numpy() + 2 * stats.t(3).sf(3) == pytest.approx(1, abs=1e-7)


def test_two_splines_compose_into_one_table():
    inner, outer = spline.from_raw(raw(100), 3), spline.from_raw(raw(100, seed=1), 3)
    x = rows(300, 100).T
    middle, first = inner.forward(x)
    z, second = outer.forward(middle)
    torch.testing.assert_close(inner.then(outer).forward(x), (z, first + second))


@pytest.mark.parametrize("base", [StudentT3, Normal])
@pytest.mark.parametrize("splines", [1, 2, 3])
def test_no_grid_point_beats_the_mode(base, splines):
    leaves = Leaves([spline.from_raw(raw(100, seed=n), 3) for n in range(splines)], base)
    grid = torch.linspace(-4, 4, 8001, dtype=torch.float64).repeat(100, 1)
    best = leaves.log_density(grid).amax(1)
    peak = leaves.log_density(leaves.mode()[:, None])[:, 0]
    assert (best <= peak + 1e-9).all()
    # The image of the base's mode is the tempting wrong answer.
    median = grid[:, :1] * 0
    for flow in reversed(leaves.flows):
        median = flow.inverse(median)
    assert (best > leaves.log_density(median)[:, 0] + 1e-9).sum() > 50


def test_the_base_is_student_t_with_three_degrees_of_freedom():
    z = whole_line(999)[0]
    assert StudentT3.log_density(z).numpy() == pytest.approx(stats.t(3).logpdf(z))
    assert StudentT3.log_cdf(z).numpy() == pytest.approx(stats.t(3).logcdf(z), rel=1e-6, abs=1e-9)
