"""BlackJAX's samplers on a NumPyro program's log density, from NumPyro's starting point."""

from typing import Any

import blackjax
import jax
import jax.numpy as jnp

from pplbench.worker import Data, Unavailable, Values
from pplbench_numpyro.approximation import Approximation, Fitted
from pplbench_numpyro.chain import Chain, Record, Start, Step, thinned
from pplbench_numpyro.pathfinder import best_on_path
from pplbench_numpyro.program import flatten

_GRADIENTS_PER_MCLMC_STEP = 2  # McLachlan's integrator, the default
_LEAST_MCLMC_TUNING = 20


class Nuts(Chain):
    """With Stan's window adaptation."""

    def start(self, key: jax.Array, initial: Values, data: Data) -> Start:
        args = self.settings.infer_args
        start_key, warmup_key, key = jax.random.split(key, 3)
        flat = flatten(self.program, data, start_key, initial)
        if not self.settings.num_warmup:
            state = blackjax.nuts.init(flat.start, flat.log_density)
            untuned = (jnp.asarray(float(args["step_size"])), jnp.ones_like(flat.start))
            return Start((key, state, *untuned), flat.start_log_density)
        adaptation = blackjax.window_adaptation(
            blackjax.nuts,
            flat.log_density,
            is_mass_matrix_diagonal=not args["dense_mass"],
            initial_step_size=float(args["step_size"]),
            target_acceptance_rate=args["target_accept_prob"],
            adaptation_info_fn=lambda state, info, _: _record(flat.constrain(state.position), info),
            max_num_doublings=int(args["max_tree_depth"]),
        )
        transitions = self.settings.num_warmup * self.thinning
        (state, tuned), records = adaptation.run(warmup_key, flat.start, transitions)
        return Start(
            (key, state, tuned["step_size"], tuned["inverse_mass_matrix"]),
            flat.start_log_density,
            thinned(records, self.thinning),
        )

    def stepper(self, data: Data) -> Step:
        flat = flatten(self.program, data)
        depth = int(self.settings.infer_args["max_tree_depth"])

        def step(carry: Any) -> tuple[Any, Record]:
            key, state, *tuned = carry
            key, step_key = jax.random.split(key)
            nuts = blackjax.nuts(flat.log_density, *tuned, max_num_doublings=depth)
            state, info = nuts.step(step_key, state)
            return (key, state, *tuned), _record(flat.constrain(state.position), info)

        return step


def _record(values: Values, info: Any) -> Record:
    return Record(values, info.num_integration_steps, info.is_divergent)


class Mclmc(Chain):
    """Microcanonical Langevin Monte Carlo, without a Metropolis correction."""

    def start(self, key: jax.Array, initial: Values, data: Data) -> Start:
        args, num_warmup = self.settings.infer_args, self.settings.num_warmup
        start_key, momentum_key, tuning_key, key = jax.random.split(key, 4)
        flat = flatten(self.program, data, start_key, initial)
        if flat.start.size < 2:
            raise Unavailable("mclmc needs two or more parameters. Use nuts on this program.")
        if num_warmup * self.thinning < _LEAST_MCLMC_TUNING:
            raise Unavailable(
                f"mclmc needs {_LEAST_MCLMC_TUNING} or more steps to tune. Raise num_warmup."
            )
        # BlackJAX tunes in three equal stages, and a third of one more after preconditioning.
        share = 0.3 if args["diagonal_preconditioning"] else 1 / 3
        state, tuned, steps = blackjax.mclmc_find_L_and_step_size(
            mclmc_kernel=blackjax.mcmc.mclmc.build_kernel(),
            num_steps=num_warmup * self.thinning,
            state=blackjax.mcmc.mclmc.init(flat.start, flat.log_density, momentum_key),
            rng_key=tuning_key,
            logdensity_fn=flat.log_density,
            frac_tune1=share,
            frac_tune2=share,
            frac_tune3=share,
            desired_energy_var=args["desired_energy_var"],
            diagonal_preconditioning=args["diagonal_preconditioning"],
        )
        spread = (steps + jnp.arange(num_warmup)) // num_warmup  # Sums to `steps`.
        warmup = Record(None, spread * _GRADIENTS_PER_MCLMC_STEP)  # The tuner keeps no draws.
        return Start((key, state, tuned), flat.start_log_density, warmup)

    def stepper(self, data: Data) -> Step:
        flat = flatten(self.program, data)

        def step(carry: Any) -> tuple[Any, Record]:
            key, state, tuned = carry
            key, step_key = jax.random.split(key)
            state, _ = blackjax.mclmc(flat.log_density, **tuned._asdict()).step(step_key, state)
            record = Record(flat.constrain(state.position), jnp.asarray(_GRADIENTS_PER_MCLMC_STEP))
            return (key, state, tuned), record

        return step


class Pathfinder(Approximation):
    """One path per trial, without resampling. BlackJAX does not count its line searches."""

    def fit(self, key: jax.Array, initial: Values, data: Data) -> Fitted:
        start_key, path_key, draw_key = jax.random.split(key, 3)
        flat = flatten(self.program, data, start_key, initial)
        best = best_on_path(path_key, flat.log_density, flat.start, self.settings.infer_args)
        points, log_q = blackjax.vi.pathfinder.sample(draw_key, best, self.settings.num_draws)
        return Fitted(jax.vmap(flat.constrain)(points), points, log_q, best.elbo[None])

    def log_p(self, point: Any, data: Data) -> jax.Array:
        return flatten(self.program, data).log_density(point)
