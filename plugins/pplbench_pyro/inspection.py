"""What a Pyro program tells without being sampled."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyro
import torch
from torch.distributions import Distribution, biject_to

from pplbench.worker import BadProgram, Data, Declared, Inspection, Settings, Values
from pplbench_pyro import faults
from pplbench_pyro.adapter import coordinates
from pplbench_pyro.authored import Authored
from pplbench_pyro.program import Posterior, Sites, real, tensors
from pplbench_pyro.sites import LATENT, Reading, array, outline, pointwise, reading, trace
from pplbench_pyro.unobserved import require_observations

_PROBES = 20
_REJECTIONS = (torch.linalg.LinAlgError, ValueError)


class Inspected(Inspection):
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._model = partial(program.model, tensors(program, data))
        with _undecided_validation():
            first = trace(self._model, np.random.default_rng(0))
            self._sites = {name: outline(site) for name, site in first.items()}
        if isinstance(program, Authored):
            require_observations(program, data, self._sites)
        faults.require_parameters(self._sites)
        self._probe({name: first[name]["value"] for name in self._named(*LATENT, "jacobian")})
        self._posterior = Posterior(program, data, settings)
        self.dim = sum(self._posterior.sizes)

    @torch.no_grad()
    def log_density(self, x: np.ndarray, jacobian: bool = True) -> float:
        free = self._posterior.unflatten(real(x))
        try:
            value = -float(self._posterior.potential(free))
            if not jacobian:
                value -= self._log_jacobian(free)
        except _REJECTIONS:
            return -np.inf
        return -np.inf if np.isnan(value) else value

    @torch.no_grad()
    def values(self, x: np.ndarray, seed: int = 0) -> Values:
        pyro.set_rng_seed(seed % 2**32)
        sites = self._trace(self._constrained(x))
        return {name: array(sites[name]["value"]) for name in self.variables}

    @torch.no_grad()
    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        given = {k: real(v) for k, v in parameters.items() if k in self._named("continuous")}
        free = self._posterior.unflatten(real(point))
        for name, value in given.items():
            if name in free:
                free[name] = self._posterior.transforms[name](value)
        if freed := given.keys() - free.keys():
            sites = self._trace(self._constrained(point) | given)
            for name in freed:
                free[coordinates(name)] = biject_to(sites[name]["fn"].support).inv(given[name])
        return array(self._posterior.flatten(free))

    @torch.no_grad()
    def why_not_finite(self, x: np.ndarray) -> str:
        try:
            readings = _readings(self._trace(self._constrained(x)))
        except _REJECTIONS as error:
            return str(error).splitlines()[0]
        for name, site in self._sites.items():
            found = readings[name]
            if not (wrong := ~np.isfinite(found.log_prob) & found.counted).any():
                continue
            start = f"The site {name!r} has the log probability {found.log_prob[wrong][0]}"
            if site.role not in ("observed", *LATENT):
                return f"{start}."
            where = f"{start} for the value {faults.element(site, found, wrong)}"
            if not found.inside[wrong][0]:
                return f"{where}, which is outside the support of its {site.distribution}."
            return f"{where}. Check the arguments of its {site.distribution}."
        return ""

    @torch.no_grad()
    def log_likelihoods(self, draws: Values, names: Sequence[str]) -> Values:
        for name in names:
            if name not in self._counted and name not in self.variables:
                reason = self._unscored.get(name, "is neither an observed site nor a variable")
                raise BadProgram(
                    f"{name!r} gives no pointwise log likelihoods, since it {reason}. Record them "
                    "with pyro.deterministic, and name that site."
                )
        given = {name: real(draws[name]) for name in self._named("continuous")}
        rows: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for point in zip(*given.values(), strict=True):
            sites = self._trace(dict(zip(given, point, strict=True)))
            for name in names:
                site = sites[name]
                observed = name in self._counted
                rows[name].append(reading(site).log_prob if observed else array(site["value"]))
        return {
            name: pointwise(self._sites[name], np.stack(rows[name]), self._counted[name])
            if name in self._counted
            else np.stack(rows[name])
            for name in names
        }

    def _named(self, *roles: str) -> list[str]:
        return [name for name, site in self._sites.items() if site.role in roles]

    @torch.no_grad()
    def _probe(self, point: Sites) -> None:
        """Learn at random points what depends on what, and refuse bad input."""
        rng = np.random.default_rng(1)

        def read(given: Sites, seed: int = 0) -> dict[str, Reading]:
            pyro.set_rng_seed(seed)
            sites = trace(self._model, rng, given)
            if sites.keys() != self._sites.keys():
                raise BadProgram(
                    f"The site {min(sites.keys() ^ self._sites.keys())!r} exists only for some "
                    "values of the parameters. Sample it always, and choose with torch.where."
                )
            return _readings(sites)

        reseeded = [read(point, seed) for seed in range(3)]
        for name in self._named("observed", "factor", *LATENT):
            faults.require_repeatable(name, [each[name] for each in reseeded])
        moved = [read({}) for _ in range(_PROBES)]
        for name in self._named("observed"):
            faults.require_possible(name, self._sites[name], [each[name] for each in moved])
        # The parameters stand still here, so what changes is not a function of the draws.
        held = {name: x for name, x in point.items() if self._sites[name].role != "enumerated"}
        still = [read(held) for _ in range(_PROBES if self._named("enumerated") else 1)]

        self.variables = {
            name: Declared(site.shape, site.role == "continuous", site.support)
            for name, site in self._sites.items()
            if site.role == "continuous"
            or (site.role == "deterministic" and faults.constant([r[name].value for r in still]))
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

    def _trace(self, given: Sites) -> dict[str, Any]:
        return trace(self._model, np.random.default_rng(0), given)

    def _constrained(self, x: np.ndarray) -> Sites:
        free = self._posterior.unflatten(real(x))
        return {name: self._posterior.transforms[name].inv(free[name]) for name in free}

    def _log_jacobian(self, free: Sites) -> float:
        inverses = {name: self._posterior.transforms[name].inv for name in free}
        values = {name: inverses[name](x) for name, x in free.items()}
        terms = [inverses[name].log_abs_det_jacobian(free[name], values[name]) for name in free]
        if names := self._named("jacobian"):
            sites = self._trace(values)
            terms += [sites[name]["fn"].log_prob(values[name]) for name in names]
        return sum(float(term.sum()) for term in terms)


def _readings(sites: Mapping[str, Any]) -> dict[str, Reading]:
    return {name: reading(site) for name, site in sites.items()}


def _not_pointwise(moved: Sequence[Reading], still: Sequence[Reading]) -> str | None:
    """Why an observed site's log probabilities are not those of its observations."""
    if any((each.scale != 1)[each.counted].any() for each in moved):
        return "is scaled"
    if not faults.constant([each.counted for each in moved]):
        return "has a mask that depends on the parameters"
    if not faults.constant([each.log_prob for each in still]):
        return "depends on an enumerated site"
    return None


@contextmanager
def _undecided_validation() -> Iterator[None]:
    """None validates nothing, as False does, and can be told from an author's own False."""
    before, Distribution._validate_args = Distribution._validate_args, None
    try:
        yield
    finally:
        Distribution._validate_args = before
