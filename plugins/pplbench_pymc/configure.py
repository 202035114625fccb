"""Sets PyTensor's precision and cache, which it reads only once. The worker limits the threads."""

import os
import shlex
from importlib.util import find_spec

from pplbench.worker import Settings, Unavailable
from pplbench_pymc.backend import chosen_mode

_LOCK_TIMEOUT_S = 3600  # Workers share the cache, and the spec's `timeout` is the real limit.


def configure(settings: Settings) -> None:
    if settings.device != "cpu":
        raise Unavailable('PyMC\'s samplers run only on the CPU. Set "device": "cpu".')
    if (mode := chosen_mode(settings)) == "JAX":
        if not find_spec("jax"):
            raise Unavailable('The mode "JAX" needs the package jax. Install it, or use "NUMBA".')
        # As for NumPyro: the size of XLA's pools, and no handing of work to another thread.
        os.environ["NPROC"] = str(settings.threads)
        os.environ.update(JAX_PLATFORMS="cpu", JAX_CPU_ENABLE_ASYNC_DISPATCH="false")
    flags = [
        os.environ.get("PYTENSOR_FLAGS", ""),  # The user's come first, so ours win.
        f"floatX={settings.dtype}",
        f"base_compiledir={shlex.quote(str(settings.cache))}",
        f"compile__timeout={_LOCK_TIMEOUT_S}",
    ]
    os.environ["PYTENSOR_FLAGS"] = ",".join(flags)

    import pytensor

    # It would fall back on Python, and the fit would look far slower than PyMC is.
    in_c = mode == "CVM" if mode else pytensor.__version__.startswith("2.")
    if in_c and not pytensor.config.cxx:
        raise Unavailable(
            "PyMC's C backend needs a C++ compiler, and found none. Install g++, or set "
            '"compile_args": {"mode": "NUMBA"}.'
        )
