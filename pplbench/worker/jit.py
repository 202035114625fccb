"""Takes out of a trial's time what JAX spends tracing and compiling within it."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pplbench.worker.api import Clock

_COMPILING = "/jax/core/compile/"


def finish_jax_work() -> None:
    """JAX computes in the background."""
    for array in sys.modules["jax"].live_arrays() if "jax" in sys.modules else ():
        array.block_until_ready()


class JitTimer:
    """Make one per process, since JAX keeps its listeners."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """In the last trial."""
        self._clock: Clock | None = None
        self._depth, self._pause = 0, ExitStack()
        self._listening = False
        sys.meta_path.insert(0, self)
        self.find_spec()

    def find_spec(self, *module: Any) -> None:
        """Called at each import, since a sampler may import JAX only once it runs."""
        monitoring = sys.modules.get("jax._src.monitoring")
        if not self._listening and hasattr(monitoring, "register_scalar_listener"):
            assert monitoring
            self._listening = True
            monitoring.register_scalar_listener(self._began)
            monitoring.register_event_duration_secs_listener(self._ended)

    @contextmanager
    def pausing(self, clock: Clock) -> Iterator[None]:
        self.seconds, self._clock, self._depth = 0.0, clock, 0
        try:
            with self._pause:
                yield
        finally:
            self._clock = None

    def _began(self, event: str, *value: Any, **details: Any) -> None:
        if clock := self._watching(event):
            self._depth += 1
            if self._depth == 1:
                finish_jax_work()  # It must not go on while the clock stands.
                self._pause.enter_context(clock.paused())
                self._since = time.perf_counter()

    def _ended(self, event: str, *value: Any, **details: Any) -> None:
        if self._watching(event) and self._depth:
            self._depth -= 1
            if not self._depth:
                self.seconds += time.perf_counter() - self._since
                self._pause.close()

    def _watching(self, event: str) -> Clock | None:
        """While another thread compiles, the main one may be sampling."""
        ours = threading.current_thread() is threading.main_thread()
        return self._clock if ours and event.startswith(_COMPILING) else None
