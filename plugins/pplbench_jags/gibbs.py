"""One chain of the samplers that JAGS chooses for each node.

A program holds:

`source`
    The BUGS code: a `Path` or a string.
`modules` (optional)
    The JAGS modules to load, such as `["glm"]`.
`samplers_off` (optional)
    The sampler factories that JAGS must pass over, such as `["glm::Holmes-Held"]`.
`inputs(data) -> values` (optional)
    What the code needs besides the model's own inputs, or instead of those of the same name.
    JAGS counts from 1, so this is where a program shifts its indexes.
`monitors` (optional)
    The nodes to record, if `variables` needs others than the model's own.
"""

import logging
import time
from collections import Counter
from typing import Any

import numpy as np

from pplbench.worker import Clock, Data, Draws, Inference, Settings, Unavailable
from pplbench_jags.formats import coarsely_rounded
from pplbench_jags.graph import Graph, inputs, source
from pplbench_jags.terminal import Terminal

_TICKS_PER_PHASE = 10

_logger = logging.getLogger(__name__)


class Gibbs(Inference):
    cached = False

    def __init__(self, program: Any, settings: Settings) -> None:
        if (settings.dtype, settings.device) != ("float64", "cpu"):
            raise Unavailable(
                f"JAGS cannot use {settings.dtype} on {settings.device}. "
                'Give this entry "dtype": "float64" and "device": "cpu".'
            )
        super().__init__(program, settings)
        self.folder = settings.scratch
        self.jags: Terminal | None = None

    def compile(self, data: Data) -> None:
        self.close()
        self.data = data
        program = self.program
        self._monitors = getattr(program, "monitors", self.settings.shapes)
        code, values = source(program), inputs(program, data)
        self._graph = Graph(program, code, values, self._monitors, self.settings)
        self._build()

    def infer(self, seed: int, clock: Clock) -> Draws:
        settings = self.settings
        with clock.paused():
            # A graph serves one chain. Building it again is compilation, which counts once.
            jags = self.jags or self._build()
            self._graph.start(jags, self.data, seed)
        started = time.perf_counter()
        jags.run("initialize")
        # Unlike `adapt`, this also runs the iterations when no sampler adapts.
        adaptation = _iterate(jags, "forceadapt", 0, settings.num_warmup, clock)
        warmed_up = time.perf_counter()
        for node in self._monitors:
            self._graph.monitor(jags, node)  # This ends adaptation, so no warm-up draw can be kept.
        _iterate(jags, "update", settings.num_warmup, settings.num_draws, clock)
        extras = {"warmup_s": warmed_up - started, "sampling_s": time.perf_counter() - warmed_up}
        with clock.paused():
            print(adaptation, end="")
            draws = Draws(self._read_draws(jags), extras=extras | self._read_samplers(jags))
            self.close()
        return draws

    def close(self) -> None:
        if self.jags:
            self.jags.close()
            self.jags = None

    def _build(self) -> Terminal:
        self.jags = jags = Terminal(self.settings.tools["jags"], self.folder)
        print(self._graph.build(jags), end="")
        return jags

    def _read_draws(self, jags: Terminal) -> dict[str, np.ndarray]:
        draws = self._graph.draws(jags)
        if coarse := [name for name, values in draws.items() if coarsely_rounded(values)]:
            _logger.warning(
                "JAGS writes six significant digits, too few for the spread of %s. Unless the "
                "chain is stuck, centre or standardise the data.",
                ", ".join(coarse),
            )
        return draws

    def _read_samplers(self, jags: Terminal) -> dict[str, Any]:
        jags.run('samplers to "samplers.txt"')
        lines = (self.folder / "samplers.txt").read_text().splitlines()
        return {"samplers": dict(Counter(line.split("\t")[1] for line in lines))}


def _iterate(jags: Terminal, command: str, done: int, count: int, clock: Clock) -> str:
    """Run `count` iterations in a few steps, and return JAGS's last words."""
    said, end, step = "", done + count, -(-count // _TICKS_PER_PHASE)
    while done < end:
        size = min(step, end - done)
        said = jags.run(f"{command} {size}")
        done += size
        clock.tick(done)
    return said
