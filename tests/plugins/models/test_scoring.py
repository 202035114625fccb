"""`pplbench.score`, against the oracles and at the edges of floating point."""

import json
import math
import tracemalloc

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from pplbench import InputError, get_model, score
from pplbench.scoring import predictive

LOGISTIC, ROBUST = get_model("logistic_regression"), get_model("robust_regression")


def oracles(shared, name):
    files = sorted((shared / "oracles").glob(f"{name}__*.json"))
    assert len(files) == 2
    for file in files:
        oracle = json.loads(file.read_text())
        draws, data = (
            xr.Dataset({key: (x["dims"], x["data"]) for key, x in oracle[part].items()})
            for part in ("draws", "test")
        )
        data.attrs = oracle["attrs"]
        expected = np.array(oracle["log_likelihood"], float)
        yield get_model(name, **oracle["args"]), draws, data, expected


def shuffled_axes(dataset, rng):
    return dataset.map(lambda x: x.transpose(*rng.permutation(x.dims)), keep_attrs=True)


def test_oracles_in_any_axis_order(shared, example):
    rng = np.random.default_rng(0)
    for model, draws, data, expected in oracles(shared, example[0]):
        for _ in range(4):
            result = score(model, draws, data)
            np.testing.assert_allclose(result.log_likelihood, expected, rtol=1e-9)
            assert result.pll == pytest.approx(special.logsumexp(expected) - np.log(8), rel=1e-9)
            draws, data = shuffled_axes(draws, rng), shuffled_axes(data, rng)


def test_the_oracles_reject_slightly_wrong_draws(shared):
    for model, draws, data, expected in oracles(shared, "robust_regression"):
        wrong = score(model, draws.assign(nu=draws.nu * (1 + 1e-6)), data)
        assert not np.allclose(wrong.log_likelihood, expected, rtol=1e-9, atol=0)


@pytest.mark.parametrize(("elements", "rows"), [(2**18, 2**12), (100, 37)])
def test_chains_and_blocks_change_nothing(shared, example, monkeypatch, elements, rows):
    monkeypatch.setattr(predictive, "_BLOCK_ELEMENTS", elements)
    monkeypatch.setattr(predictive, "_BLOCK_ROWS", rows)
    model, draws, data, expected = next(oracles(shared, example[0]))
    chains = xr.concat([draws.isel(draw=slice(4)), draws.isel(draw=slice(4, 8))], "chain")
    result = score(model, chains.transpose(..., "draw", "chain"), data)
    np.testing.assert_allclose(result.log_likelihood, expected.reshape(2, 4), rtol=1e-9)
    pointwise = special.logsumexp(model.log_likelihood(draws, data), axis=0) - np.log(8)
    np.testing.assert_allclose(result.pointwise, pointwise, rtol=1e-9, atol=1e-14)
    assert result.lpd == pytest.approx(pointwise.mean())
    assert result.lpd_se == pytest.approx(stats.sem(pointwise))


def regression(y, alpha, **scalars):
    """Draws of an intercept alone, and rows with these outcomes."""
    alpha = np.atleast_1d(alpha)
    draws = {"alpha": ("draw", alpha), "beta": (("draw", "feature"), np.zeros((alpha.size, 1)))}
    draws |= {name: ("draw", np.full(alpha.size, value)) for name, value in scalars.items()}
    data = {"X": (("item", "feature"), np.ones((len(y), 1))), "Y": ("item", y)}
    return xr.Dataset(draws), xr.Dataset(data)


@pytest.mark.parametrize("y", [0, 1])
def test_extreme_logits(y):
    sizes = np.array([0, 1e-300, 1e-9, 1, 36, 37, 47, 100, 650, 710, 746, 1e4, 1e300])
    logits = np.concatenate([sizes, -sizes])
    result = score(LOGISTIC, *regression([y], logits))
    expected = special.log_expit((2 * y - 1) * logits)
    np.testing.assert_allclose(result.log_likelihood, expected, rtol=1e-12, atol=1e-303)


