"""Evaluates graphs outside the timed work, where a quick start matters most."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
import pymc as pm
from pymc.pytensorf import find_rng_nodes, reseed_rngs

from pplbench_pymc.program import INTERPRETED

_PATIENCE_S = 10.0  # About what compiling a function takes.


class Function:
    """Interpreted, until it has run for as long as compiling takes."""

    def __init__(self, model: pm.Model, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._model, self._inputs, self._outputs = model, inputs, outputs
        self._rngs = find_rng_nodes(outputs)
        self._function = self._compile(INTERPRETED)
        # Compiled code may draw other numbers from the same seed.
        self._left_s = np.inf if self._rngs else _PATIENCE_S

    def __call__(self, *arguments: np.ndarray, seed: int = 0) -> list[np.ndarray]:
        if self._left_s < 0:
            self._function, self._left_s = self._compile(None), np.inf
        if self._rngs:
            reseed_rngs(self._rngs, seed)
        started = perf_counter()
        with np.errstate(all="ignore"):
            results = self._function(*arguments)
        self._left_s -= perf_counter() - started
        return results

    def _compile(self, mode: Any) -> Any:
        return self._model.compile_fn(
            self._outputs, inputs=self._inputs, mode=mode, point_fn=False, on_unused_input="ignore"
        )
