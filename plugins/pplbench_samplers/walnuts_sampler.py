"""WALNUTS, a NUTS that halves its step wherever the energy drifts, on the target's C function."""

import ctypes
from typing import Any

import numpy as np
from walnutpie.pyfunc import logp_cfunc_type, walnuts_pyfunc

from pplbench.worker import Target

_COUNTS = ("max_trajectory_doublings", "max_step_halvings", "min_micro_steps")


class Walnuts:
    def __init__(self, target: Target, *, num_warmup: int, num_draws: int, **settings: Any) -> None:
        gradient = target.c_gradient
        self._gradient = logp_cfunc_type(gradient.function), ctypes.c_void_p(gradient.context)
        self._options = {
            **settings,
            **{name: int(settings[name]) for name in _COUNTS},
            # Equal bounds, or it would stop when it thinks fit.
            **dict.fromkeys(["min_warmup_iter", "max_warmup_iter"], num_warmup),
            **dict.fromkeys(["min_sampling_iter", "max_sampling_iter"], num_draws),
        }

    def sample(self, target: Target, seed: int) -> np.ndarray:
        (chain,) = walnuts_pyfunc(
            self._gradient, inits=target.initial_point, num_chains=1, seed=seed, **self._options
        )
        return chain
