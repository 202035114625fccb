import os
from unittest import mock

import pytest


@pytest.fixture(scope="module", autouse=True)
def _own_environment():
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def compilations():
    """JAX's, also those that its cache serves, and Numba's."""
    import jax
    from numba.core import event

    def listen(name, seconds, **details):
        if name == "/jax/core/compile/backend_compile_duration":
            numba.buffer.append(details)

    with event.install_recorder("numba:compile") as numba:
        jax.monitoring.register_event_duration_secs_listener(listen)
        yield numba.buffer
        jax.monitoring.unregister_event_duration_listener(listen)
