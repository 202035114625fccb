"""A Pyro program as a target for users' own samplers."""

from typing import Any

import numpy as np
import torch
from pyro.util import ignore_jit_warnings

from pplbench.worker import Data, Settings, Unconstrained, Values
from pplbench_pyro.program import SETTLING_CALLS, Posterior, real


class Target(Unconstrained):
    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        self._program = program
        self._settings = settings
        self._dtype = torch.get_default_dtype()
        self._device = torch.device(settings.device)
        self.bind(data)

    def bind(self, data: Data) -> None:
        self._posterior = Posterior(self._program, data, self._settings)
        self.dim = sum(self._posterior.sizes)
        self.native = self._log_density
        point = self._posterior.flatten(self._posterior.start(seed=0))
        if self._posterior.jit:
            quiet = ignore_jit_warnings()(self._log_density)  # It acts only inside a trace.
            self.native = torch.jit.trace(quiet, point.clone().requires_grad_(), check_trace=False)
        for _ in range(SETTLING_CALLS):
            self.log_density_and_gradient(point.cpu().numpy())
            self.log_density(point.cpu().numpy())

    @torch.no_grad()
    def log_density(self, x: np.ndarray) -> float:
        try:
            return self.native(self._tensor(x)).item()
        except RuntimeError as error:
            return _rejected(error)

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        point = self._tensor(x).requires_grad_()
        try:
            value = self.native(point)
        except RuntimeError as error:
            return _rejected(error), np.zeros(self.dim)
        (gradient,) = torch.autograd.grad(value, point)
        return value.item(), np.asarray(gradient.cpu().numpy(), dtype=float)

    def constrain(self, points: np.ndarray) -> Values:
        return self._posterior.constrain(self._posterior.unflatten(real(points)))

    def unconstrain(self, parameters: Values, point: np.ndarray) -> np.ndarray:
        posterior = self._posterior
        sites = posterior.unflatten(real(point))
        for name, value in posterior.latent(parameters).items():
            sites[name] = posterior.transforms[name](value)
        return posterior.flatten(sites).cpu().numpy().astype(float)

    def _log_density(self, x: torch.Tensor) -> torch.Tensor:
        return -self._posterior.potential(self._posterior.unflatten(x))

    def _tensor(self, x: np.ndarray) -> torch.Tensor:
        # The default device is set for one thread, and native samplers call from their own.
        return torch.tensor(np.ascontiguousarray(x), dtype=self._dtype, device=self._device)


def _rejected(error: RuntimeError) -> float:
    """A matrix that cannot be factorised rejects the point, as in Pyro's own NUTS."""
    if "singular" in str(error) or "not positive-definite" in str(error):
        return -np.inf
    raise error
