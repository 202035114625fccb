"""PyMC's automatic differentiation variational inference."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import reseed_rngs

from pplbench.worker import Clock, Draws, Unavailable
from pplbench_pymc.backend import chosen_mode
from pplbench_pymc.compiled import Compiled
from pplbench_pymc.points import Space
from pplbench_pymc.program import INTERPRETED, require_continuous

_BETA2 = 0.99  # Adam's usual 0.999 remembers the huge first gradients for too long.


class _Gaussian(Compiled):
    inference: ClassVar[Any]

    @abstractmethod
    def scale(self, group: Any) -> Any:
        """The sds, or the covariance's Cholesky factor."""

    def build(self) -> None:
        require_continuous(self.model)
        if chosen_mode(self.settings) == "JAX":  # It draws from copies of the generators.
            raise Unavailable('PyMC\'s ADVI cannot be seeded in the mode "JAX". Use "NUMBA".')
        args = self.settings.infer_args
        self._space = Space(self.model, self.starts.example)
        self._logp = self.model.compile_logp()
        # At a constant rate the last iterate is as noisy as the posterior is wide.
        done = pytensor.shared(np.array(0.0))
        rate = args["lr"] * (1 + pt.cos(np.pi * done / args["steps"])) / 2
        with self.model:
            inference = self.inference()
            self._step = inference.objective.step_function(
                # PyMC loops over particles, which None spares it.
                obj_n_mc=None if args["num_particles"] == 1 else int(args["num_particles"]),
                obj_optimizer=pm.adam(learning_rate=rate.astype("floatX"), beta2=_BETA2),
                more_updates={done: done + 1},
                score=True,
            )
        (group,) = inference.approx.groups
        self._mean = group.mean
        self._scale = pytensor.function([], self.scale(group), mode=INTERPRETED)
        changing = [i.variable for i in self._step.maker.inputs if i.update is not None]
        self._untouched = {v: v.get_value() for v in changing if isinstance(v, pt.TensorVariable)}
        self._rngs = [v for v in changing if v not in self._untouched]

    def rehearse(self) -> None:
        self._fit(seed=0, steps=2)
        self._space.constrain(self._space.unflatten(self._mean.get_value()[None]))

    def infer(self, seed: int, clock: Clock) -> Draws:
        args = self.settings.infer_args
        losses = self._fit(seed, int(args["steps"]))
        scale = self._scale()
        shape = (self.settings.num_draws, self._space.dim)
        noise = np.random.default_rng([seed, 1]).standard_normal(shape)
        spread, diagonal = (
            (noise * scale, scale) if scale.ndim == 1 else (noise @ scale.T, scale.diagonal())
        )
        points = self._space.unflatten(self._mean.get_value() + spread)
        self._space.reseed(seed)
        values = self._space.constrain(points)
        with clock.paused():  # Only the diagnostics need it.
            log_q = -(noise**2 / 2 + np.log(np.sqrt(2 * np.pi) * diagonal)).sum(axis=1)
            log_ratio = np.array([self._logp(point) for point in points]) - log_q
        return Draws(
            values,
            gradients=args["steps"] * args["num_particles"],
            stats={"log_ratio": log_ratio},
            extras={"elbo": -losses},
        )

    def _fit(self, seed: int, steps: int) -> np.ndarray:
        """Each step's loss."""
        for container, value in self._untouched.items():
            container.set_value(value)
        self._mean.set_value(self._space.flatten(self.starts.find(self.data, seed, self._logp)))
        reseed_rngs(self._rngs, [seed, 2])
        losses = np.empty(steps)
        for step in range(steps):
            losses[step] = loss = self._step()
            if np.isnan(loss):  # Where `pm.fit` gives up too.
                raise FloatingPointError(
                    f"The ELBO became NaN at step {step + 1}. Lower `lr` in `infer_args`, or "
                    "standardise the data."
                )
        return losses


class MeanField(_Gaussian):
    inference = pm.ADVI

    def scale(self, group: Any) -> Any:
        return group.std


class FullRank(_Gaussian):
    inference = pm.FullRankADVI

    def scale(self, group: Any) -> Any:
        return group.L
