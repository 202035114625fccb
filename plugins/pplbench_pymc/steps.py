"""PyMC's step methods.

`pm.sample` compiles functions on every call, so we run its loop in its place. The seed is used as
there, and so are the steps' initialisation and tuning.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pymc as pm
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods.hmc import quadpotential

from pplbench.worker import Clock, Draws, Unavailable
from pplbench_pymc.compiled import Compiled
from pplbench_pymc.points import Point, Space
from pplbench_pymc.program import require_continuous

_TICKS = 100
_INITIAL_MASS_WEIGHT = 10  # As in `pm.init_nuts`
_ARRAY_ARGS = ("S", "scaling", "w")
_START_ARGS = ("init", "init_radius")  # These are not the step's.


class _Chain(Compiled):
    logp: Callable[[Point], Any]

    @abstractmethod
    def fresh_step(self, start: Point) -> Any:
        """A step method that remembers nothing of earlier trials."""

    @property
    def options(self) -> dict[str, Any]:
        return {
            name: np.asarray(value, float) if name in _ARRAY_ARGS else value
            for name, value in self.settings.infer_args.items()
            if name not in _START_ARGS
        }

    def build(self) -> None:
        self.space = Space(self.model, self.starts.example)

    def rehearse(self) -> None:
        self._sample(seed=0, num_warmup=1, num_draws=1, tick=lambda done: None)

    def infer(self, seed: int, clock: Clock) -> Draws:
        return self._sample(seed, self.settings.num_warmup, self.settings.num_draws, clock.tick)

    def _sample(
        self, seed: int, num_warmup: int, num_draws: int, tick: Callable[[int], None]
    ) -> Draws:
        (rng,) = np.random.default_rng(seed).spawn(1)
        point = self.starts.find(self.data, int(rng.integers(2**30)), self.logp)
        step = self.fresh_step(point)
        if hasattr(step, "setup_chain"):  # PyMC 6
            step.setup_chain(rng, num_warmup, num_draws)
        else:
            step.set_rng(rng)
        total = num_warmup + num_draws
        points, gradients, diverging = [], np.zeros(total, int), np.zeros(total, bool)
        for done in range(total):
            if done == num_warmup:
                step.stop_tuning()
            point, reports = step.step(point)
            points.append(point)
            for report in reports:
                if "diverging" in report:  # Each trajectory starts with a fresh gradient.
                    gradients[done] += 1 + report.get("tree_size", report.get("n_steps"))
                    diverging[done] |= report["diverging"]
            if (total - 1 - done) % (1 + total // _TICKS) == 0:
                tick(done + 1)
        self.space.reseed(seed)
        values = self.space.constrain(points)
        if not gradients.any():
            return Draws.split(values, num_warmup)
        return Draws.split(
            values,
            num_warmup,
            gradients=gradients.sum(),
            divergences=diverging[num_warmup:].sum(),
            stats={"diverging": diverging[num_warmup:]},
            work=gradients,
        )


class _Hamiltonian(_Chain):
    """Initialised as by `pm.init_nuts`."""

    step_class: ClassVar[Any]

    @property
    def init(self) -> str:
        return self.settings.infer_args.get("init", "auto").replace("auto", "jitter+adapt_diag")

    @property
    def radius(self) -> float | None:
        return self.settings.infer_args.get("init_radius", None if "jitter" in self.init else 0)

    def build(self) -> None:
        if "scaling" in self.options and not self.init.endswith("adapt_diag"):
            raise ValueError("`scaling` and `init` both set the mass matrix. Give only one.")
        require_continuous(self.model)
        super().build()
        with self.model:
            self._gradient = self.model.logp_dlogp_function(
                ravel_inputs=True, initial_point=self.starts.example
            )
        self.logp = self._logp_of_start

    def _logp_of_start(self, point: Point) -> Any:
        logp, gradient = self._gradient([self.space.flatten(point)], extra_vars={})
        # Far out, a finite density may have no finite gradient, and the chain would never move.
        stuck = "init_radius" in self.settings.infer_args and not np.isfinite(gradient).all()
        return np.nan if stuck else logp

    def fresh_step(self, start: Point) -> Any:
        options = self.options
        if "scaling" not in options:
            options["potential"] = self._potential(self.space.flatten(start))
        return self.step_class(
            model=self.model, initial_point=start, logp_dlogp_func=self._gradient, **options
        )

    def _potential(self, mean: np.ndarray) -> Any:
        size, tune = mean.size, self.settings.num_warmup
        if self.init.endswith("adapt_full"):
            return quadpotential.QuadPotentialFullAdapt(
                size, mean, np.eye(size), _INITIAL_MASS_WEIGHT
            )
        if self.init.endswith("adapt_diag_grad"):
            stop = tune - 50 if tune > 250 else None
            return quadpotential.QuadPotentialDiagAdaptExp(
                size, mean, alpha=0.02, use_grads=True, stop_adaptation=stop
            )
        return quadpotential.QuadPotentialDiagAdapt(
            size, mean, np.ones_like(mean), _INITIAL_MASS_WEIGHT
        )


class Nuts(_Hamiltonian):
    step_class = pm.NUTS


class Hmc(_Hamiltonian):
    step_class = pm.HamiltonianMC


class _Reset(_Chain):
    """For steps that compile when they are made: one serves all trials."""

    step_class: ClassVar[Any]

    def make_step(self) -> Any:
        variables = self.model.value_vars
        return self.step_class(variables, initial_point=self.starts.example, **self.options)

    def build(self) -> None:
        super().build()
        with self.model:
            self._step = self.make_step()
        self._untouched = self._step.sampling_state
        self.logp = self.model.compile_logp()

    def fresh_step(self, start: Point) -> Any:
        self._step.sampling_state = self._untouched
        return self._step


class Gibbs(_Reset):
    """What `pm.sample` chooses: Gibbs for binary and categorical variables, NUTS for continuous."""

    def make_step(self) -> Any:
        if not self.model.discrete_value_vars:
            raise Unavailable(
                "PyMC's gibbs samples discrete variables, and this program has none. Use nuts."
            )
        steps, chosen = assign_step_methods(self.model)
        step = instantiate_steppers(
            self.model,
            steps,
            chosen,
            step_kwargs={pm.BinaryGibbsMetropolis.name: self.options} if self.options else None,
            initial_point=self.starts.example,
        )
        return pm.CompoundStep(step) if isinstance(step, list) else step


class Metropolis(_Reset):
    step_class = pm.Metropolis


class BinaryMetropolis(_Reset):
    step_class = pm.BinaryMetropolis


class CategoricalGibbs(_Reset):
    step_class = pm.CategoricalGibbsMetropolis


class DeMetropolisZ(_Reset):
    step_class = pm.DEMetropolisZ


class Slice(_Reset):
    step_class = pm.Slice

    def build(self) -> None:
        require_continuous(self.model)
        super().build()
