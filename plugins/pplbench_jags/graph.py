"""A program with its data, as the files and the commands that JAGS builds a graph from."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pplbench.worker import Data, Settings, Values
from pplbench_jags import outline
from pplbench_jags.formats import dump, read_coda, read_given
from pplbench_jags.terminal import Terminal

# A node may have such a name, but `monitor` cannot take it, so it gets an alias.
COMMAND_WORDS = re.compile(
    "adapt|autoadapt|by|cd|chain|clear|coda|compile|dir|exit|factories|factory|forceadapt|"
    "initialize|inits|list|load|modules|monitor|monitors|nchains|parameters|pwd|rng|run|sampler|"
    "samplers|seed|set|stem|system|thin|to|type|unload|update"
)
ALIAS = "._."


def source(program: Any) -> str:
    if not hasattr(program, "source"):
        raise TypeError("A JAGS program needs `source`: a Path or a string.")
    given = program.source
    return given.read_text(encoding="utf-8") if isinstance(given, Path) else given


def inputs(program: Any, data: Data) -> Data:
    return {**data, **(program.inputs(data) if hasattr(program, "inputs") else {})}


class Graph:
    def __init__(
        self, program: Any, code: str, values: Data, monitors: Iterable[str], settings: Settings
    ) -> None:
        self._program, self._settings, self._folder = program, settings, settings.scratch
        self._declared = outline.declared_arrays(code)
        self._aliases = {n: n + ALIAS for n in monitors if COMMAND_WORDS.fullmatch(n)}
        words = outline.names(code)
        used = {name: value for name, value in values.items() if name in words}
        (self._folder / "model.bug").write_text(self._aliased(code), encoding="utf-8")
        (self._folder / "data.R").write_text(self._dump(used))

    def build(self, jags: Terminal) -> str:
        """Returns what JAGS said."""
        program = self._program
        modules = self._settings.infer_args.get("modules", getattr(program, "modules", ()))
        commands = [f'load "{module}"' for module in modules]
        for factory in getattr(program, "samplers_off", ()):
            commands.append(f'set factory "{factory}" off, type(sampler)')
        commands.append('model in "model.bug"')
        if (self._folder / "data.R").stat().st_size:
            commands.append('data in "data.R"')
        return "".join(map(jags.run, (*commands, "compile")))

    def start(self, jags: Terminal, data: Data, seed: int) -> None:
        initial: Any = getattr(self._program, "initial", lambda data, rng: {})
        start = {**initial(data, np.random.default_rng(seed)), ".RNG.seed": seed}
        generator = self._settings.infer_args.get("RNG_name", "base::Mersenne-Twister")
        (self._folder / "start.R").write_text(f'".RNG.name" <- "{generator}"\n{self._dump(start)}')
        jags.run('parameters in "start.R"')

    def unobserved(self, jags: Terminal) -> dict[str, np.ndarray]:
        """For each array with unobserved stochastic nodes, True for those."""
        jags.run('parameters to "parameters.R"')
        given = read_given(self._folder / "parameters.R")
        return {name.removesuffix(ALIAS): mask for name, mask in given.items()}

    def monitor(self, jags: Terminal, node: str) -> None:
        jags.run(f"monitor {self._aliases.get(node, node)}")

    def draws(self, jags: Terminal) -> dict[str, np.ndarray]:
        jags.run("coda *")
        shapes = self._settings.shapes
        read = read_coda(self._folder, {self._aliases.get(k, k): v for k, v in shapes.items()})
        draws = {name.removesuffix(ALIAS): array for name, array in read.items()}
        for name in draws.keys() & self._declared & shapes.keys():
            draws[name] = _padded(draws[name], shapes[name])
        return draws

    def _dump(self, values: Values) -> str:
        return dump({self._aliases.get(name, name): value for name, value in values.items()})

    def _aliased(self, code: str) -> str:
        return re.sub(r"[\w.]+", lambda word: self._aliases.get(word[0], word[0]), code)


def _padded(draws: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`var` may declare elements beyond the last one that is defined."""
    lacking = [size - found for size, found in zip(shape, draws.shape[1:], strict=False)]
    if draws.ndim != 1 + len(shape) or min(lacking, default=-1) < 0:
        return draws
    return np.pad(draws, [(0, count) for count in (0, *lacking)], constant_values=np.nan)
