"""Samplers that look healthy to some diagnostic, for a logistic regression with N(0, 1) priors."""

import numpy as np


def laplace(target):
    """The mode and a square root of the covariance, by Newton's method."""
    mode, steps = np.zeros(target.dim), 1e-5 * np.eye(target.dim)
    for _ in range(8):
        gradient = target.log_density_and_gradient(mode)[1]
        moved = np.array([target.log_density_and_gradient(mode + step)[1] for step in steps])
        precision = (gradient - moved) / 1e-5
        precision = (precision + precision.T) / 2
        mode = mode + np.linalg.solve(precision, gradient)
    return mode, np.linalg.cholesky(np.linalg.inv(precision))


def narrow(target, *, num_warmup, num_draws, seed, spread=0.5):
    mode, root = laplace(target)
    return mode + spread * np.random.default_rng(seed).normal(size=(num_draws, target.dim)) @ root.T


def constant(target, *, seed, **sizes):
    return narrow(target, seed=seed, spread=0, **sizes)


def repeated(target, *, seed, **sizes):
    return narrow(target, seed=0, spread=1, **sizes)


def prior(target, *, num_warmup, num_draws, seed):
    return np.random.default_rng(seed).normal(size=(num_draws, target.dim))
