"""Runs a sampler, bundled or a user's own, on any PPL's program."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from pplbench.worker.api import Clock, Data, Draws, Inference, Settings, Unconstrained
from pplbench.worker.draws import BadDraws
from pplbench.worker.returned import Returned
from pplbench.worker.target import PrecisionChanged, Routes, Target

_INITIAL_RADIUS = 2.0  # Stan's and NumPyro's rule
_LEAST_RADIUS = 0.5
_INITIAL_TRIES = 100
# Chains that froze at dispersed starts would pass nested R-hat, so a trial's start together.
_JITTER = 1e-3


class OwnSampler(Inference):
    """`sampler` is a function, or a class whose instance compiles first and then has `sample`."""

    def __init__(
        self,
        program: Any,
        settings: Settings,
        unconstrained: type[Unconstrained],
        sampler: Callable[..., Any],
    ) -> None:
        super().__init__(program, settings)
        self._unconstrained = unconstrained
        self._sampler = partial(
            sampler,
            num_warmup=settings.num_warmup,
            num_draws=settings.num_draws,
            **({"num_chains": settings.chains} if settings.chains else {}),
            **settings.infer_args,
        )

    def compile(self, data: Data) -> None:
        self._posterior = self._unconstrained(self.program, data, self.settings)
        self.cached = self._posterior.cached
        self._routes = Routes(self._posterior, self.settings)
        self._prepare(data)

    def bind(self, data: Data) -> None:
        self._posterior.bind(data)
        self._routes.follow()
        self._prepare(data)

    def infer(self, seed: int, clock: Clock) -> Draws:
        self._posterior.reseed(seed)
        self._routes.untimed = clock.paused  # Building a route is no work of the sampler's.
        try:
            target, result = self._given_target(partial(self._sample, seed=seed), seed)
            returned = Returned.of(result, self.settings, target.dim)
        finally:  # A failure of the program explains whatever the sampler then did.
            self._routes.untimed = nullcontext
            densities, gradients = self._routes.take_counts()
        counted, stats, divergences = not self._routes.uncounted, returned.stats, None
        total, work = returned.gradients(gradients + target.gradient_calls, complete=counted)
        if "diverging" in stats:  # A thinned draw can stand for several divergent transitions.
            diverging = np.asarray(stats["diverging"])
            divergences, stats = diverging.sum(), {**stats, "diverging": diverging > 0}
        values, *others = map(self._posterior.constrain, returned.chains)
        if others:
            values = {k: np.concatenate([each[k] for each in (values, *others)]) for k in values}
        return Draws(
            values,
            gradients=total,
            divergences=divergences,
            stats=stats,
            work=work,
            extras={"density_calls": densities + target.density_calls if counted else None},
            self_reported=bool(total and not counted),
        )

    def _prepare(self, data: Data) -> None:
        self._data, self._sample = data, self._sampler
        if isinstance(self._sampler.func, type):
            self._sample = self._given_target(self._sampler, seed=0)[1].sample
            self._routes.take_counts()

    def _given_target(self, call: Callable[[Target], Any], seed: int) -> tuple[Target, Any]:
        point, points = self._initial_point(seed), None
        if chains := self.settings.chains:
            if hasattr(self.program, "initial") and np.array_equal(
                point, self._initial_point(seed + 1)
            ):
                point = self._initial_point(seed, _LEAST_RADIUS)  # Trials must start apart.
            points = np.random.default_rng([seed, 3]).normal(point, _JITTER, (chains, point.size))
        target = Target(self._posterior, point, self._routes, points)
        try:
            return target, call(target)
        except PrecisionChanged:
            self._routes.take_counts()
        return self._given_target(call, seed)

    def _initial_point(self, seed: int, spread: float = 0) -> np.ndarray:
        rng = np.random.default_rng([seed, 1])  # Not the stream that the sampler gets from `seed`.
        for _ in range(_INITIAL_TRIES):
            point = rng.uniform(-_INITIAL_RADIUS, _INITIAL_RADIUS, self._posterior.dim)
            if hasattr(self.program, "initial"):
                point = self._posterior.unconstrain(self.program.initial(self._data, rng), point)
            if spread:
                point = point + rng.uniform(-spread, spread, point.size)
            if np.isfinite(self._posterior.log_density(point)):
                return point
        raise BadDraws(f"The log density is not finite at {_INITIAL_TRIES} random starting points.")
