"""Small cases of the classic models, with posteriors worked out without any PPL.

Each function returns, per variable, the mean and mean square (of the logarithm, if positive).
"""

from functools import cache
from itertools import product

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import gammaln, log_expit, softmax

import pplbench

SEED = 2
# Priors matter at these sizes, and no two scales are alike, so a mix-up shows.
CASES = {
    "logistic_regression": {
        "n": 40,
        "k": 2,
        "alpha_scale": 0.7,
        "beta_scale": 1.5,
        "beta_loc": 0.5,
        "rho": 0.3,
    },
    "robust_regression": {
        "n": 24,
        "k": 1,
        "alpha_scale": 2,
        "beta_scale": 0.2,
        "beta_loc": 0.5,
        "sigma_mean": 3,
    },
    "n_schools": {
        "n": 40,
        "num_states": 3,
        "num_districts_per_state": 2,
        "num_types": 4,
        "dof_baseline": 5,
        "scale_baseline": 0.6,
        "scale_state": 0.3,
        "scale_district": 0.5,
        "scale_type": 0.2,
    },
    "crowd_sourced_annotation": {
        "n": 16,
        "k": 4,
        "num_categories": 3,
        "num_labels_per_item": 3,
        "concentration": 40,
    },
}


def spec(model, iterations, **inference):
    return {
        "model": {"class": model, "args": CASES[model], "seed": SEED},
        "iterations": iterations,
        "num_warmup": 500,
        "ppls": [{"name": "stan", "inference": {"class": "nuts", **inference}}],
    }


def largest_z(posterior, model, **wrong):
    """The draws' largest error in Monte Carlo standard errors. `wrong` changes the model."""
    errors = []
    for name, moments in _posterior(model, **wrong).items():
        draws = np.asarray(posterior[name])
        draws = np.log(draws) if name.startswith(("sigma", "nu")) else draws
        errors += [z_scores(draws**power, moments[power - 1]).max() for power in (1, 2)]
    return np.max(errors)


def z_scores(draws, expected):
    error = array_stats.mcse(draws, chain_axis=0, draw_axis=1, method="mean")
    return np.abs(draws.mean(axis=(0, 1)) - expected) / error


@cache
def _posterior(model, **wrong):
    train = pplbench.get_model(model, **CASES[model]).generate(SEED).train
    data = pplbench.get_model(model, **CASES[model] | wrong).inputs(train) | wrong
    return _POSTERIORS[model](data)


def _moments(log_weight, **values):
    weight = softmax(log_weight)
    return {name: (weight @ value, weight @ value**2) for name, value in values.items()}


def _grid(*axes):
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))


def _log_weight_prior(alpha, beta, data):
    prior = stats.norm(data["beta_loc"], data["beta_scale"]).logpdf(beta).sum(axis=1)
    return prior + stats.norm(0, data["alpha_scale"]).logpdf(alpha)


def _logistic(data):
    points = _grid(np.linspace(-4, 4, 33), *[np.linspace(-8, 8, 57)] * 2)
    alpha, beta = points[:, 0], points[:, 1:]
    likelihood = log_expit((alpha[:, None] + beta @ data["X"].T) * (2 * data["Y"] - 1)).sum(axis=1)
    return _moments(likelihood + _log_weight_prior(alpha, beta, data), alpha=alpha, beta=beta)


def _robust(data):
    x, y = data["X"][:, 0], data["Y"]
    (slope, level), covariance = np.polyfit(x, y, 1, cov=True)
    span = np.linspace(-7, 7, 29)
    points = _grid(
        level + span * covariance[1, 1] ** 0.5,
        slope + span * covariance[0, 0] ** 0.5,
        np.linspace(-1.5, 5.5, 15),
        np.log(np.std(y - level - slope * x)) + np.linspace(-2, 1.6, 19),
    )
    alpha, beta, log_nu, log_sigma = points[:, 0], points[:, 1:2], points[:, 2], points[:, 3]
    nu, sigma = np.exp(log_nu), np.exp(log_sigma)
    squares = ((y - alpha[:, None] - beta * x) / sigma[:, None]) ** 2
    log_weight = (
        y.size * (gammaln((nu + 1) / 2) - gammaln(nu / 2) - log_nu / 2 - log_sigma)
        - (nu + 1) / 2 * np.log1p(squares / nu[:, None]).sum(axis=1)
        + _log_weight_prior(alpha, beta, data)
        + stats.gamma(2, scale=10).logpdf(nu)
        + stats.expon(scale=data["sigma_mean"]).logpdf(sigma)
        + log_nu
        + log_sigma
    )
    return _moments(log_weight, alpha=alpha, beta=beta, nu=log_nu, sigma=log_sigma)


