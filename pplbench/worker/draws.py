"""Turns what a method returned into real arrays of the shapes that the model declared."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pplbench.worker.api import Data, Draws, Settings, Values


class BadDraws(Exception):
    """A method returned something other than what was asked for."""


def materialise(draws: Draws, program: Any, data: Data, settings: Settings) -> dict[str, Any]:
    """The fields of `Draws`, as arrays. This waits for lazy ones, so it must be timed."""
    if not isinstance(draws, Draws):
        raise BadDraws(f"infer returned {type(draws).__name__}; return a pplbench.worker.Draws.")

    chains = settings.chains or 1

    def by_chain(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Many chains come end to end."""
        leading = (chains,) * (chains > 1)
        return {k: x.reshape(*leading, len(x) // chains, *x.shape[1:]) for k, x in arrays.items()}

    def variables(values: Values, count: int, what: str) -> dict[str, np.ndarray]:
        arrays = {name: np.asarray(value) for name, value in values.items()}
        if hasattr(program, "variables"):
            arrays = {**arrays, **program.variables(arrays, data)}
        shapes = settings.shapes or {name: array.shape[1:] for name, array in arrays.items()}
        return by_chain(_arrays(arrays, shapes, chains * count, what))

    warmup = draws.warmup if settings.num_warmup else None
    iterations, scalars = settings.num_warmup + settings.num_draws, dict.fromkeys(draws.stats, ())
    return {
        "values": variables(draws.values, settings.num_draws, "draws"),
        "warmup": variables(warmup, settings.num_warmup, "warm-up draws") if warmup else None,
        "stats": by_chain(_arrays(draws.stats, scalars, chains * settings.num_draws, "statistics")),
        "work": None
        if draws.work is None
        else _arrays({"work": draws.work}, {"work": ()}, iterations, "costs")["work"],
        "gradients": None if draws.gradients is None else int(draws.gradients),
        "divergences": None if draws.divergences is None else int(draws.divergences),
        "extras": draws.extras,
        "sampler_s": None if draws.sampler_s is None else float(draws.sampler_s),
        "chains": chains,
        "self_reported": bool(draws.self_reported),
    }


def _arrays(
    values: Values, shapes: Mapping[str, tuple[int, ...]], count: int, what: str
) -> dict[str, np.ndarray]:
    arrays = {}
    for name, shape in shapes.items():
        if name not in values:
            raise BadDraws(
                f"The {what} lack the model's variable {name!r}; they hold {sorted(values)}. "
                "Record it in the program, or give the program a `variables` function."
            )
        array = np.asarray(values[name])
        if array.shape != (count, *shape):
            raise BadDraws(
                f"The {what} of {name!r} have shape {array.shape}, not {(count, *shape)}. "
                f"Return one trial of exactly {count}, with the draw axis first."
            )
        if array.dtype.kind not in "biuf":
            raise BadDraws(f"The {what} of {name!r} are {array.dtype}; return real numbers.")
        arrays[name] = array
    return arrays
