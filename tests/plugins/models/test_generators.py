"""Each generator against its maths.

Every generated quantity goes through its own distribution function, given what it depends on, and
must come out uniform. The same checks must reject a generator with one fault planted in it.
"""

import tracemalloc
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import pplbench_crowd.model
from pplbench import InputError, get_model

SEEDS = 200
# Of a right generator failing one check; about 30 checks are made.
FALSE_ALARM = 1e-4


def discrete(probabilities, values, rng):
    """A uniform position within each value's stretch of its distribution function."""
    values = np.asarray(values)[..., None]
    index = np.arange(probabilities.shape[-1])
    shares = (index < values) + (index == values) * rng.random(values.shape)
    return (probabilities * shares).sum(axis=-1)


def bernoulli(on, values, rng):
    return discrete(np.stack([1 - on, on], axis=-1), values, rng)


def uniform_index(size, values, rng):
    return (values + rng.random(np.shape(values))) / size


def both(problem, name):
    return np.concatenate([problem.train[name], problem.test[name]])


def linear(m, problem):
    alpha, beta, x = float(problem.truth.alpha), problem.truth.beta.values, both(problem, "X")
    priors = {
        "alpha": special.ndtr(alpha / m.alpha_scale),
        "beta": special.ndtr((beta - m.beta_loc) / m.beta_scale),
    }
    return x, alpha + x @ beta, priors


def logistic(m, problem, rng):
    x, mean, priors = linear(m, problem)
    scales = x.std(axis=0)  # With 200 rows, their error is negligible beside rho.
    return priors | {
        "scales": special.ndtr(np.log(scales) / m.rho),
        "X": special.ndtr(x[:20] / scales),
        # Folded by the likelier outcome, or errors on either side would cancel.
        "Y": bernoulli(special.expit(abs(mean)), both(problem, "Y") == (mean > 0), rng),
    }


def robust(m, problem, rng):
    x, mean, priors = linear(m, problem)
    nu, sigma = float(problem.truth.nu), float(problem.truth.sigma)
    return priors | {
        "nu": special.gammainc(2, nu / 10),
        "sigma": -np.expm1(-sigma / m.sigma_mean),
        "X": special.ndtr(x[:20] / 10),
        "Y": 2 * special.stdtr(nu, -abs(both(problem, "Y") - mean) / sigma),
    }


def noisy_or(m, problem, rng):
    weights, active = problem.train.edge_weight, problem.truth.active.values
    assert active[0] == 1 and not np.triu(weights).any()
    on, topics = -np.expm1(-weights @ active), len(active)
    child, parent = weights[:, 1:].nonzero()
    fanout = stats.poisson.pmf(np.arange(40), m.avg_fanout)
    fanout[:2] = 0, fanout[:2].sum()
    later = len(weights) - parent - 2
    sentences, words = both(problem, "S"), on[topics:]
    return {
        "leak": -np.expm1(-weights[1:, 0] / m.avg_leak_weight),
        "weight": -np.expm1(-weights[child, parent + 1] / m.avg_topic_weight),
        "fanout": discrete(fanout, np.bincount(parent), rng),
        "children": uniform_index(later, child - parent - 2, rng),
        "active": bernoulli(on[1:topics], active[1:], rng),
        "S": bernoulli(words, sentences, rng),
        "independence": bernoulli(2 * words * (1 - words), sentences[0] != sentences[1], rng),
    }


def crowd(m, problem, rng):
    prev, confusion, classes = (array.values for array in problem.truth.data_vars.values())
    labelers, labels = problem.train.labelers.values, problem.train.labels.values
    assert (np.diff(np.sort(both(problem, "labelers"))) > 0).all()
    count, right = m.num_categories, m.concentration * m.expected_correctness
    wrong = (m.concentration - right) / (count - 1)
    return {
        "prev": special.betainc(1 / count, 1 - 1 / count, prev[0]),
        "diagonal": special.betainc(right, m.concentration - right, confusion.diagonal(0, 1, 2)),
        "off diagonal": special.betainc(wrong, m.concentration - wrong, confusion[:, 0, 1]),
        "classes": discrete(prev, classes, rng),
        "mixture": bernoulli(np.sum(prev**2), classes[::2] == classes[1::2], rng),
        "first labeler": uniform_index(m.k, labelers[:, 0], rng),
        "last labeler": uniform_index(m.k, labelers[:, -1], rng),
        "labels": discrete(confusion[labelers, classes[:, None]], labels, rng),
    }


def schools(m, problem, rng):
    z = {name: array.values for name, array in problem.truth.data_vars.items()}
    state, district, kind = (problem.test.attrs[f"{g}_idx"] for g in ("state", "district", "type"))
    mean = z["beta_state"][state] + z["beta_district"][state, district] + z["beta_type"][kind]
    mean += z["beta_baseline"]
    train, test = (
        (part.Y.values - mean) / part.sigma.values for part in (problem.train, problem.test)
    )
    result = {
        "baseline": 2 * special.stdtr(m.dof_baseline, -abs(z["beta_baseline"]) / m.scale_baseline),
        "state": uniform_index(m.num_states, state, rng),
        "district": uniform_index(m.num_districts_per_state, district, rng),
        "type": uniform_index(m.num_types, kind, rng),
        "sigma": both(problem, "sigma") - 0.5,
        "Y": special.ndtr([train, test]),
        "fresh noise": special.ndtr((train - test) / np.sqrt(2)),
    }
    for group in ("state", "district", "type"):
        sd = z[f"sigma_{group}"]
        result[f"sigma_{group}"] = np.arctan(sd / getattr(m, f"scale_{group}")) * 2 / np.pi
        result[f"beta_{group}"] = special.ndtr(z[f"beta_{group}"] / sd)
    return result


