"""What needs a real posterior, from NumPyro's NUTS."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.ppl]

NUTS = [{"name": "numpyro", "inference": {"class": "nuts"}}]
WEAK_PRIOR = {"expected_correctness": 0.4, "concentration": 3}


@pytest.mark.parametrize(
    ("name", "prior", "low", "high"),
    [
        ("rte", WEAK_PRIOR, 0.92, 1),
        ("bluebird", WEAK_PRIOR, 0.87, 1),
        ("web", WEAK_PRIOR, 0.75, 1),
        ("web", {}, 0.58, 0.64),
    ],
    ids=["rte", "bluebird", "web", "web with the default prior"],
)
def test_label_accuracy_on_real_crowds(shared, run_spec, name, prior, low, high):
    folder = shared / "data" / "crowd"
    data = {"path": folder / f"{name}.csv", "truth": folder / f"{name}.truth.csv"}
    model = {"class": "crowd_sourced_annotation", "args": prior | {"train_frac": 1}, "data": data}
    run = run_spec({"model": model, "ppls": NUTS, "iterations": 300, "trials": 2})
    (row,) = run.rows
    metrics = row["metrics"]
    assert low <= metrics["label_accuracy"] <= high
    assert (metrics["label_accuracy"] > metrics["majority_accuracy"]) == bool(prior)
    probability = run.arrays(row["label"])["label_probability"]
    assert probability.sum("true_category").values == pytest.approx(1)


def test_the_example_converges_without_divergences(example, run_spec):
    name, args = example
    ppls = NUTS
    if name == "noisy_or_topic":
        ppls = [{"name": "numpyro", "inference": {"class": "gibbs"}}]
    (row,) = run_spec({"model": {"class": name, "args": args}, "ppls": ppls}).rows
    assert row["flags"] == [] and not row["divergences"]
    assert row["same_model"]["status"] == "same"
