"""A user's own model function, as a program."""

from collections.abc import Callable
from functools import partial
from inspect import Signature, signature
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.primitives import Messenger

from pplbench.worker import BadProgram, Data, call_with_data

REPLAY = "_pplbench_replay"
"""An empty deterministic site. Without any, NumPyro may map draws back through the supports that
it saw at the starting point, which is wrong for those that depend on other parameters."""


class Authored:
    concrete_data = True
    """Users' functions count, sort and branch on their data, which tracing would forbid."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature: Signature = signature(_undecorated(function))

    def model(self, data: Data) -> None:
        def call(*args: Any, **kwargs: Any) -> None:
            with _Adapter():
                self.function(*args, **kwargs)

        call.__signature__ = self.signature  # type: ignore[attr-defined]
        # Copies, since `group -= 1` leaves a JAX array as it was.
        copies = {k: v.copy().view(Array) for k, v in data.items() if isinstance(v, np.ndarray)}
        call_with_data(call, data | copies)  # type: ignore[operator]
        numpyro.deterministic(REPLAY, np.zeros(0))


def read(written: Any) -> Authored:
    if isinstance(written, type) or not callable(written):
        found = "a class" if isinstance(written, type) else f"of type {type(written).__name__}"
        raise BadProgram(
            f"It is {found}, not a NumPyro model. Name the function that calls numpyro.sample, "
            "as you would pass it to NUTS."
        )
    return Authored(written)


def _undecorated(function: Any) -> Any:
    """A handler that is used as a decorator hides the signature of its function."""
    if isinstance(function, Messenger):
        return _undecorated(function.fn)
    if isinstance(function, partial):
        return partial(_undecorated(function.func), *function.args, **function.keywords)
    return function


class _Adapter(Messenger):
    def process_message(self, msg: dict[str, Any]) -> None:
        if msg["type"] == "plate" and msg["value"] is None:
            # A subsample only estimates the density of all rows, which MCMC needs itself.
            size, _ = msg["args"]
            msg["args"], msg["value"] = (size, None), jnp.arange(size)
        elif msg["type"] == "sample" and isinstance(msg["value"], np.ndarray | np.generic):
            # NumPyro cannot compare a NumPy value with a bound that depends on parameters.
            with jax.ensure_compile_time_eval():
                msg["value"] = jnp.asarray(msg["value"])


class Array(np.ndarray):
    """A NumPy array that also serves a function which was written for JAX's arrays."""

    @property
    def at(self) -> Any:
        return jnp.asarray(self).at

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, jax.core.Tracer) for part in parts):
            return jnp.asarray(self)[index]
        return super().__getitem__(index)

    def __array_wrap__(self, array: Any, *details: Any, **others: Any) -> Any:
        return array.view(Array) if array.ndim else array[()]  # `group.max()` is a number.
