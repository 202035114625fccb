"""What a sampler receives, and how its calls are counted."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from pplbench.worker.api import CGradient, Settings, Unavailable, Unconstrained
from pplbench.worker.jit import finish_jax_work

if TYPE_CHECKING:
    from pplbench.worker.c_calls import Counter


class PrecisionChanged(BaseException):
    """JAX has just moved to double precision, so a sampler must drop its arrays and start again."""


class Routes:
    """The ways to a posterior that avoid Python. They last from trial to trial.

    Each is built on first use, since only they need Numba or JAX.
    """

    def __init__(self, posterior: Unconstrained, settings: Settings) -> None:
        self._posterior, self._settings = posterior, settings
        self._counter: Counter | None = None
        self.untimed: Any = nullcontext
        """The context in which a route is built."""
        self.uncounted = False
        """Whether the sampler has ever taken a function whose calls cannot be seen."""
        self._c_gradient: CGradient | None = None
        self._jax_log_density: Any = None
        self._counts = np.zeros(2, int)

    def follow(self) -> None:
        """The posterior has other data now, and its old C function may be gone."""
        connected, self._c_gradient, self._jax_log_density = self._c_gradient, None, None
        if connected:
            self.c_gradient()

    def c_gradient(self) -> CGradient:
        if self._c_gradient is None:
            with self.untimed():
                counter, posterior = self._started(), self._posterior
                own = posterior.c_gradient()
                counter.connect(own or counter.from_python(posterior.log_density_and_gradient))
                self._c_gradient = counter.c_gradient
        return self._c_gradient

    def jax_log_density(self) -> Any:
        if self._jax_log_density is None:
            self._jax_log_density = self._for_jax()
        return self._jax_log_density

    def counts(self) -> tuple[int, int]:
        """Densities and gradients since they were last taken."""
        if self._counter:
            self._counts += self._counter.take()
        return int(self._counts[0]), int(self._counts[1])

    def take_counts(self) -> tuple[int, int]:
        try:
            return self.counts()
        finally:
            self._counts[:] = 0

    def _for_jax(self) -> Any:
        own, dim = self._posterior.jax_log_density(), self._posterior.dim
        if own is not None and self._settings.device != "cpu":
            self.uncounted = True  # The counter runs on the CPU, and would hold a GPU up.
            return own
        if own is None:
            self.c_gradient()
        with self.untimed():
            counter = self._started()
            from pplbench.worker import jax_calls

            if own is not None:
                return jax_calls.counted(own, counter, dim)
            function = jax_calls.through_c(counter, dim)
            if jax_calls.configure(self._settings.threads):
                raise PrecisionChanged
            return function

    def _started(self) -> "Counter":
        if self._counter is None:
            try:
                from pplbench.worker.c_calls import Counter
            except ModuleNotFoundError as error:
                raise Unavailable(
                    f"target.c_gradient and target.jax_log_density need {error.name}. Add numba "
                    "to this entry's environment."
                ) from None
            self._counter = Counter()
        return self._counter


class Target:
    """A posterior in unconstrained space, for one trial."""

    def __init__(
        self,
        posterior: Unconstrained,
        initial_point: np.ndarray,
        routes: Routes,
        initial_points: np.ndarray | None = None,
    ) -> None:
        self._posterior, self._routes = posterior, routes
        self.dim = posterior.dim
        self.initial_point = initial_point
        self.initial_points = initial_point[None] if initial_points is None else initial_points
        """One for each of the trial's chains, all close to `initial_point`."""
        self.density_calls = 0
        self.gradient_calls = 0

    @property
    def gradients_so_far(self) -> int:
        """In this trial, by every route that is counted."""
        finish_jax_work()
        return self.gradient_calls + self._routes.counts()[1]

    def log_density(self, x: np.ndarray) -> float:
        self.density_calls += 1
        return self._posterior.log_density(x)

    def log_density_and_gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        self.gradient_calls += 1
        return self._posterior.log_density_and_gradient(x)

    @property
    def c_gradient(self) -> CGradient:
        """`log_density_and_gradient` as a C function."""
        return self._routes.c_gradient()

    @property
    def jax_log_density(self) -> Any:
        """`log_density` as a function that JAX can trace, differentiate, `jit` and `vmap`."""
        return self._routes.jax_log_density()

    @property
    def native(self) -> Any:
        """The PPL's own differentiable function. Only the sampler can count calls to it."""
        self._routes.uncounted = True
        return self._posterior.native
