"""A counted log density for JAX.

A call counts as a gradient where JAX differentiates it, and as a density elsewhere. The counting
is part of the compiled code, so it sees each pass of a loop and each point of a `vmap`.

The functions are pytrees with no address or data in their code. Passed as an argument to a jitted
function, they let one compilation serve other data too.
"""

import os
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from pplbench.worker.c_calls import DENSITIES, GRADIENTS, Counter
from pplbench.worker.xla_handlers import count_points, evaluate_points, registered, ticket


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Point:
    dim: int

    def checked(self, x: Any) -> jax.Array:
        """Native code would read past the end of a short one."""
        x = jnp.asarray(x, float)
        if x.shape != (self.dim,):
            raise ValueError(
                f"The point has shape {x.shape}, not {(self.dim,)}. Pass one vector, or use "
                "jax.vmap."
            )
        return x


def configure(threads: int) -> bool:
    """Sets JAX up beside a PPL that does not use it. Returns whether its precision changed."""
    changed = not jax.config.jax_enable_x64
    os.environ["NPROC"] = str(threads)  # The size of XLA's thread pools.
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_default_device", "cpu")
    return changed


def through_c(counter: Counter, dim: int) -> Any:
    """Calls the function that `counter` is connected to."""
    registered(evaluate_points)
    return Partial(_through_c, _Point(dim), _tickets(counter))


def counted(log_density: Any, counter: Counter, dim: int) -> Any:
    """JAX's own `log_density`, whose points pass the counter on their way in."""
    registered(count_points)
    return Partial(_counted, log_density, _Point(dim), _tickets(counter))


def _tickets(counter: Counter) -> dict[int, Any]:
    return {place: ticket(counter, place) for place in (DENSITIES, GRADIENTS)}


def _through_c(point: _Point, tickets: Any, x: Any) -> jax.Array:
    return _value(tickets, point.checked(x))


def _counted(log_density: Any, point: _Point, tickets: Any, x: Any) -> jax.Array:
    return log_density(_passed(tickets, point.checked(x)))


@jax.custom_jvp
def _value(tickets: Any, x: jax.Array) -> jax.Array:
    return _evaluate(x, tickets[DENSITIES])[0]


@_value.defjvp
def _value_and_slope(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    tickets, x = primals
    value, gradient = _evaluate(x, tickets[GRADIENTS])
    return value, jnp.sum(gradient * tangents[1])


@jax.custom_jvp
def _passed(tickets: Any, x: jax.Array) -> jax.Array:
    return _count(x, tickets[DENSITIES])


@_passed.defjvp
def _passed_with_tangent(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    tickets, x = primals
    return _count(x, tickets[GRADIENTS]), tangents[1]


def _evaluate(x: jax.Array, stub: Any) -> Any:
    if x.dtype != jnp.float64:
        raise TypeError("target.jax_log_density needs JAX's 64-bit mode. Do not switch it off.")
    results = jax.ShapeDtypeStruct((), x.dtype), jax.ShapeDtypeStruct(x.shape, x.dtype)
    call = jax.ffi.ffi_call(registered(evaluate_points), results, vmap_method="broadcast_all")
    return call(x, stub)


def _count(x: jax.Array, stub: Any) -> jax.Array:
    call = jax.ffi.ffi_call(
        registered(count_points),
        jax.ShapeDtypeStruct(x.shape, x.dtype),
        vmap_method="broadcast_all",
        input_output_aliases={0: 0},
    )
    return call(x, stub)
