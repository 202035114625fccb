"""A PyMC program's posterior, for users' own samplers."""

from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import replace_rvs_by_values
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad
from pytensor.graph import clone_replace

from pplbench.worker import CGradient, Data, Settings, Unconstrained, Values
from pplbench_pymc.backend import chosen_mode, compiling
from pplbench_pymc.c_gradient import Native
from pplbench_pymc.points import Space, Starts
from pplbench_pymc.program import INTERPRETED, build_model, rebind, require_continuous


class Target(Unconstrained):
    _c: Native | None

    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._program, self._settings = program, settings
        self._dtype = np.dtype(settings.dtype)
        with compiling(settings):
            self._build(build_model(program, data), data)
        self._rehearse()

    def bind(self, data: Data) -> None:
        model = build_model(self._program, data)
        if not rebind(self._model, model):
            with compiling(self._settings):
                self._build(model, data)
        self._rehearse()

    def log_density(self, x: np.ndarray) -> float:
        return float(self._value(self._checked(x)))

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = self._both(self._checked(x))
        return float(value), np.require(gradient, requirements="W")  # JAX's is read-only.

    def constrain(self, points: np.ndarray) -> Values:
        return self._space.constrain(self._space.unflatten(points))

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        (values,) = self._space.unflatten(np.asarray(point)[None])
        for name, (value, forward) in self._forward.items():  # In order: bounds may be variables.
            if name in parameters:
                values[value.name] = forward(np.asarray(parameters[name]), *values.values())
        return self._space.flatten(values).astype(float)

    def reseed(self, seed: int) -> None:
        self._space.reseed(seed)

    def c_gradient(self) -> CGradient | None:
        if chosen_mode(self._settings) not in (None, "NUMBA"):
            return None  # It would be Numba's. The other backends are reached through Python.
        self._c = self._c or Native(self._model, *self._graph)
        return self._c.with_present_data()

    def jax_log_density(self) -> Any:
        """Without it, a JAX sampler would call JAX from within JAX, and wait for ever."""
        if chosen_mode(self._settings) != "JAX":
            return None
        from jax.tree_util import Partial

        # The data are compiled in, as in PyMC's own JAX samplers: shapes may depend on them.
        data = [container.get_value() for container in self._value.get_shared()]
        function = self._value.vm.jit_fn
        return Partial(lambda x: function(x, *data)[0])

    def _checked(self, x: np.ndarray) -> np.ndarray:
        """The compiled functions trust their input, which halves the cost of a small one."""
        x = np.array(x, self._dtype)
        if x.shape != (self.dim,):
            raise ValueError(f"The point has shape {x.shape}, not {(self.dim,)}. Pass one vector.")
        return x

    def _build(self, model: Any, data: Data) -> None:
        require_continuous(model)
        starts = Starts(self._program, model, data)
        self._model, self._space = model, Space(model, starts.example)
        self.dim = self._space.dim
        # As `Model.logp_dlogp_function` builds it.
        logp = rewrite_pregrad(model.logp())
        gradients = pytensor.grad(logp, model.value_vars, disconnected_inputs="ignore")
        gradient = pt.concatenate([part.ravel() for part in gradients])
        both, flat = join_nonshared_inputs(starts.example, [logp, gradient], model.value_vars)
        self._value = model.compile_fn(both[0], inputs=[flat], point_fn=False)
        self._both = model.compile_fn(both, inputs=[flat], point_fn=False)
        self._value.trust_input = self._both.trust_input = True
        self._graph = flat, both
        self._c = None  # Few samplers want it, and it compiles slowly.
        self.native = lambda x: clone_replace(both[0], {flat: x}, rebuild_strict=False)
        self._forward = {
            rv.name: (model.rvs_to_values[rv], _forward(model, rv)) for rv in model.free_RVs
        }

    def _rehearse(self) -> None:
        """Numba compiles on the first call."""
        origin = np.zeros(self.dim)
        self.log_density(origin)
        self.log_density_and_gradient(origin)
        self.constrain(origin[None])


def _forward(model: Any, rv: Any) -> Any:
    """A function of `rv`'s constrained value and of a whole point: its unconstrained value."""
    given, transform = rv.type(), model.rvs_to_transforms[rv]
    (moved,) = replace_rvs_by_values(
        [transform.forward(given, *rv.owner.inputs) if transform else given],
        rvs_to_values=model.rvs_to_values,
        rvs_to_transforms=model.rvs_to_transforms,
    )
    inputs = [given, *model.value_vars]
    return model.compile_fn(
        moved, inputs=inputs, mode=INTERPRETED, point_fn=False, on_unused_input="ignore"
    )
