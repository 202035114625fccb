"""Compiled programs, kept by content, and the settings that change them."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from pplbench.worker import Settings
from pplbench_stan.variables import build_variables

# PyStan 2 took these. They never changed the compiled code.
_COSMETIC = ("charset", "model_name", "obfuscate_model_name", "verbose")
# The target would not get these, or the cache would not see what they name.
_NOT_FOR_MAKE = {
    "STANCFLAGS": "Use compile_args.stanc_options.",
    "CXXFLAGS_PROGRAM": "Use compile_args.extra_compile_args.",
    "USER_HEADER": "Write the function in Stan.",
    "STAN_OPENCL": "Stan runs on the CPU here.",
}


def compiled(cache: Path, identity: object, build: Callable[[Path], None]) -> tuple[Path, bool]:
    """The file that `build` writes, and whether it was there.

    It is made once for each JSON `identity` and setting of the compiler's environment variables.
    """
    if variables := build_variables():
        identity = [identity, variables]
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    # The kernel releases this lock however its holder ends.
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return path, True
        partial = path.with_suffix(".partial")
        build(partial)
        with partial.open("rb") as built:
            os.fsync(built.fileno())  # Or a power cut could leave an empty file that looks done.
        partial.replace(path)
        return path, False


def compile_flags(settings: Settings, known: Collection[str]) -> dict[str, list[str]]:
    """The entry's `compile_args`: a list of flags for each known name.

    `cpp_options` become make's `NAME=value`, and are absent unless some are set.
    """
    for name, flags in settings.compile_args.items():
        if name in _COSMETIC:
            continue
        if name not in known:
            raise ValueError(
                f"compile_args.{name} is unknown to the backend {settings.backend!r}. "
                f"Choose from: {', '.join(known)}."
            )
        if name == "cpp_options":
            continue
        if not isinstance(flags, list) or not all(isinstance(flag, str) for flag in flags):
            raise ValueError(f"compile_args.{name} is {flags!r}. Give a list of strings.")
    lists = {name: settings.compile_args.get(name, []) for name in known if name != "cpp_options"}
    assignments = _assignments(settings.compile_args.get("cpp_options", {}))
    return lists | ({"cpp_options": assignments} if assignments else {})


def _assignments(options: object) -> list[str]:
    if not isinstance(options, dict) or not all(
        re.fullmatch(r"[A-Z][A-Z0-9_]*", name) and isinstance(value, str | int)
        for name, value in options.items()
    ):
        raise ValueError(
            f"compile_args.cpp_options is {options!r}. Give CmdStan's make variables, in capitals, "
            'such as {"STAN_NO_RANGE_CHECKS": true}.'
        )
    if refused := sorted(options.keys() & _NOT_FOR_MAKE):
        raise ValueError(
            f"compile_args.cpp_options cannot set {refused[0]}. {_NOT_FOR_MAKE[refused[0]]}"
        )
    # make's switches are on when they hold anything, even "False".
    words = {True: "true", False: ""}
    return [f"{k}={words[v] if isinstance(v, bool) else v}" for k, v in sorted(options.items())]
