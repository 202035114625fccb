"""One chain of Stan's NUTS as `Draws`, whichever backend ran it."""

import re
from collections.abc import Mapping

import numpy as np

from pplbench.worker import Draws


def chain(columns: Mapping[str, np.ndarray], num_warmup: int, messages: str) -> Draws:
    """From every iteration's variables, its statistics (named `x__`), and what Stan printed."""
    # Each trajectory starts with a fresh gradient, as in PyMC.
    gradients = 1 + columns["n_leapfrog__"].astype(np.int64)
    diverging = columns["divergent__"][num_warmup:].astype(bool)
    phases = {
        f"{phase.lower().replace('-', '')}_s": float(seconds)
        for seconds, phase in re.findall(r"([\d.e+-]+) seconds \((Warm-up|Sampling)", messages)
    }
    return Draws.split(
        {name: column for name, column in columns.items() if not name.endswith("__")},
        num_warmup,
        gradients=int(gradients.sum()),
        divergences=int(diverging.sum()),
        stats={
            "diverging": diverging,
            "energy": columns["energy__"][num_warmup:],
            "tree_depth": columns["treedepth__"][num_warmup:].astype(np.int64),
            "step_size": columns["stepsize__"][num_warmup:],
        },
        work=gradients,
        extras=phases,
        sampler_s=sum(phases.values()) if len(phases) == 2 else None,
    )