# The check, its model's arguments, and a fault per quantity: arguments that are misread.
CASES = {
    "logistic_regression": (
        logistic,
        {"n": 200, "k": 3, "alpha_scale": 2, "beta_scale": 0.5, "beta_loc": 0.3, "rho": 1.5},
        {"alpha": {"alpha_scale": 8}, "beta": {"beta_loc": 0}, "scales": {"rho": 3}},
    ),
    "robust_regression": (
        robust,
        {"n": 100, "k": 3, "alpha_scale": 2, "beta_scale": 0.5, "beta_loc": 0.3, "sigma_mean": 3},
        {"sigma": {"sigma_mean": 1 / 3}, "beta": {"beta_scale": 0.25}},
    ),
    "noisy_or_topic": (
        noisy_or,
        {"num_topics": 10, "num_words": 30, "avg_leak_weight": 0.4, "avg_topic_weight": 2},
        {"weight": {"avg_topic_weight": 0.5}, "fanout": {"avg_fanout": 4}},
    ),
    "crowd_sourced_annotation": (
        crowd,
        {"n": 80, "k": 5, "expected_correctness": 0.6, "concentration": 4},
        {"diagonal": {"concentration": 10}},
    ),
    "n_schools": (
        schools,
        {"n": 40, "dof_baseline": 1, "scale_state": 3, "scale_district": 0.5, "num_types": 3},
        {"sigma_state": {"scale_state": 9}, "baseline": {"dof_baseline": 30}},
    ),
}


def rejected(name, generate):
    check, args, _ = CASES[name]
    model, rng, pooled = get_model(name, **args), np.random.default_rng(12345), defaultdict(list)
    for seed in range(SEEDS):
        for quantity, values in check(model, generate(model, seed), rng).items():
            pooled[quantity].append(np.ravel(values))
    return {
        quantity
        for quantity, values in pooled.items()
        if not stats.kstest(np.concatenate(values), "uniform", method="asymp").pvalue > FALSE_ALARM
    }


@pytest.mark.parametrize("name", CASES)
def test_distribution(name):
    assert not rejected(name, lambda model, seed: model.generate(seed))


@pytest.mark.parametrize("name", CASES)
def test_misread_arguments_are_rejected(name):
    faults = CASES[name][2]
    wrong = {key: value for fault in faults.values() for key, value in fault.items()}
    assert rejected(name, lambda model, seed: replace(model, **wrong).generate(seed)) >= set(faults)


def test_one_class_shared_by_all_items_is_rejected():
    def generate(model, seed):
        problem = model.generate(seed)
        classes = problem.truth.true_label.values
        classes[:] = classes[0]
        problem.train.labels.values[:] = pplbench_crowd.model._answers(
            np.random.default_rng([seed, 1]),
            problem.truth.confusion_matrix.values,
            problem.train.labelers.values,
            classes,
        )
        return problem

    assert "mixture" in rejected("crowd_sourced_annotation", generate)


def test_a_test_sentence_copied_from_training_is_rejected():
    def generate(model, seed):
        problem = model.generate(seed)
        return replace(problem, test=problem.train)

    assert "independence" in rejected("noisy_or_topic", generate)


def test_the_seed_decides_everything(model):
    first, again, other = model.generate(1), model.generate(1), model.generate(2)
    for part in ("train", "test", "truth"):
        xr.testing.assert_identical(getattr(first, part), getattr(again, part))
        assert not getattr(first, part).identical(getattr(other, part))


def test_the_truth_has_each_variable_in_its_declared_shape(model):
    problem = model.generate(0)
    for name, variable in model.variables(problem.train).items():
        assert dict(problem.truth[name].sizes) == dict(
            zip(variable.dims, variable.shape, strict=True)
        )


@pytest.mark.parametrize("name", [name for name in CASES if name != "n_schools"])
def test_the_split(name):
    problem = get_model(name, n=11, train_frac=0.7).generate(0)
    assert (problem.train.attrs["n"], problem.test.attrs["n"]) == (7, 4)
    assert not get_model(name, n=11, train_frac=1).generate(0).has_test
    with pytest.raises(InputError, match=r"train_frac.*leaves none"):
        get_model(name, n=11, train_frac=0.05).generate(0)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, "n") for name in CASES),
        ("logistic_regression", "k"),
        ("robust_regression", "k"),
        ("noisy_or_topic", "num_topics"),
        ("noisy_or_topic", "num_words"),
        ("crowd_sourced_annotation", "k"),
        ("crowd_sourced_annotation", "num_categories"),
        ("n_schools", "num_states"),
        ("n_schools", "num_types"),
    ],
)
def test_data_that_cannot_fit_in_memory_is_refused(name, size):
    for value in (10**13, 10**400):
        with pytest.raises(InputError, match=r"model\.args: the data needs about .* GB.*Lower n"):
            get_model(name, **{size: value})


def test_the_estimate_of_memory_is_within_a_factor_of_two(example, monkeypatch):
    name, estimates = example[0], []
    module = type(get_model(name)).__module__
    monkeypatch.setattr(f"{module}.require_room", lambda size, *_: estimates.append(size))
    model = get_model(name, n=20_000)
    tracemalloc.start()
    try:
        model.generate(0)
        assert 0.5 < estimates[0] / tracemalloc.get_traced_memory()[1] < 2
    finally:
        tracemalloc.stop()
