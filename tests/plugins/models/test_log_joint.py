"""Each model's `log_joint` against its maths in SciPy, from the inputs that programs receive."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats


def linear(m, z, d):
    prior = stats.norm.logpdf(z["alpha"], 0, d["alpha_scale"])
    prior += stats.norm.logpdf(z["beta"], d["beta_loc"], d["beta_scale"]).sum()
    return prior, z["alpha"] + d["X"] @ z["beta"]


def logistic(m, z, d):
    prior, mean = linear(m, z, d)
    return prior + stats.bernoulli.logpmf(d["Y"], special.expit(mean)).sum()


def robust(m, z, d):
    prior, mean = linear(m, z, d)
    prior += stats.gamma.logpdf(z["nu"], 2, scale=10)
    prior += stats.expon.logpdf(z["sigma"], scale=d["sigma_mean"])
    return prior + stats.t.logpdf(d["Y"], z["nu"], mean, z["sigma"]).sum()


def noisy_or(m, z, d):
    def on(kind):
        drive = d[f"{kind}_leak"].copy()
        weights = d[f"{kind}_weight"] * z["active"][1 + d[f"{kind}_parent"]]
        np.add.at(drive, d[f"{kind}_child"], weights)
        return 1 - np.exp(-drive)

    prior = stats.bernoulli.logpmf(z["active"][1:], on("topic")).sum()
    return prior + stats.binom.logpmf(d["word_count"], d["n"], on("word")).sum()


def crowd(m, z, d):
    count, confusion = d["num_categories"], z["confusion_matrix"]
    total = stats.dirichlet.logpdf(z["prev"], np.full(count, 1 / count))
    for true in range(count):
        means = np.full(count, (1 - m.expected_correctness) / (count - 1))
        means[true] = m.expected_correctness
        np.testing.assert_allclose(d["confusion_prior"][true], m.concentration * means)
        total += stats.dirichlet.logpdf(confusion[:, true].T, m.concentration * means).sum()
    for item in range(d["n"]):
        own = slice(*d["item_start"][item : item + 2])
        assert (d["item"][own] == item).all()
        total += np.log(z["prev"] @ confusion[d["labeler"][own], :, d["label"][own]].prod(axis=0))
    return total


def schools(m, z, d):
    total = stats.t.logpdf(z["beta_baseline"], d["dof_baseline"], scale=d["scale_baseline"])
    for group in ("state", "district", "type"):
        total += stats.halfcauchy.logpdf(z[f"sigma_{group}"], scale=d[f"scale_{group}"])
        total += stats.norm.logpdf(z[f"beta_{group}"], 0, z[f"sigma_{group}"]).sum()
    mean = (
        z["beta_baseline"]
        + z["beta_state"][d["state_idx"]]
        + z["beta_district"][d["state_idx"], d["district_idx"]]
        + z["beta_type"][d["type_idx"]]
    )
    return total + stats.norm.logpdf(d["Y"], mean, d["sigma"]).sum()


# The maths, arguments that tell each setting from the others, and a wrong prior.
CASES = {
    "logistic_regression": (logistic, {"beta_loc": 0.4, "alpha_scale": 2}, {"beta_scale": 1.01}),
    "robust_regression": (robust, {"beta_loc": 0.4}, {"sigma_mean": 5.05}),
    "noisy_or_topic": (noisy_or, {"n": 6}, None),
    "crowd_sourced_annotation": (crowd, {"num_categories": 3}, {"concentration": 20.1}),
    "n_schools": (schools, {"scale_state": 0.3, "scale_type": 0.4}, {"scale_district": 0.21}),
}


def test_log_joint_differs_from_scipy_by_a_constant(example, model):
    maths, args, fault = CASES[example[0]]
    model = replace(model, **args)
    data = model.generate(0).train
    names, inputs = model.variables(data), model.inputs(data)
    truths = (model.generate(seed).truth for seed in range(1, 7))
    points = [{name: truth[name].values for name in names} for truth in truths]
    expected = np.array([maths(model, point, inputs) for point in points])
    assert np.ptp(expected) > 1

    def gaps(model, data):
        return np.array([model.log_joint(point, data) for point in points]) - expected

    assert np.ptp(gaps(model, data)) == pytest.approx(0, abs=1e-8)
    if fault:
        assert np.ptp(gaps(replace(model, **fault), data)) > 1e-4
    else:  # The data carry this model's whole prior.
        assert np.ptp(gaps(model, data.assign_attrs(edge_weight=1.01 * data.edge_weight))) > 1e-4
