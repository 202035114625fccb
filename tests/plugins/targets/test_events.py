"""Events catch draws whose means and variances are right and whose shape is not."""

import numpy as np
import pytest

from tests.plugins.targets.exact import LIMIT, NAMES, Case

N = 20_000
INDEPENDENT = ("gaussian", "ill_conditioned_gaussian", "student_t", "mixture")


def worst(case, draws):
    return max(case.event_errors([draws]).values())


@pytest.mark.parametrize("name", NAMES)
def test_uniform_draws_with_the_right_moments_fail(name):
    case, rng = Case(name), np.random.default_rng(0)
    right = case.model.reference(case.problem)
    draws = {
        key: mean.values + right.sd[key].values * rng.uniform(-1, 1, (N, *mean.shape)) * 3**0.5
        for key, mean in right.mean.items()
    }
    if name == "funnel":
        draws["x"] = draws.pop("z") * np.exp(draws["omega"] / 2)[:, None]
    assert worst(case, draws) > 2 * LIMIT


@pytest.mark.parametrize("name", [name for name in NAMES if name not in INDEPENDENT])
def test_right_marginals_without_their_dependence_fail(name):
    case, rng = Case(name), np.random.default_rng(0)
    draws = {key: rng.permuted(array, axis=0) for key, array in case.draws(N).items()}
    assert worst(case, draws) > 2 * LIMIT


@pytest.mark.parametrize("name", INDEPENDENT)
def test_right_marginals_with_a_false_dependence_fail(name):
    case = Case(name)
    x = case.draws(N)["x"]
    x[: N // 5].sort(axis=0)
    assert worst(case, {"x": x}) > 2 * LIMIT


def test_a_multivariate_t_is_not_independent_ones():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((N, 20)) / np.sqrt(rng.chisquare(5, (N, 1)) / 5)
    errors = Case("student_t").event_errors([{"x": x}])
    assert errors["x below its 1% quantile"] < LIMIT
    assert errors["the largest |x| below its 5% quantile"] > 2 * LIMIT


@pytest.mark.parametrize("name", NAMES)
def test_events_are_well_formed(name):
    case = Case(name)
    draws = case.draws(7)
    events = case.events(draws)
    assert len({event.name for event in events}) == len(events)
    for event in events:
        assert event.happened.dtype == bool and event.happened.shape[:2] == (1, 7)
        assert event.happened.size and 0 < event.probability < 1
    shown = {event.name: round(event.probability, 4) for event in events if event.shown}
    assert shown == {"funnel": {"omega < -5": 0.0478}, "mixture": {"x[0] < 0": 0.3}}.get(name, {})

    turned = case.as_chain(draws).transpose(..., "draw", "chain")
    for event, same in zip(events, case.model.known_events(turned, case.problem), strict=True):
        assert np.array_equal(event.happened, same.happened)
