"""beanmachine.graph has no density to check, so its programs meet exact posterior moments."""

import numpy as np
import pytest

import pplbench
from tests.plugins.stan import exact

CROWD = "crowd_sourced_annotation"
CASES = {name: exact.CASES[name] for name in ("logistic_regression", "n_schools")}
CASES[CROWD] = exact.CASES[CROWD] | {"num_categories": 2}
WRONG = exact.WRONG | {CROWD: {"concentration": 20}}


def entry(method, name=None, **others):
    legend = {"name": name or method}
    return {"name": "beanmachine.graph", "inference": {"class": method}, "legend": legend, **others}


def spec(model, entries, iterations=20, **args):
    chosen = {"class": model, "args": CASES.get(model, {}) | args, "seed": exact.SEED}
    return {"model": chosen, "iterations": iterations, "trials": 2, "ppls": entries}


@pytest.mark.parametrize("model", CASES)
def test_draws_match_the_exact_posterior(run_spec, model, monkeypatch):
    monkeypatch.setitem(exact.CASES, model, CASES[model])
    methods = ["nuts", "nmc", *["hmc"] * (model == "logistic_regression")]
    run = run_spec(spec(model, [entry(method) for method in methods], 3000) | {"num_warmup": 500})
    case = {"num_categories": 2} if model == CROWD else {}
    for method in methods:
        assert exact.largest_z(run.posterior(method), model, **case) < 4.5
    assert exact.largest_z(run.posterior("nuts"), model, **case | WRONG[model]) > 4.5
    assert run.to_arviz("nuts")["warmup_posterior"].sizes["draw"] == 500

    report = (run.folder / "BMG_stats.txt").read_text()
    assert report.count("Number of nodes") == len(methods)
    assert report.count("compute_grads: ") == 1


@pytest.mark.slow
def test_a_resumed_trial_gives_the_same_draws(run_spec):
    """The second trial runs once after the first, and once in a new worker."""
    two = spec("n_schools", [entry("nuts"), entry("nmc")])
    together = run_spec(two)
    apart = pplbench.run(
        two | {"figures": {"generate_pll": False}}, run_spec(two | {"trials": 1}).folder
    )
    for label in ("nuts", "nmc"):
        first, second = together.posterior(label)["beta_state"].to_numpy()
        np.testing.assert_array_equal(apart.posterior(label)["beta_state"], [first, second])
        assert not np.allclose(first, second)


@pytest.mark.slow
def test_crowd_chains_start_with_the_classes_unswapped(run_spec):
    run = run_spec(spec(CROWD, [entry("nuts")], k=5) | {"trials": 8})
    start = run.to_arviz("nuts")["warmup_posterior"]["confusion_matrix"].to_numpy()[:, 0]
    assert np.einsum("tlcc->t", start).min() / 10 > 0.6


@pytest.mark.parametrize(
    ("model", "args"),
    [
        ("logistic_regression", {"n": 2, "k": 1}),
        ("n_schools", {"n": 2, "num_states": 1, "num_districts_per_state": 1, "num_types": 1}),
        (CROWD, {"n": 2, "k": 1, "num_labels_per_item": 1}),
    ],
)
@pytest.mark.slow
def test_the_smallest_data_build(run_spec, model, args):
    run = run_spec(spec(model, [entry("nuts"), entry("nmc")], **args))
    assert not any("non_finite" in row["flags"] for row in run.rows)


@pytest.mark.parametrize(
    ("model", "args", "settings", "reason"),
    [
        (CROWD, {"num_categories": 3}, {}, "two categories, and the data have 3"),
        ("logistic_regression", {}, {"dtype": "float32"}, "runs in float64"),
        ("robust_regression", {}, {}, "Use beanmachine"),
        ("noisy_or_topic", {}, {}, "Use beanmachine"),
    ],
)
def test_what_it_cannot_run_is_reported(tmp_path, model, args, settings, reason):
    (row,) = pplbench.run(spec(model, [entry("nmc", **settings)], **args), tmp_path).rows
    if "pplbench setup" in row["message"]:
        pytest.skip(row["message"])
    assert row["status"] == "unavailable"
    assert reason in row["message"]
