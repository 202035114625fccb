"""Runs a sampler, bundled or a user's own, on any PPL's program."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from pplbench.worker.api import Clock, Data, Draws, Inference, Settings, Unconstrained, Values
from pplbench.worker.draws import BadDraws
from pplbench.worker.target import PrecisionChanged, Routes, Target

_INITIAL_RADIUS = 2.0  # Stan's and NumPyro's rule
_INITIAL_TRIES = 100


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
            chain, stats = _returned(result, (self.settings.num_draws, target.dim))
        finally:  # A failure of the program explains whatever the sampler then did.
            self._routes.untimed = nullcontext
            densities, gradients = self._routes.take_counts()
        counted = not self._routes.uncounted
        divergences = None
        if "diverging" in stats:  # A thinned draw can stand for several divergent transitions.
            diverging = np.asarray(stats["diverging"])
            divergences, stats = diverging.sum(), {**stats, "diverging": diverging > 0}
        return Draws(
            self._posterior.constrain(chain),
            gradients=(gradients + target.gradient_calls or None) if counted else None,
            divergences=divergences,
            stats=stats,
            extras={"density_calls": densities + target.density_calls if counted else None},
        )

    def _prepare(self, data: Data) -> None:
        self._data, self._sample = data, self._sampler
        if isinstance(self._sampler.func, type):
            self._sample = self._given_target(self._sampler, seed=0)[1].sample
            self._routes.take_counts()

    def _given_target(self, call: Callable[[Target], Any], seed: int) -> tuple[Target, Any]:
        target = Target(self._posterior, self._initial_point(seed), self._routes)
        try:
            return target, call(target)
        except PrecisionChanged:
            self._routes.take_counts()
        return self._given_target(call, seed)

    def _initial_point(self, seed: int) -> np.ndarray:
        rng = np.random.default_rng([seed, 1])  # Not the stream that the sampler gets from `seed`.
        for _ in range(_INITIAL_TRIES):
            point = rng.uniform(-_INITIAL_RADIUS, _INITIAL_RADIUS, self._posterior.dim)
            if hasattr(self.program, "initial"):
                point = self._posterior.unconstrain(self.program.initial(self._data, rng), point)
            if np.isfinite(self._posterior.log_density(point)):
                return point
        raise BadDraws(f"The log density is not finite at {_INITIAL_TRIES} random starting points.")


def _returned(result: Any, expected: tuple[int, int]) -> tuple[np.ndarray, Values]:
    """The chain and its statistics. A bare second value is the log importance weights."""
    chain, stats = result if isinstance(result, tuple) and len(result) == 2 else (result, {})
    try:
        chain = np.asarray(chain, dtype=float)
        found = f"shape {chain.shape}" if chain.ndim else repr(result)
    except (TypeError, ValueError):
        found = f"a {type(chain).__name__} that is no array of numbers"
    if getattr(chain, "shape", None) != expected:
        raise BadDraws(
            f"The sampler returned {found}, not {expected}. Return one chain after warm-up, as "
            "(num_draws, target.dim)."
        )
    if isinstance(stats, Mapping):
        return chain, stats
    if (shape := np.shape(stats)) != expected[:1]:
        raise BadDraws(
            f"The sampler's second return value has shape {shape}, not {expected[:1]}. Return a "
            "log importance weight per draw, or a dict of arrays with one number per draw."
        )
    return chain, {"log_weight": stats}
