"""nutpie, the NUTS written in Rust, on a PyMC program that Numba compiles."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
import nutpie
import pyarrow
from pymc.pytensorf import find_rng_nodes
from pytensor.compile import SharedVariable
from pytensor.graph import graph_inputs

from pplbench.worker import Clock, Draws, Unavailable
from pplbench_pymc.backend import chosen_mode
from pplbench_pymc.compiled import Compiled
from pplbench_pymc.points import Space
from pplbench_pymc.program import derived, require_continuous

_SWITCH = "low_rank_modified_mass_matrix"


class Nutpie(Compiled):
    def build(self) -> None:
        require_continuous(self.model)
        if self.settings.dtype != "float64":
            raise Unavailable('nutpie samples only in double precision. Set "dtype": "float64".')
        if chosen_mode(self.settings) not in (None, "NUMBA"):
            raise Unavailable("nutpie runs on Numba's code. Remove compile_args.mode, or use nuts.")
        outputs = derived(self.model)
        _name_containers([self.model.logp(), *outputs])
        # nutpie's compiled code cannot draw at random, so PyMC computes such deterministics.
        self._space = Space(self.model, self.starts.example) if find_rng_nodes(outputs) else None
        self._compiled = nutpie.compile_pymc_model(
            self.model,
            initial_points=self.starts.overrides,
            jitter_rvs=self.starts.jittered,
            var_names=[] if self._space else None,
        )

    def rehearse(self) -> None:
        """nutpie keeps its own copy of the data. Numba compiles some parts on their first call."""
        functions = self._compiled.logp_func, self._compiled.expand_func
        data = {shared.name: shared.get_value() for f in functions for shared in f.get_shared()}
        self._compiled = self._compiled.with_data(**data)
        self._sample(draws=1, tune=10, seed=0, maxdepth=1)
        if self._space:
            self._space.constrain([self.starts.example])

    def infer(self, seed: int, clock: Clock) -> Draws:
        num_warmup = self.settings.num_warmup
        self.starts.set_overrides(self.data, np.random.default_rng(seed))
        options = _options(self.settings.infer_args)
        trace = self._sample(draws=self.settings.num_draws, tune=num_warmup, seed=seed, **options)
        (draws,), (stats,) = trace.get_arrow_trace()
        values = {
            name: _column(draws, name).reshape(draws.num_rows, *shape)
            for name, shape in self._compiled.shapes.items()
        }
        if self._space:
            parts = [values[v.name].reshape(draws.num_rows, -1) for v in self.model.value_vars]
            self._space.reseed(seed)
            values = dict(self._space.constrain(self._space.unflatten(np.hstack(parts))))
        steps, diverging = _column(stats, "n_steps"), _column(stats, "diverging")[num_warmup:]
        return Draws.split(
            values,
            num_warmup,
            gradients=steps.sum(),
            divergences=diverging.sum(),
            stats={"diverging": diverging},
            work=steps,
        )

    def _sample(self, **options: Any) -> Any:
        # The raw trace, since building ArviZ's object is not inference.
        return nutpie.sample(
            self._compiled, chains=1, cores=1, progress_bar=False, return_raw_trace=True, **options
        )


def _name_containers(graphs: list[Any]) -> None:
    """nutpie tells data containers apart by name, and `pytensor.shared` needs none."""
    for number, container in enumerate(graph_inputs(graphs)):
        if isinstance(container, SharedVariable) and container.name is None:
            container.name = f"unnamed_{number}"


def _options(infer_args: Mapping[str, Any]) -> dict[str, Any]:
    """The mass matrix, asked for in the words that this nutpie has."""
    options = dict(infer_args)
    switch, adaptation = options.pop(_SWITCH, None), options.pop("adaptation", None)
    low_rank = adaptation == "low_rank" if adaptation else bool(switch)
    if switch not in (None, low_rank):
        raise ValueError(f"`adaptation` and `{_SWITCH}` disagree. Give only `adaptation`.")
    if "adaptation" in signature(nutpie.sample).parameters:
        return options | {"adaptation": adaptation or ("low_rank" if low_rank else "diag")}
    if adaptation == "draw_diag":
        return options | {"use_grad_based_mass_matrix": False}
    return options | {_SWITCH: low_rank}


def _column(batch: Any, name: str) -> np.ndarray:
    column = pyarrow.array(batch.column(name))
    if hasattr(column, "flatten"):
        column = column.flatten()
    return column.to_numpy(zero_copy_only=False)
