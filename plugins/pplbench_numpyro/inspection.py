"""What a NumPyro program tells without being sampled.

The model only ever runs compiled, as it does under the methods. That is also the quicker way,
since JAX would otherwise compile each operation apart.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer import init_to_uniform

from pplbench.worker import BadProgram, Data, Declared, Inspection, Settings, Values
from pplbench_numpyro import faults
from pplbench_numpyro.authored import REPLAY, Authored
from pplbench_numpyro.compiled import Bound, seed_words
from pplbench_numpyro.indexes import require_indexes_in_range
from pplbench_numpyro.program import flatten
from pplbench_numpyro.sites import LATENT, Site, outline, pointwise, reading, unwrapped
from pplbench_numpyro.unobserved import require_observations

_PROBES = 20


class Inspected(Inspection):
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._program, self._bound = program, Bound(program, data)
        self._sites = self._outline()
        if isinstance(program, Authored):
            require_observations(program, data, self._sites)
        faults.require_parameters(self._sites)
        self._continuous = sorted(self._named("continuous"))  # The target's order.
        if not self._named("discrete"):
            self.dim = sum(prod(self._sites[name].free_shape) for name in self._continuous)
        self._read = self._bound.jit(self._readings)
        self._probe()
        self._densities = self._bound.jit(self._log_densities)
        self._values = self._bound.jit(self._variables_at)
        self._moved = self._bound.jit(self._unconstrained)

    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        total, log_jacobian = np.asarray(self._densities(np.asarray(x, float), self._bound.arrays))
        value = float(total) if jacobian else float(total) - float(log_jacobian)
        return -np.inf if np.isnan(value) else value

    def values(self, x: np.ndarray, seed: int = 0) -> Values:
        values = self._values(np.asarray(x, float), self._bound.arrays)
        return {name: np.asarray(values[name]) for name in self.variables}

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        given = {k: np.asarray(v, float) for k, v in parameters.items() if k in self._continuous}
        return np.array(self._moved(given, np.asarray(point, float), self._bound.arrays))

    def why_not_finite(self, x: np.ndarray) -> str:
        readings = self._at(self._free(np.asarray(x, float)))
        for name, site in self._sites.items():
            if site.role == "deterministic":
                continue
            found = readings[name]
            if not (wrong := ~np.isfinite(found.log_prob) & found.counted).any():
                continue
            start = f"The site {name!r} has the log probability {found.log_prob[wrong][0]}"
            if site.role == "factor":
                return f"{start}."
            where = f"{start} for the value {faults.element(site, found, wrong)}"
            if not found.inside[wrong][0]:
                return f"{where}, which is outside the support of its {site.distribution}."
            return f"{where}. Check the arguments of its {site.distribution}."
        return ""

    def log_likelihoods(self, draws: Values, names: Sequence[str]) -> Values:
        for name in names:
            if name not in self._counted and name not in self.variables:
                reason = self._unscored.get(name, "is neither an observed site nor a variable")
                raise BadProgram(
                    f"{name!r} gives no pointwise log likelihoods, since it {reason}. Record them "
                    "with numpyro.deterministic, and name that site."
                )

        def one(given: Values, data: Data) -> Values:
            trace = self._trace(self._free(None), data, given)
            return {
                name: reading(trace[name]).log_prob
                if name in self._counted
                else trace[name]["value"]
                for name in names
            }

        given = {name: np.asarray(draws[name], float) for name in self._continuous}
        given |= {name: np.asarray(draws[name], int) for name in self._named("discrete")}
        every = self._bound.jit(lambda given, data: jax.lax.map(lambda g: one(g, data), given))
        found = jax.device_get(every(given, self._bound.arrays))
        return {
            name: pointwise(self._sites[name], found[name], self._counted[name])
            if name in self._counted
            else found[name]
            for name in names
        }

    def _named(self, *roles: str) -> list[str]:
        return [name for name, site in self._sites.items() if site.role in roles]

    def _outline(self) -> dict[str, Site]:
        sites: dict[str, Site] = {}

        def run(data: Data) -> None:
            model = handlers.seed(self._program.model, 0)
            model = handlers.substitute(model, substitute_fn=init_to_uniform)
            for name, site in handlers.trace(model).get_trace(data).items():
                if site["type"] in ("sample", "deterministic") and name != REPLAY:
                    sites[name] = outline(site)

        jax.eval_shape(self._bound.jit(run), self._bound.arrays)
        return sites

    def _probe(self) -> None:
        """Learn at random points what depends on what, and refuse bad input."""
        rng = np.random.default_rng(0)

        def random(*roles: str) -> Values:
            return {k: rng.uniform(-2, 2, self._sites[k].free_shape) for k in self._named(*roles)}

        points = [random(*LATENT) for _ in range(_PROBES)]
        moved = [self._at(point) for point in points]
        # The parameters stand still here, so what changes is not a function of the draws.
        still = [self._at({**points[0], **random("enumerated")}, seed) for seed in range(_PROBES)]
        for name in self._named("observed"):
            faults.require_possible(name, self._sites[name], [each[name] for each in moved])
        self._require_indexes_in_range(points[0], moved[0])

        self.variables = {
            name: Declared(site.shape, site.role != "deterministic", site.support)
            for name, site in self._sites.items()
            if site.role in ("continuous", "discrete")
            or (site.role == "deterministic" and faults.constant([each[name] for each in still]))
        }
        self._counted: dict[str, np.ndarray] = {}
        self._unscored: dict[str, str] = {}
        complete = True
        for name in self._named("observed"):
            readings = [each[name] for each in moved]
            if not any(each.counted.any() for each in readings):
                self._unscored[name] = "is all masked"
            elif not faults.constant([each.value for each in readings]):
                self._unscored[name] = "observes a function of the parameters, not data"
            elif reason := _not_pointwise(readings, [each[name] for each in still]):
                self._unscored[name], complete = reason, False
            else:
                self._counted[name] = readings[0].counted
        # A score of only some of the data would pass for one of all.
        self.log_lik = list(self._counted) if complete else []

    def _require_indexes_in_range(self, free: Values, readings: dict[str, Any]) -> None:
        # Only the first fault is reported, so leave out the transforms, which make some by design.
        def run(given: Values, data: Data) -> None:
            self._trace(free, data, given)

        samples = [readings[name] for name in self._named(*LATENT, "observed", "factor")]
        require_indexes_in_range(
            self._bound.jit(run),
            {name: readings[name].value for name in self._named(*LATENT)},
            self._bound.arrays,
            gives_nan=any(not np.isfinite(each.log_prob[each.counted]).all() for each in samples),
        )

    def _at(self, free: Values, seed: int = 0) -> dict[str, Any]:
        return jax.device_get(self._read(free, seed_words(seed), self._bound.arrays))

    def _free(self, x: Any) -> dict[str, Any]:
        """Each latent site's coordinates. They are zero where `x` does not give them."""
        free = {name: np.zeros(self._sites[name].free_shape) for name in self._named(*LATENT)}
        start = 0
        for name in self._continuous if x is not None else ():
            size, shape = free[name].size, free[name].shape
            free[name], start = x[start : start + size].reshape(shape), start + size
        return free

    # The rest is traced.

    def _trace(self, free: Values, data: Data, given: Values, key: Any = 0) -> dict[str, Any]:
        """The model at the given values, and at the coordinates `free` for other latent sites."""

        def value(site: dict[str, Any]) -> Any:
            name = site["name"]
            if site["type"] != "sample" or name not in free:
                return None
            if name in given:
                return given[name]
            if name in self._continuous:
                return biject_to(site["fn"].support)(free[name])
            options = jnp.ravel(unwrapped(site["fn"])[0].enumerate_support(expand=False))
            return options[((free[name] + 2) / 4 * len(options)).astype(int)]

        model = handlers.substitute(handlers.seed(self._program.model, key), substitute_fn=value)
        return handlers.trace(model).get_trace(data)

    def _readings(self, free: Values, words: jax.Array, data: Data) -> dict[str, Any]:
        trace = self._trace(free, data, {}, jax.random.wrap_key_data(words))
        return {
            name: trace[name]["value"] if site.role == "deterministic" else reading(trace[name])
            for name, site in self._sites.items()
        }

    def _variables_at(self, x: jax.Array, data: Data) -> Values:
        trace = self._trace(self._free(x), data, {})
        return {name: trace[name]["value"] for name in self.variables}

    def _log_densities(self, x: jax.Array, data: Data) -> jax.Array:
        """The density that the methods sample, and its log Jacobian."""
        free = self._free(x)
        trace = self._trace(free, data, {})
        log_jacobian = 0.0
        for name in self._continuous:
            transform = biject_to(trace[name]["fn"].support)
            log_jacobian += jnp.sum(
                transform.log_abs_det_jacobian(free[name], trace[name]["value"])
            )
        return jnp.stack([flatten(self._program, data).log_density(x), log_jacobian])

    def _unconstrained(self, given: Values, x: jax.Array, data: Data) -> jax.Array:
        free = self._free(x)
        trace = self._trace(free, data, given)
        free |= {name: biject_to(trace[name]["fn"].support).inv(given[name]) for name in given}
        return jnp.concatenate([jnp.ravel(free[name]) for name in self._continuous])


def _not_pointwise(moved: Sequence[Any], still: Sequence[Any]) -> str | None:
    """Why an observed site's log probabilities are not those of its observations."""
    if any((each.scale != 1)[each.counted].any() for each in moved):
        return "is scaled"
    if not faults.constant([each.counted for each in moved]):
        return "has a mask that depends on the parameters"
    if not faults.constant([each.log_prob for each in still]):
        return "depends on an enumerated site"
    return None
