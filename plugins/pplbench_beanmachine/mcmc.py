"""Bean Machine's samplers."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import beanmachine.ppl as bm
import numpy as np
import torch
from beanmachine.ppl.inference.compositional_infer import _DefaultInference
from beanmachine.ppl.inference.proposer.hmc_proposer import HMCProposer
from beanmachine.ppl.inference.proposer.nuts_proposer import NUTSProposer
from beanmachine.ppl.inference.sampler import Sampler

from pplbench.worker import Clock, Data, Draws, Inference, Unavailable
from pplbench_beanmachine.program import Posterior

_FIXED_TARGET = 0.8
_LEAST_WARMUP = 20  # With less, Bean Machine leaves the mass matrix alone.

_logger = logging.getLogger(__name__)


class _Mcmc(Inference):
    algorithm: ClassVar[Callable[..., Any]]

    def compile(self, data: Data) -> None:
        self.posterior = Posterior(self.program, data)
        self.world = self.posterior.start(0, self.settings.infer_args["init"])

    def infer(self, seed: int, clock: Clock) -> Draws:
        args, num_warmup = dict(self.settings.infer_args), self.settings.num_warmup
        start = self.posterior.start(seed, args.pop("init"))
        if "initial_step_size" in args:  # A whole number would become a tensor of integers.
            args["initial_step_size"] = float(args["initial_step_size"])
        worlds = Sampler(type(self).algorithm(**args), start, self.settings.num_draws, num_warmup)
        points, totals = [], []
        with _counting() as counts:
            for world in worlds:
                points.append(self.posterior.read(world))
                totals.append((counts.gradients, counts.divergent_steps))
                clock.tick(len(points))
        gradients, divergent_steps = np.diff(totals, axis=0, prepend=0).T
        diverging = divergent_steps[num_warmup:] > 0
        return Draws.split(
            {name: torch.stack([point[name] for point in points]).detach() for name in points[0]},
            num_warmup,
            gradients=counts.gradients or None,
            divergences=int(diverging.sum()) if counts.tree_steps else None,
            stats={"diverging": diverging} if counts.tree_steps else {},
            work=gradients if counts.gradients else None,
        )


@dataclass
class _Counts:
    gradients: int = 0
    tree_steps: int = 0
    divergent_steps: int = 0


@contextmanager
def _counting() -> Iterator[_Counts]:
    """Count what HMC and NUTS do. Bean Machine reports none of it, and has no hook for it."""
    counts = _Counts()
    gradient, tree_step = HMCProposer._potential_grads, NUTSProposer._build_tree_base_case

    def counted_gradient(*args: Any) -> Any:
        counts.gradients += 1
        return gradient(*args)

    def counted_tree_step(*args: Any) -> Any:
        leaf = tree_step(*args)
        counts.tree_steps += 1
        counts.divergent_steps += bool(leaf.turned_or_diverged)  # One step cannot turn.
        return leaf

    HMCProposer._potential_grads = counted_gradient
    NUTSProposer._build_tree_base_case = counted_tree_step
    try:
        yield counts
    finally:
        HMCProposer._potential_grads = gradient
        NUTSProposer._build_tree_base_case = tree_step


class _Hamiltonian(_Mcmc):
    def compile(self, data: Data) -> None:
        super().compile(data)
        latent = map(self.world.get_variable, self.world.latent_nodes)
        if any(variable.distribution.support.is_discrete for variable in latent):
            raise Unavailable(
                "This program has discrete variables, which have no gradient. "
                "Use gibbs or compositional."
            )
        args = self.settings.infer_args
        windowed = args["adapt_mass_matrix"] and self.settings.num_warmup >= _LEAST_WARMUP
        if windowed and args["adapt_step_size"] and args["target_accept_prob"] != _FIXED_TARGET:
            _logger.warning(
                "Bean Machine forgets target_accept_prob once it has updated the mass matrix, and "
                'then aims at %s. To keep your target, set "adapt_mass_matrix": false.',
                _FIXED_TARGET,
            )


# The NNC compiler does not load beside conda-forge's PyTorch, and each trial would try it again.
class Nuts(_Hamiltonian):
    algorithm = partial(bm.GlobalNoUTurnSampler, nnc_compile=False)


class SingleSiteNuts(_Hamiltonian):
    algorithm = partial(bm.SingleSiteNoUTurnSampler, nnc_compile=False)


class Hmc(_Hamiltonian):
    algorithm = partial(bm.GlobalHamiltonianMonteCarlo, nnc_compile=False)


class SingleSiteHmc(_Hamiltonian):
    algorithm = partial(bm.SingleSiteHamiltonianMonteCarlo, nnc_compile=False)


class Compositional(_Mcmc):
    # All that `CompositionalInference()` runs, less its regrouping of variables by memory address.
    algorithm = partial(_DefaultInference, nnc_compile=False)


class Nmc(_Mcmc):
    algorithm = bm.SingleSiteNewtonianMonteCarlo


class Gibbs(_Mcmc):
    algorithm = bm.SingleSiteUniformMetropolisHastings


class Ancestral(_Mcmc):
    algorithm = bm.SingleSiteAncestralMetropolisHastings


class RandomWalk(_Mcmc):
    algorithm = bm.SingleSiteRandomWalk