def test_ordinary_and_tiny_terms_in_one_draw():
    logits = np.array([-1e4, -100, -40, -9, 0, 3, 40, 699])
    draws, data = regression(np.zeros(8), 0.0)
    draws.beta[:], data.X[:] = 1, logits[:, None]
    result = LOGISTIC.log_likelihood(draws, data)[0]
    np.testing.assert_allclose(result, special.log_expit(-logits), rtol=1e-12, atol=2e-20)


@given(st.integers(1, 40), st.integers(1, 70), st.floats(-60, 0), st.floats(0.01, 40))
def test_the_logistic_shortcut_is_exact_or_declines(num_draws, rows, alpha, spread):
    rng = np.random.default_rng(rows)
    draws, data = regression(np.zeros(rows), rng.normal(alpha, 0.1, num_draws))
    draws.beta[:], data.X[:] = spread, rng.normal(size=(rows, 1))
    expected = special.log_expit(-draws.alpha.values[:, None] - spread * data.X.values[:, 0])
    ordinary = (np.abs(expected.min(axis=1) + 25) < 24).all()
    assert LOGISTIC.likelihood_sums(draws, data) or not ordinary
    result = score(LOGISTIC, draws, data)
    np.testing.assert_allclose(result.log_likelihood, expected.sum(axis=1), rtol=1e-11)
    pointwise = special.logsumexp(expected, axis=0) - np.log(num_draws)
    np.testing.assert_allclose(result.pointwise, pointwise, rtol=1e-11, atol=1e-14)


def test_a_subclass_is_not_scored_by_the_shortcut_that_it_inherits():
    class Clipped(type(LOGISTIC)):
        def log_likelihood(self, draws, data):
            return super().log_likelihood(draws, data).clip(min=-1)

    clipped, (draws, data) = Clipped(**vars(LOGISTIC)), regression([0], [0.0, 3.0])
    assert clipped.likelihood_sums(draws, data)[0][1] < -3
    assert score(clipped, draws, data).log_likelihood == pytest.approx([-np.log(2), -1])


def test_pointwise_scores_survive_underflow_and_overflow():
    far = score(LOGISTIC, *regression([0, 1], [2000.0, 2001.0]))
    assert far.pointwise == pytest.approx([-2000 + np.log((1 + np.exp(-1)) / 2), 0], rel=1e-12)
    sharp = score(ROBUST, *regression([0.0], [0.0, 0.0], nu=1.0, sigma=1e-310))
    assert sharp.lpd == pytest.approx(-np.log(np.pi) - np.log(1e-310), rel=1e-12)


@given(st.integers(-300, 300), st.integers(-300, 300))
def test_extreme_scales_against_the_cauchy_in_exact_arithmetic(residual, scale):
    result = score(ROBUST, *regression([10.0**residual], 0.0, nu=1.0, sigma=10.0**scale))
    power = 2 * (residual - scale)
    log1p_square = math.log(1 + 10 ** abs(power)) + min(power, 0) * math.log(10)
    expected = -math.log(math.pi) - scale * math.log(10) - log1p_square
    assert result.pll == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("nu", [1e-12, 1e-3, 0.5, 30, 1e4, 3e4, 1e7, 1e13, 1e300, np.inf])
def test_extreme_degrees_of_freedom(nu):
    y = np.array([0.0, 0.3, -4.0])
    result = score(ROBUST, *regression(y, 0.0, nu=nu, sigma=2.0))
    reference = stats.t(nu, scale=2) if nu < 1e12 else stats.norm(scale=2)
    np.testing.assert_allclose(result.pointwise, reference.logpdf(y), rtol=1e-9)


