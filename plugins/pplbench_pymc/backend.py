"""The PyTensor backend that `compile_args.mode` asks for."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pplbench.worker import Settings

# PyTensor's own mode "C" refuses any graph with a Python node. "CVM" is what PyMC 5 runs.
_MODES = {"C": "CVM", "CVM": "CVM", "NUMBA": "NUMBA", "JAX": "JAX"}


def chosen_mode(settings: Settings) -> str | None:
    """None leaves the choice to PyTensor."""
    if (given := settings.compile_args.get("mode")) is None:
        return None
    if not isinstance(given, str) or given.upper() not in _MODES:
        raise ValueError(f"compile_args.mode is {given!r}. Choose from: C, NUMBA, JAX.")
    return _MODES[given.upper()]


def compiling(settings: Settings) -> AbstractContextManager[Any]:
    """Within it, functions that name no mode use the chosen one."""
    import pytensor  # Not before `configure` has set its flags.

    mode = chosen_mode(settings)
    return pytensor.config.change_flags(mode=mode) if mode else nullcontext()
