"""Compiles ahead of time, with the data's arrays as arguments."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from pplbench.worker import Data, Inference

_cache_events = {"compile_requests_use_cache": 0, "cache_hits": 0}


def _count(event: str, **details: Any) -> None:
    name = event.removeprefix("/jax/compilation_cache/")
    if name in _cache_events:
        _cache_events[name] += 1


jax.monitoring.register_event_listener(_count)


class Bound:
    """Data, split into arrays on the device and the constants that compiled code holds."""

    def __init__(self, program: Any, data: Data) -> None:
        self.data = data
        if hasattr(program, "prepare"):
            data = {**data, **program.prepare(data)}
        traced = not getattr(program, "concrete_data", False)
        arrays = {
            name: value
            for name, value in data.items()
            if traced and isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
        }
        self.arrays = jax.block_until_ready(jax.device_put(arrays))
        self._constants = {name: value for name, value in data.items() if name not in arrays}
        self._layout = {name: (array.shape, array.dtype) for name, array in arrays.items()}

    def fits(self, other: "Bound") -> bool:
        """Whether code that was compiled for `other` serves these data too."""
        return (
            self._layout == other._layout
            and self._constants.keys() == other._constants.keys()
            and all(np.array_equal(v, other._constants[k]) for k, v in self._constants.items())
        )

    def jit(self, function: Callable[..., Any]) -> Any:
        """`function(*args, data)`, to be called with `arrays` in place of the data."""
        constants = self._constants
        return jax.jit(lambda *args: function(*args[:-1], constants | args[-1]))

    def compile(self, function: Callable[..., Any], *examples: Any) -> Any:
        """Like `jit`, but compiled now, and only for arguments shaped like `examples`."""
        return self.jit(function).lower(*examples, self.arrays).compile()


class Compiled(Inference):
    """A method whose every JAX computation is compiled in `build`."""

    bound: Bound

    @abstractmethod
    def build(self) -> None:
        """Compile for `self.bound`."""

    def compile(self, data: Data) -> None:
        before = dict(_cache_events)
        self.bound = Bound(self.program, data)
        self.build()
        requests, hits = (count - before[name] for name, count in _cache_events.items())
        self.cached = 0 < hits == requests

    def bind(self, data: Data) -> None:
        bound = Bound(self.program, data)
        if bound.fits(self.bound):
            self.bound = bound
        else:
            self.compile(data)


def seed_words(seed: int) -> np.ndarray:
    """What `jax.random.key(seed)` holds, built without JAX, which would compile to do it."""
    return np.array(divmod(seed % 2**64, 2**32), dtype=np.uint32)
