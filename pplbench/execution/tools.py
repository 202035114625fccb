"""Finds outside programs, and installs them from conda-forge."""

import os
import shutil
from pathlib import Path
from pkgutil import resolve_name

from pplbench.execution.cache import build_once, cache_folder, is_built
from pplbench.records.plugins import Located, Tool
from pplbench.worker.api import Unavailable


def locate(tool: Tool) -> Located | None:
    prefix = _prefix(tool)
    # Never offer a half-made prefix.
    return resolve_name(tool.locate)(prefix if is_built(prefix) else prefix / "unfinished")


def install(tool: Tool) -> Located:
    """Use the tool that the machine has, or else install it into the user's cache."""
    if found := locate(tool):
        return found
    prefix = str(_prefix(tool))
    create = ["create", "--yes", "--quiet", "--prefix", prefix]
    commands = [
        [_installer(tool), *create, "--override-channels", "-c", "conda-forge", *tool.conda]
    ]
    if tool.pip:
        commands.append([f"{prefix}/bin/python", "-s", "-m", "pip", "install", *tool.pip])
    build_once(Path(prefix), commands, usable=lambda: locate(tool) is not None)
    if found := locate(tool):
        return found
    raise Unavailable(f"{tool.name} was installed in {prefix}, but does not start there.")


def _prefix(tool: Tool) -> Path:
    return cache_folder("tools", tool.name)


def _installer(tool: Tool) -> str:
    # An initialised shell has these as functions, and names the programs in variables.
    names = ["micromamba", "mamba", "conda", os.getenv("MAMBA_EXE"), os.getenv("CONDA_EXE")]
    for name in filter(None, names):
        if found := shutil.which(name):
            return found
    raise Unavailable(
        f"Installing {tool.name} needs micromamba, mamba or conda, and none is on PATH. Install "
        f"one (https://mamba.readthedocs.io), then run `pplbench setup {tool.name}` again."
    )
