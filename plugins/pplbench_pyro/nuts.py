"""Pyro's No-U-Turn sampler."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pyro.infer import MCMC, NUTS
from pyro.ops.integrator import potential_grad

from pplbench.worker import Clock, Data, Draws, Inference
from pplbench_pyro.program import SETTLING_CALLS, Posterior, Sites, stack


class Nuts(Inference):
    def compile(self, data: Data) -> None:
        self.posterior = Posterior(self.program, data, self.settings)
        self.potential = self.posterior.compiled(self.posterior.transforms)
        start = self._start(seed=0)
        for _ in range(SETTLING_CALLS):
            potential_grad(self.potential, start)

    def infer(self, seed: int, clock: Clock) -> Draws:
        posterior, settings = self.posterior, self.settings
        chain = _Chain(self.potential, clock, settings.num_warmup + settings.num_draws)
        options = {k: v for k, v in settings.infer_args.items() if k != "init_radius"}
        MCMC(
            NUTS(potential_fn=chain.potential, **options),
            num_samples=settings.num_draws,
            warmup_steps=settings.num_warmup,
            initial_params=self._start(seed),
            hook_fn=chain.record,
            disable_progbar=True,
        ).run()
        diverging = np.isin(np.arange(settings.num_draws), chain.divergent)
        return Draws.split(
            posterior.constrain(stack(chain.points)),
            settings.num_warmup,
            gradients=chain.gradients,
            divergences=int(diverging.sum()),
            stats={"diverging": diverging},
            work=np.diff(chain.gradients_so_far, prepend=0),
        )

    def _start(self, seed: int) -> Sites:
        if (radius := self.settings.infer_args.get("init_radius")) is None:
            return self.posterior.start(seed)
        return self.posterior.start_within(radius, seed)


class _Chain:
    """Records what `MCMC` does not keep: warm-up draws, gradient counts and times."""

    def __init__(
        self, potential: Callable[[Sites], torch.Tensor], clock: Clock, iterations: int
    ) -> None:
        self._potential = potential
        self._clock = clock
        self._iterations = iterations
        self.points: list[Sites] = []
        self.gradients = 0
        self.gradients_so_far: list[int] = []
        self.divergent: list[int] = []

    def potential(self, point: Sites) -> torch.Tensor:
        # The search for a step size also asks for the energy alone.
        self.gradients += next(iter(point.values())).requires_grad
        return self._potential(point)

    def record(self, kernel: Any, point: Sites, stage: str, index: int) -> None:
        self.points.append(point)
        self.gradients_so_far.append(self.gradients)
        self._clock.tick(len(self.points))
        if len(self.points) == self._iterations:
            # `MCMC.diagnostics` would also spend time on ESS and R-hat.
            self.divergent = kernel.diagnostics()["divergences"]
