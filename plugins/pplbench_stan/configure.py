"""Runs before anything is imported, and refuses the settings that Stan cannot honour."""

from pplbench.worker import Settings, Unavailable


def configure(settings: Settings) -> None:
    if (settings.dtype, settings.device) != ("float64", "cpu"):
        raise Unavailable(
            f"Stan runs in float64 on the CPU, not in {settings.dtype} on {settings.device}. "
            'Give this entry "dtype": "float64" and "device": "cpu".'
        )
    if settings.backend == "stanli":
        start_stanli()


def start_stanli() -> None:
    """On a CPU with AMX, its parser's runtime aborts the process if JAX has computed first."""
    import stanli

    stanli.stan_to_mir("model {}")