def _schools(data):
    """Given the four scales, the rest is normal. The scales are integrated over their priors."""
    groups = ("state", "district", "type")
    states, districts = data["num_states"], data["num_districts_per_state"]
    sizes = [1, states, states * districts, data["num_types"]]
    district = data["state_idx"] * districts + data["district_idx"]
    indexes = [0 * district, data["state_idx"], district, data["type_idx"]]
    design = np.hstack([np.eye(size)[i] for size, i in zip(sizes, indexes, strict=True)])
    design, y = design / data["sigma"][:, None], data["Y"] / data["sigma"]

    uniform, dof = stats.qmc.Sobol(4, seed=0).random(2**14).T, data["dof_baseline"]
    scales = np.column_stack(
        [data["scale_baseline"] / np.sqrt(stats.chi2(dof).ppf(uniform[0]) / dof)]
        + [data[f"scale_{g}"] * np.tan(uniform[1 + i] * np.pi / 2) for i, g in enumerate(groups)]
    )
    sd = np.repeat(scales, sizes, axis=1)
    precision = design.T @ design + np.eye(sum(sizes)) / sd[:, None] ** 2
    covariance = np.linalg.inv(precision)
    mean = covariance @ (design.T @ y)
    log_weight = (mean @ design.T @ y - np.linalg.slogdet(precision)[1]) / 2 - np.log(sd).sum(1)
    result = _moments(
        log_weight, **{f"sigma_{g}": np.log(scales[:, 1 + i]) for i, g in enumerate(groups)}
    )
    both = softmax(log_weight) @ np.stack([mean, mean**2 + np.einsum("nii->ni", covariance)])
    baseline, state, district, kind = np.split(both, np.cumsum(sizes)[:-1], axis=1)
    return result | {
        "beta_baseline": baseline[:, 0],
        "beta_state": state,
        "beta_district": district.reshape(2, states, districts),
        "beta_type": kind,
    }


def _crowd(data):
    """Given every item's class, the rest is Dirichlet. All assignments are enumerated."""
    size = data["num_categories"]
    classes = np.eye(size)[np.array(list(product(range(size), repeat=data["n"])))]
    answers = np.zeros((data["n"], data["k"], size))
    np.add.at(answers, (data["item"], data["labeler"], data["label"]), 1)
    counts = {
        "prev": data["prev_prior"] + classes.sum(axis=1),
        "confusion_matrix": data["confusion_prior"] + np.einsum("zic,ila->zlca", classes, answers),
    }
    log_betas = (gammaln(a).sum(axis=-1) - gammaln(a.sum(axis=-1)) for a in counts.values())
    weight = softmax(sum(value.reshape(len(classes), -1).sum(axis=1) for value in log_betas))
    result = {}
    for name, a in counts.items():
        total = a.sum(axis=-1, keepdims=True)
        moments = a / total, a * (a + 1) / (total * (total + 1))
        result[name] = [np.tensordot(weight, moment, 1) for moment in moments]
    return result


_POSTERIORS = {
    "logistic_regression": _logistic,
    "robust_regression": _robust,
    "n_schools": _schools,
    "crowd_sourced_annotation": _crowd,
}

# The slip of a precision for a standard deviation, or of a rate for a mean.
WRONG = {
    "logistic_regression": {"beta_scale": 1 / 1.5},
    "robust_regression": {"sigma_mean": 1 / 3},
    "n_schools": {"scale_type": 1 / 0.2},
    "crowd_sourced_annotation": {"concentration": 30},
}