def test_noisy_or_with_zero_tiny_and_huge_weights():
    model = get_model("noisy_or_topic", num_topics=1, num_words=3)
    weights = np.array([[0, 0], [1, 0], [0, 0], [0, 1e-300], [50, 0]])
    draws = xr.Dataset({"active": (("draw", "topic"), [[1, 0], [1, 1]])})

    def totals(sentence):
        data = xr.Dataset({"S": (("sentence", "word"), [sentence])}, attrs={"edge_weight": weights})
        return score(model, draws, data)

    assert totals([0, 0, 0]).log_likelihood.tolist() == [-50, -50]
    assert totals([0, 0, 1]).log_likelihood == pytest.approx([-np.exp(-50)] * 2, rel=1e-12, abs=0)
    assert totals([0, 1, 1]).log_likelihood == pytest.approx([-np.inf, np.log(1e-300)])
    assert totals([0, 1, 1]).pll == pytest.approx(np.log(0.5e-300))
    impossible = totals([1, 0, 0])
    assert impossible.pll == impossible.lpd == -np.inf and np.isnan(impossible.lpd_se)


def test_crowd_with_zero_probabilities_and_very_many_labels():
    model = get_model("crowd_sourced_annotation")
    confusion = [[[[1, 0], [0, 1]]], [[[1, 0], [0, 1]]], [[[0.5, 0.5], [0, 1]]]]
    draws = xr.Dataset(
        {
            "prev": (("draw", "true_category"), [[0.25, 0.75], [0, 1], [1, 0]]),
            "confusion_matrix": (("draw", "labeler", "true_category", "obs_category"), confusion),
        }
    )
    dims, labels = ("item", "item_label"), np.zeros((2, 2000), int)
    labels[1, 0] = 1
    data = xr.Dataset({"labelers": (dims, 0 * labels), "labels": (dims, labels)})
    expected = [[np.log(0.25), -np.inf], [-np.inf, -np.inf], [2000 * np.log(0.5)] * 2]
    np.testing.assert_allclose(model.log_likelihood(draws, data), expected, rtol=1e-9)
    assert score(model, draws, data).pointwise[1] == pytest.approx(expected[2][1] - np.log(3))


def test_a_nan_draw_never_gives_a_plausible_score(model):
    problem = model.generate(0)
    draws = problem.truth[list(model.variables(problem.train))].expand_dims(draw=2)
    result = score(model, draws.where(xr.DataArray([True, False], dims="draw")), problem.test)
    assert np.isfinite(result.log_likelihood[0])
    assert np.isnan([result.log_likelihood[1], result.pll, result.lpd]).all()


def test_labelled_features_are_matched_by_label():
    problem = LOGISTIC.generate(0)
    draws = problem.truth.expand_dims(draw=1)
    backwards = draws.isel(feature=slice(None, None, -1))
    expected = score(LOGISTIC, draws, problem.test).pll
    assert score(LOGISTIC, backwards, problem.test).pll == expected
    assert score(LOGISTIC, backwards.drop_vars("feature"), problem.test).pll != expected


def test_indexes_that_count_from_one_are_refused():
    schools = get_model("n_schools", n=6, num_states=3)
    problem = schools.generate(0)
    wrong_schools = problem.train.assign_attrs(state_idx=np.array([1, 2, 3]))
    crowd = get_model("crowd_sourced_annotation", n=6, k=3)
    rows, truth = crowd.generate(0).train, crowd.generate(0).truth
    for model, draws, data in [
        (schools, problem.truth, wrong_schools),
        (crowd, truth, rows.assign(labelers=rows.labelers + 1)),
    ]:
        with pytest.raises(InputError, match=r"3\. Indexes count from 0"):
            model.inputs(data)
        with pytest.raises(InputError, match=r"3\. Indexes count from 0"):
            score(model, draws.expand_dims(draw=1), data)


def test_memory_stays_far_below_draws_times_rows():
    draws, data = regression(np.zeros(20_000), np.zeros(500))
    tracemalloc.start()
    try:
        score(LOGISTIC, draws, data)
        assert tracemalloc.get_traced_memory()[1] < 8 * 20_000 * 500 / 5
    finally:
        tracemalloc.stop()
