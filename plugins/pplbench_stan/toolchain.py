"""What every compilation needs: a compiler, and a folder that make can name."""

import os
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from pplbench.worker import Unavailable
from pplbench_stan.locate import cmdstan_version


def httpstan_home() -> Path:
    if not (found := find_spec("httpstan")) or not found.origin:
        raise Unavailable(
            "PyStan is not installed. Install it, or run `pplbench setup cmdstan` and set "
            'inference.backend to "cmdstan".'
        )
    return Path(found.origin).parent


def pystan_compiler() -> list[str]:
    command = (os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "c++").split()
    if not shutil.which(command[0]):
        raise Unavailable(
            f"PyStan needs the C++ compiler {command[0]}, which is not on PATH. Install it, or run "
            '`pplbench setup cmdstan` and set inference.backend to "cmdstan".'
        )
    return command


def cmdstan_identity(home: Path) -> list[object]:
    local = home / "make" / "local"
    return [cmdstan_version(home), str(home), local.exists() and local.read_text()]


def cmdstan_make(home: Path, cpp_options: Sequence[str] = ()) -> tuple[str, dict[str, str]]:
    """make and its variables. conda-forge's CmdStan links only with its environment's compiler."""
    given = dict(option.split("=", 1) for option in cpp_options)
    programs, make = home.parent, os.environ.get("MAKE", "make")
    if not (programs.parent / "conda-meta").is_dir():
        return make, given
    compilers = [*programs.glob("*-conda-*-c++"), *programs.glob("*-apple-*-clang++")]
    return (
        str(programs / "make") if (programs / "make").exists() else make,
        ({"CXX": str(compilers[0])} if compilers else {}) | given,
    )


def make_can_name(path: str) -> bool:
    """make splits names at spaces, and gives a meaning to most punctuation."""
    return re.fullmatch(r"[\w/.+-]+", path, re.ASCII) is not None


def build_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=None if make_can_name(tempfile.gettempdir()) else "/tmp")
