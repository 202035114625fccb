"""The environment variables that sway a fit.

Those of the run's own process are part of a fit's request, and the only ones that reach its worker,
whatever a cluster's launcher has set on the way.
"""

import os
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

_OF_ANY_PPL = (
    "XLA_*", "JAX_*", "NUMBA_*", "OMP_*", "MKL_*", "OPENBLAS_*", "NPY_*", "ATEN_*", "PYTORCH_*",
    "GLIBC_TUNABLES", "LD_PRELOAD", "PYTHONMALLOC", "PYTHONOPTIMIZE", "PYTHONDEVMODE",
    "PYTHONTRACEMALLOC",
)  # fmt: skip
_OF_A_HOST = ("*_DIR",)
# Threads and cores are the spec's to set. Dask's nannies put MALLOC_TRIM_THRESHOLD_ even into the
# process that starts them, and it makes PyTorch three times slower.
_OF_LAUNCHERS = (
    "MALLOC_*", "*_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
)  # fmt: skip
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
)


def chosen_here(of_ppl: Sequence[str]) -> dict[str, str]:
    """`of_ppl` holds the patterns of `PPL.environment`."""
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if _sways(name, of_ppl) and not _matches(name, _OF_LAUNCHERS)
    }


def for_worker(
    inherited: Mapping[str, str], chosen: Mapping[str, str], of_ppl: Sequence[str], threads: int
) -> dict[str, str]:
    kept = {
        k: v for k, v in inherited.items() if not (_sways(k, of_ppl) or _matches(k, _OF_LAUNCHERS))
    }
    return {**kept, **chosen, **dict.fromkeys(_THREAD_LIMITS, str(threads))}


def _sways(name: str, of_ppl: Sequence[str]) -> bool:
    return _matches(name, (*_OF_ANY_PPL, *of_ppl)) and not _matches(name, _OF_A_HOST)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
