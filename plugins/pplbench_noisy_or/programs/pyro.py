"""Noisy-or topics in Pyro, as a continuous relaxation: a different model.

Pyro's MCMC has no discrete moves, and its enumeration is exponential in the topics that share
words. Each topic is a two-class Gumbel-softmax instead, as in the Stan program: its score is
logistic about its log odds, and it counts as on where the score is positive.
"""

import numpy as np
import pyro
import pyro.distributions as dist
import torch

from pplbench.worker import Data, Values
from pplbench_noisy_or.programs.linked import prepare

__all__ = ["jit", "model", "prepare", "variables"]

jit = True

_TEMPERATURE = 0.1


def model(data: Data) -> None:
    topics, count = data["num_topics"], data["word_count"]
    # Topics depend on each other, so the site is masked and their prior is a factor.
    free = dist.Logistic(0.0, 1.0).expand([topics]).to_event(1)
    score = pyro.sample("score", free.mask(False))
    edges = data["weight"] * torch.sigmoid(score / _TEMPERATURE).index_select(0, data["parent"])
    drive = data["leak"].index_add(0, data["child"], edges)
    log_on = torch.log(-torch.expm1(-drive))
    pyro.factor("prior", dist.Logistic((drive + log_on)[:topics], 1.0).log_prob(score).sum())
    # `dist.Binomial` would work out its constant, three log-gammas a word, at every step.
    pyro.factor("words", count @ log_on[topics:] - (data["n"] - count) @ drive[topics:])


def variables(draws: Values, data: Data) -> Values:
    return {"active": np.insert((draws["score"] > 0).astype(np.int8), 0, 1, axis=1)}
