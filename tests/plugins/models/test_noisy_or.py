from itertools import product

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

from pplbench import InputError, Problem, get_model


def brute_force(data):
    weights, topics = data.edge_weight, data.edge_weight.shape[1]
    states = np.array([(1, *rest) for rest in product((0, 1), repeat=topics - 1)])
    on = 1 - np.exp(-states @ weights.T)
    log_joint = stats.bernoulli.logpmf(states[:, 1:], on[:, 1:topics]).sum(axis=1)
    log_joint += stats.bernoulli.logpmf(data.S.values, on[:, None, topics:]).sum(axis=(1, 2))
    return special.softmax(log_joint) @ states


@pytest.mark.parametrize(("topics", "sentences"), [(1, 2), (3, 8), (8, 2), (9, 4), (11, 2)])
def test_enumeration_matches_brute_force(topics, sentences):
    model = get_model(
        "noisy_or_topic", n=sentences, num_topics=topics, num_words=12, avg_leak_weight=0.4
    )
    for seed in range(3):
        problem = model.generate(seed)
        exact, expected = model.reference(problem), brute_force(problem.train)
        np.testing.assert_allclose(exact.mean.active, expected, rtol=1e-9)
        np.testing.assert_allclose(exact.sd.active**2, expected * (1 - expected), atol=1e-12)
        kurtosis = 3 + stats.bernoulli.stats(expected[1:], moments="k")
        np.testing.assert_allclose(exact.kurtosis.active[1:], kurtosis, rtol=1e-6)
    assert not np.allclose(exact.mean.active, brute_force(problem.test))


def test_twenty_topics_are_enumerated_and_more_are_not():
    """With no edges between topics and one word each, every topic has its own closed form."""
    rng = np.random.default_rng(0)
    prior, leak, weight = rng.exponential(0.5, (3, 20))
    weights = np.zeros((41, 21))
    weights[1:, 0], weights[21:, 1:] = np.append(prior, leak), np.diag(weight)
    data = xr.Dataset(
        {"S": (("sentence", "word"), np.ones((1, 20)))}, attrs={"edge_weight": weights}
    )
    odds = np.expm1(prior) * np.expm1(-leak - weight) / np.expm1(-leak)
    exact = get_model("noisy_or_topic", num_topics=20).reference(Problem(data))
    np.testing.assert_allclose(exact.mean.active[1:], odds / (1 + odds), rtol=1e-9)
    larger = get_model("noisy_or_topic", num_topics=21)
    assert larger.reference(larger.generate(0)) is None


def test_programs_get_only_the_edges_of_a_large_graph():
    model = get_model("noisy_or_topic", num_topics=100, num_words=3000)
    data = model.generate(0).train
    inputs = model.inputs(data)
    edges = inputs["topic_weight"].size + inputs["word_weight"].size
    assert edges == np.count_nonzero(data.edge_weight[:, 1:])
    assert sum(map(np.size, inputs.values())) < data.edge_weight.size / 40


def test_topic_accuracy_counts_topics_that_most_draws_get_right():
    model = get_model("noisy_or_topic", num_topics=4)
    problem = model.generate(0)
    draws = np.tile(problem.truth.active.values, (1, 4, 1))
    draws[0, :1, 1] ^= 1  # Still right.
    draws[0, :2, 2] ^= 1  # An even split.
    draws[0, :3, 3] ^= 1  # Wrong.
    found = model.evaluate(xr.Dataset({"active": (("chain", "draw", "topic"), draws)}), problem, [])
    assert found.metrics == {"topic_accuracy": 2.5 / 4}
    assert model.variables(problem.train)["active"].free.tolist() == [False, *[True] * 4]


def test_a_graph_with_a_cycle_is_refused():
    model = get_model("noisy_or_topic", num_topics=3)
    data = model.generate(0).train
    data.edge_weight[1, 2] = 1
    with pytest.raises(InputError, match="parents come first"):
        model.inputs(data)
