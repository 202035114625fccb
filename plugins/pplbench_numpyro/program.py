"""What a NumPyro program is, and what every method needs from one.

A program holds `model(data)`, a NumPyro model. Its sample sites are the program's parameters, and
its deterministic sites are recorded with them. The arrays in `data` are traced, so use `jax.numpy`
on them; numbers and text are plain Python values. An optional `prepare(data) -> dict` adds to the
data once, in NumPy and before any tracing. With `concrete_data = True` the arrays stay NumPy's, and
other data mean another compilation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.infer import init_to_sample, init_to_uniform, init_to_value
from numpyro.infer.util import initialize_model, log_density

from pplbench.worker import Data, Settings, Unavailable, Values
from pplbench_numpyro.compiled import Bound


def density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    bound = Bound(program, data)
    compiled = bound.jit(lambda values, data: log_joint(program, values, data))
    return lambda values: float(compiled(dict(values), bound.arrays))


def log_joint(program: Any, values: Values, data: Data) -> jax.Array:
    """The log density at constrained values. Names that are not parameters are ignored."""
    names = latent_sites(program, data)
    if missing := [name for name in names if name not in values]:
        raise ValueError(
            f"The NumPyro program has parameters {missing} that the model lacks. Give the program "
            "a `parameters` function that maps the model's variables to them."
        )
    return log_density(program.model, (data,), {}, {name: values[name] for name in names})[0]


def with_deterministic(program: Any, values: Values, data: Data) -> Values:
    """Constrained values of all parameters, and the deterministic sites that follow from them."""
    trace = handlers.trace(handlers.substitute(program.model, dict(values))).get_trace(data)
    derived = {name: s["value"] for name, s in trace.items() if s["type"] == "deterministic"}
    return {**values, **derived}


def latent_sites(program: Any, data: Data) -> dict[str, Any]:
    model = handlers.substitute(handlers.seed(program.model, 0), substitute_fn=init_to_sample)
    return {
        name: site
        for name, site in handlers.trace(model).get_trace(data).items()
        if site["type"] == "sample" and not site["is_observed"]
    }


def discrete_sites(sites: dict[str, Any], can_enumerate: bool = True) -> list[str]:
    """Those that NumPyro does not sum out."""
    return [
        name
        for name, site in sites.items()
        if site["fn"].support.is_discrete
        and not (can_enumerate and site["infer"].get("enumerate") == "parallel")
    ]


def require_continuous(program: Any, data: Data, can_enumerate: bool = True) -> None:
    if discrete := discrete_sites(latent_sites(program, data), can_enumerate):
        raise Unavailable(
            f"This method needs gradients, but the NumPyro program has the discrete variable "
            f"{discrete[0]!r}. Use the method gibbs, or sum the variable out."
        )


def initial_values(program: Any, data: Data, seed: int) -> dict[str, np.ndarray]:
    if not hasattr(program, "initial"):
        return {}
    initial = program.initial(data, np.random.default_rng(seed))
    return {name: np.asarray(value) for name, value in initial.items()}


def init_strategy(program: Any, initial: Values, data: Data, radius: float | None = None) -> Any:
    """NumPyro's default, uniform in unconstrained space, wherever `initial` is silent."""
    if not initial:
        return init_to_uniform if radius is None else init_to_uniform(radius=radius)
    sites = latent_sites(program, data)
    if unknown := sorted(set(initial) - set(sites)):
        raise ValueError(
            f"The program's `initial` gives {unknown}, but its parameters are {sorted(sites)}."
        )
    discrete = discrete_sites(sites)
    values = {name: value * 1.0 for name, value in initial.items() if name not in discrete}
    if radius is None:
        return init_to_value(values=values)
    return partial(_init_to_value_or_uniform, values=values, radius=radius)


def _init_to_value_or_uniform(site: dict[str, Any], values: Values, radius: float) -> Any:
    """`init_to_value` has a fixed radius."""
    if site["name"] in values:
        return init_to_value(site, values)
    return init_to_uniform(site, radius)


def require_finite_start(log_density: Any) -> None:
    """NumPyro makes this check itself, but not in compiled code."""
    if not np.isfinite(np.asarray(log_density)):
        raise ValueError(
            "NumPyro found no starting point with a finite log density. Check the program and "
            "the data, or give the program an `initial` function."
        )


@dataclass(frozen=True)
class Flat:
    """A continuous program's posterior over one unconstrained vector."""

    start: jax.Array
    start_log_density: jax.Array
    unravel: Callable[[jax.Array], dict[str, jax.Array]]
    log_density: Callable[[jax.Array], jax.Array]
    constrain: Callable[[jax.Array], Values]


def flatten(program: Any, data: Data, key: Any = None, initial: Values | None = None) -> Flat:
    require_continuous(program, data)
    start, potential, postprocess, _ = initialize_model(
        jax.random.key(0) if key is None else key,
        program.model,
        init_strategy=init_strategy(program, initial or {}, data),
        model_args=(data,),
    )
    point, unravel = ravel_pytree(start.z)
    return Flat(
        point,
        -start.potential_energy,
        unravel,
        log_density=lambda x: -potential(unravel(x)),
        constrain=lambda x: postprocess(unravel(x)),
    )
