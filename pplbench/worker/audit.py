"""Runs in the worker, and watches what a method still does once its timer has stopped."""

import time
from dataclasses import replace

import numpy as np

from pplbench.worker.api import Clock, Data, Draws, Inference
from pplbench.worker.clock import Stopwatch

WATCH_S = 0.4


class Audit(Inference):
    def __init__(self, method: Inference) -> None:
        super().__init__(method.program, method.settings)
        self._method = method

    def compile(self, data: Data) -> None:
        self._method.compile(data)

    def bind(self, data: Data) -> None:
        self._method.bind(data)

    def infer(self, seed: int, clock: Clock) -> Draws:
        draws = self._method.infer(seed, clock)
        if not isinstance(draws, Draws):
            return draws  # The worker says so.
        at_stop = {name: np.array(value) for name, value in draws.values.items()}
        with clock.paused(), Stopwatch() as idle:
            time.sleep(WATCH_S)
        changed = [
            k for k, v in draws.values.items() if np.array(v).tobytes() != at_stop[k].tobytes()
        ]
        return replace(draws, values=at_stop, extras={"changed": changed, "late_s": idle.cpu_s})

    def close(self) -> None:
        self._method.close()
