"""nutpie, the NUTS written in Rust, on the target's C function.

nutpie's public entry for a density of one's own calls Python for each gradient. Its entry for PyMC
is private, but takes any C function of this form.
"""

from inspect import signature
from typing import Any

import numba
import numpy as np
import nutpie
import pyarrow
from nutpie import _lib

from pplbench.worker import CGradient, Target, Unavailable, Values


class Nutpie:
    def __init__(
        self,
        target: Target,
        *,
        num_warmup: int,
        num_draws: int,
        adaptation: str,
        target_accept: float,
        maxdepth: int,
    ) -> None:
        if not num_warmup:  # It would panic.
            raise Unavailable("nutpie cannot run without warm-up. Raise num_warmup.")
        self._gradient, self._num_warmup = target.c_gradient, num_warmup
        self._options = {
            "tune": num_warmup,
            "draws": num_draws,
            **_mass_matrix(adaptation),
            "target_accept": target_accept,
            "maxdepth": int(maxdepth),
        }

    def sample(self, target: Target, seed: int) -> tuple[np.ndarray, Values]:
        trace = nutpie.sample(
            _Model(self._gradient, target.initial_point),
            seed=seed,
            chains=1,
            cores=1,
            progress_bar=False,
            return_raw_trace=True,  # Building ArviZ's object is not inference.
            **self._options,
        )
        (draws,), (stats,) = trace.get_arrow_trace()
        points = pyarrow.array(draws.column("x")).flatten().to_numpy().reshape(-1, target.dim)
        diverging, steps = (
            pyarrow.array(stats.column(name)).to_numpy(zero_copy_only=False)
            for name in ("diverging", "n_steps")
        )
        kept = slice(self._num_warmup, None)
        # nutpie's own count leaves out its searches for a step size, which are all in warm-up.
        total = target.gradients_so_far or int(steps.sum())
        return points[kept], {
            "diverging": diverging[kept],
            "gradients": steps[kept].astype(int),
            "warmup_gradients": total - int(steps[kept].sum()),
        }


def _mass_matrix(adaptation: str) -> dict[str, Any]:
    if "adaptation" in signature(nutpie.sample).parameters:
        return {"adaptation": adaptation}
    if adaptation == "draw_diag":  # The last nutpie for Python 3.11 has switches instead.
        return {"use_grad_based_mass_matrix": False}
    return {"low_rank_modified_mass_matrix": adaptation == "low_rank"}


class _Model:
    """What `nutpie.sample` asks of a compiled model."""

    def __init__(self, gradient: CGradient, start: np.ndarray) -> None:
        self.n_dim = dim = len(start)
        self._model = _lib.PyMcModel(
            _lib.LogpFunc(gradient.function, gradient.context, None),
            _lib.ExpandFunc(dim, dim, _keep_point.address, 0, None),
            _lib.PyVariable.new_variables(["x"], ["float64"], [(dim,)], {"i": dim}, {"x": ["i"]}),
            dim,
            {"i": dim},
            {},
            lambda seed: start,
            None,
        )

    def _make_sampler(self, settings: Any, init_mean: Any, cores: int, *others: Any) -> Any:
        return _lib.PySampler.from_pymc(settings, cores, self._model, *others)


@numba.cfunc("int32(intp, intp, CPointer(float64), CPointer(float64), voidptr)")
def _keep_point(dim: int, size: int, x: Any, kept: Any, context: Any) -> int:
    for index in range(dim):
        kept[index] = x[index]
    return 0
