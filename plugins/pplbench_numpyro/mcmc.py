"""NumPyro's own kernels.

`numpyro.infer.MCMC` compiles its loop on every run, so we drive the kernel in its place. The key
is used as there, and so are the kernel's initialisation and adaptation.
"""

from abc import abstractmethod
from typing import Any

import jax
import numpyro.infer
from numpyro.infer import NUTS, DiscreteHMCGibbs

from pplbench.worker import Data, Unavailable, Values
from pplbench_numpyro.chain import Chain, Record, Start, Step
from pplbench_numpyro.program import (
    discrete_sites,
    init_strategy,
    latent_sites,
    require_continuous,
    with_deterministic,
)


class _Kernel(Chain):
    @abstractmethod
    def initialised(self, key: jax.Array, initial: Values, data: Data) -> tuple[Any, Any]:
        """A kernel and its first state."""

    @property
    def transitions_of_warmup(self) -> int:
        return self.settings.num_warmup * self.thinning

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in self.settings.infer_args.items() if key != "thinning"}

    def start(self, key: jax.Array, initial: Values, data: Data) -> Start:
        _, state = self.initialised(key, initial, data)
        return Start(state, -getattr(state, "hmc_state", state).potential_energy)

    def stepper(self, data: Data) -> Step:
        # A kernel builds its functions in `init`. The unused state is compiled away.
        kernel, _ = self.initialised(jax.random.key(0), {}, data)
        constrain = kernel.postprocess_fn((data,), {})

        def step(state: Any) -> tuple[Any, Record]:
            state = kernel.sample(state, (data,), {})
            return state, self.record(constrain(state.z), state, data)

        return step

    @abstractmethod
    def record(self, values: Values, state: Any, data: Data) -> Record: ...


class Nuts(_Kernel):
    def initialised(self, key: jax.Array, initial: Values, data: Data) -> tuple[Any, Any]:
        require_continuous(self.program, data)
        options = self.options
        strategy = init_strategy(self.program, initial, data, options.pop("init_radius", None))
        kernel = NUTS(self.program.model, init_strategy=strategy, **options)
        return kernel, kernel.init(key, self.transitions_of_warmup, None, (data,), {})

    def record(self, values: Values, state: Any, data: Data) -> Record:
        return Record(values, state.num_steps, state.diverging)


class Gibbs(_Kernel):
    """Sweeps the discrete variables, and moves any continuous ones by NUTS."""

    def initialised(self, key: jax.Array, initial: Values, data: Data) -> tuple[Any, Any]:
        sites = latent_sites(self.program, data)
        discrete = discrete_sites(sites)
        if not discrete:
            raise Unavailable(
                "NumPyro's gibbs samples discrete variables, and this program has none. Use nuts."
            )
        self._mixed = len(discrete) < len(sites)
        strategy = init_strategy(self.program, initial, data)
        if self._mixed or not hasattr(numpyro.infer, "DiscreteGibbs"):  # New in NumPyro 0.22.
            nuts = NUTS(self.program.model, init_strategy=strategy)
            kernel = DiscreteHMCGibbs(nuts, **self.options)
        else:
            kernel = numpyro.infer.DiscreteGibbs(self.program.model, **self.options)
        given = {name: initial[name].astype(int) for name in discrete if name in initial}
        return kernel, kernel.init(key, self.transitions_of_warmup, given or None, (data,), {})

    def record(self, values: Values, state: Any, data: Data) -> Record:
        if self._mixed:  # NUTS starts each transition with a fresh gradient.
            return Record(values, state.hmc_state.num_steps + 1, state.hmc_state.diverging)
        return Record(with_deterministic(self.program, values, data))
