"""Measures draws against what a target claims, in Monte Carlo standard errors."""

from collections import defaultdict

import numpy as np

import pplbench
from pplbench.records.models import labelled
from pplbench_targets.plugin import pplbench_models

NAMES = [info.name for info in pplbench_models()]
# Some 20,000 figures are tested in all. Chance takes one of them this far in 1 run of 1,000.
LIMIT = 5.5


class Case:
    def __init__(self, name, **args):
        self.model = pplbench.get_model(name, **args)
        self.problem = self.model.generate(0)
        self.variables = self.model.variables(self.problem.train)

    def draws(self, n, seed=0):
        return dict(self.model.exact_draws(np.random.default_rng(seed), n, self.problem))

    def batches(self, count, n):
        return (self.draws(n, seed) for seed in range(count))

    def log_joint(self, point):
        return self.model.log_joint(point, self.problem.train)

    def as_chain(self, draws):
        return labelled({name: array[None] for name, array in draws.items()}, self.variables)

    def events(self, draws):
        return list(self.model.known_events(self.as_chain(draws), self.problem))

    def event_errors(self, batches):
        """Each event's largest |z| over its elements."""
        counts, probability, n = defaultdict(int), {}, 0
        for draws in batches:
            for event in self.model.known_events(self.as_chain(draws), self.problem):
                counts[event.name] += np.count_nonzero(event.happened, axis=(0, 1))
                probability[event.name] = event.probability
            n += event.happened.shape[1]
        return {
            name: np.max(abs(counts[name] - n * p)) / np.sqrt(n * p * (1 - p))
            for name, p in probability.items()
        }

    def moment_errors(self, batches, orders=(1, 2, 4), reference=None):
        """Each variable's largest |z|, for the mean of each power of its standardised draws."""
        reference = reference or self.model.reference(self.problem)
        sums, n = defaultdict(float), 0
        for draws in batches:
            chain = self.as_chain(draws)
            identified = self.model.identified(chain, self.problem)
            for name, array in (chain if identified is None else identified).items():
                z = (array.values[0] - reference.mean[name].values) / reference.sd[name].values
                squares = z * z
                excess = {1: z, 2: squares - 1, 4: squares**2 - reference.kurtosis[name].values}
                for order in orders:
                    each = excess[order]
                    sums[name, order] += np.stack([each.sum(axis=0), (each * each).sum(axis=0)])
            n += len(z)
        return {
            key: np.max(abs(total) / np.sqrt(squares - total**2 / n))
            for key, (total, squares) in sums.items()
        }
