"""Masses beyond a reference, against mixtures whose weights are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, t

from pplbench import Variable
from pplbench.stats.regions import weigh
from pplbench.stats.unconstrained import Coordinates


def mixture(mass, gap, sd):
    return lambda x: np.logaddexp(
        np.log1p(-mass) + norm.logpdf(x).sum(axis=1),
        np.log(mass) + norm.logpdf(x, gap, sd).sum(axis=1),
    )


@pytest.mark.parametrize("dim", [1, 2, 30])
@pytest.mark.parametrize(("mass", "sd"), [(0.5, 1), (0.999, 3), (0.002, 1), (1e-6, 1e-4)])
def test_a_mode_is_weighed_by_its_mass_and_not_its_height(dim, mass, sd):
    rng = np.random.default_rng(dim)
    own, other = rng.normal(size=(2000, dim)), rng.normal(25, sd, (400, dim))
    found = weigh(own, [other], mixture(mass, 25, sd))
    assert np.log(found.mass) == pytest.approx(np.log(mass), abs=0.3)
    assert found.complete and found.real == (mass > 1e-6)


@pytest.mark.parametrize("dim", [1, 10])
@pytest.mark.parametrize("freedom", [3, 1e6])
def test_draws_that_are_too_wide_or_shifted_accuse_no_reference(dim, freedom):
    rng = np.random.default_rng(0)
    for _ in range(10):
        own = rng.standard_t(freedom, (2000, dim))
        wrong = [rng.normal(0, 30, (2000, dim)), rng.normal(own.max() * 1.5, 1, (2000, dim))]
        assert not weigh(own, wrong, lambda x: t.logpdf(x, freedom).sum(axis=1)).real


@pytest.mark.parametrize("bend", [0.5, 3])
def test_draws_that_keep_to_one_arm_of_a_banana_accuse_no_reference(bend):
    def bent(x):
        return np.column_stack([x, bend * x**2 + rng.normal(0, 0.3, x.size)])

    def log_density(points):
        x, y = points.T
        return norm.logpdf(x) + norm.logpdf(y, bend * x**2, 0.3)

    rng = np.random.default_rng(0)
    for _ in range(40):
        own, arm = bent(rng.normal(size=2000)), bent(norm.isf(rng.uniform(0, 4e-4, 2000)))
        assert not weigh(own, [arm], log_density).real


def test_draws_that_are_too_wide_leave_no_doubt_of_the_reference():
    rng = np.random.default_rng(0)
    for dim in (1, 3, 10) * 5:
        own, wide = rng.normal(size=(4000, dim)), rng.normal(0, 3, (2000, dim))
        assert weigh(own, [wide], lambda x: norm.logpdf(x).sum(axis=1)).complete


def test_a_mode_is_seen_where_no_single_parameter_shows_it():
    rng, turn = np.random.default_rng(0), np.array([[1, 1], [1, -1]])
    own, other = (rng.normal([0, centre], [1, 0.02], (2000, 2)) @ turn for centre in (0, 1))

    def log_density(x):
        along, across = (x @ turn / 2).T
        return norm.logpdf(along) + np.logaddexp(*norm.logpdf(across, [[0], [1]], 0.02))

    assert weigh(own, [other], log_density).mass == pytest.approx(0.5, abs=0.05)


@given(st.integers(0, 1000))
def test_coordinates_come_back_with_the_right_jacobian(seed):
    variables = {
        "scale": Variable(support="positive"),
        "p": Variable({"i": 2}, "unit"),
        "w": Variable({"i": 2, "j": 3}, "simplex"),
        "x": Variable({"i": 2}, fixed=np.array([7, np.nan])),
    }
    example = {"scale": np.ones(1), "p": np.ones((1, 2)), "w": np.ones((1, 2, 3)) / 3}
    coordinates = Coordinates(variables, example | {"x": np.full((1, 2), 7)})

    def free(points):
        v = coordinates.values(points)[0]
        return np.column_stack(
            [v["scale"], v["p"], v["w"][:, 0, :2], v["w"][:, 1, :2], v["x"][:, 1]]
        )

    point, steps = np.random.default_rng(seed).normal(size=(1, 8)), 1e-6 * np.eye(8)
    values, jacobian = coordinates.values(point)
    np.testing.assert_allclose(coordinates.points(values), point, atol=1e-12)
    numerical = np.linalg.slogdet((free(point + steps) - free(point - steps)) / 2e-6)[1]
    assert jacobian[0] == pytest.approx(numerical, abs=1e-5) and values["x"][0, 0] == 7
