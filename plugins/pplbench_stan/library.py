"""Compiles a program with `interface.cpp`, against the Stan of PyStan or of CmdStan."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pplbench.worker import BadProgram, Settings
from pplbench_stan.cache import compile_flags, compiled
from pplbench_stan.source import Source
from pplbench_stan.toolchain import (
    build_folder,
    cmdstan_identity,
    cmdstan_make,
    httpstan_home,
    pystan_compiler,
)

_INTERFACE = Path(__file__).with_name("interface.cpp")
# Hidden, or the libraries of two versions of Stan would share their static variables.
_SHARED = ["-shared", "-fPIC", "-fvisibility=hidden", "-g0", "-w"]
# As httpstan compiles its own programs.
_HTTPSTAN = [
    "-O3", "-std=c++17", "-DBOOST_DISABLE_ASSERTS", "-DBOOST_PHOENIX_NO_VARIADIC_EXPRESSION",
    "-DSTAN_THREADS", "-D_REENTRANT", "-D_GLIBCXX_USE_CXX11_ABI=0",
]  # fmt: skip
# Python may have loaded an older C++ library than that of CmdStan's compiler, so the library
# brings its own, and does not link to an unused TBB.
_OWN_RUNTIME = ["-static-libstdc++", "-Wl,--exclude-libs,ALL,--as-needed"]
_RULE = """
library: $(SUNDIALS_TARGETS) $(TBB_TARGETS)
\t$(LINK.cpp) $(OURS) $(LDLIBS) $(SUNDIALS_TARGETS) $(TBB_TARGETS)
"""
# CmdStan's own SUNDIALS is not position-independent, so no shared library can hold it.
_NEEDS_SUNDIALS = re.compile(r"\b(\w*ode_(bdf|adams|adjoint)|dae|\w*solver?_newton)\w*\s*\(")
_SUNDIALS_RULE = """
PARTS := $(SUNDIALS_CVODES) $(SUNDIALS_IDAS) $(SUNDIALS_KINSOL) $(SUNDIALS_NVECSERIAL)
$(HERE)/%.o: %.c
\t@mkdir -p $(dir $@)
\t$(CXX) -c -x c -fPIC -w -O$(O) $(CPPFLAGS_SUNDIALS) $(INC_SUNDIALS) $< -o $@ \\
\t\t-include $(SUNDIALS)/include/stan_sundials_printf_override.hpp
library: $(addprefix $(HERE)/,$(sort $(PARTS)))
\t$(AR) -rs $(HERE)/sundials.a $^
"""


def library(source: Source, settings: Settings) -> tuple[Path, bool]:
    """The shared library for the backend of `settings`, and whether it was cached."""
    if settings.backend == "pystan":
        home = httpstan_home()
        flags = compile_flags(settings, ["extra_compile_args"])
        stanc = home / "stanc"
        stan: list[object] = [version("httpstan"), str(home)]
    else:
        home = settings.tools["cmdstan"]
        flags = compile_flags(settings, ["extra_compile_args", "stanc_options", "cpp_options"])
        stanc, stan = home / "bin" / "stanc", cmdstan_identity(home)

    def build(target: Path) -> None:
        with build_folder() as name:
            folder = Path(name)
            _translate(source, stanc, flags.get("stanc_options", []), folder)
            ours = [str(shutil.copy(_INTERFACE, folder)), "-o", str(folder / "model.so")]
            ours = [*_SHARED, *flags["extra_compile_args"], *ours]
            if settings.backend == "pystan":
                _against_httpstan(home, ours)
            else:
                linked = ours + (_OWN_RUNTIME if sys.platform == "linux" else [])
                given = {"OURS": " ".join(linked)}
                if _NEEDS_SUNDIALS.search(source.code):
                    archive = shutil.copy(_sundials(home, settings.cache), folder / "sundials.a")
                    given["SUNDIALS_TARGETS"] = str(archive)
                _make(home, folder, _RULE, given, flags.get("cpp_options", []))
            shutil.copy(folder / "model.so", target)

    identity = [source.code, flags, stan, _INTERFACE.read_text(), _SHARED, _HTTPSTAN, _OWN_RUNTIME]
    return compiled(settings.cache / f"{settings.backend}-target", identity, build)


def _translate(source: Source, stanc: Path, options: Sequence[str], folder: Path) -> None:
    (folder / "model.stan").write_text(source.code, encoding="utf-8")
    command = [str(stanc), *(f"--{option.lstrip('-')}" for option in options), "model.stan"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if ran.returncode:
        raise BadProgram(source.relocate(ran.stderr))


def _against_httpstan(home: Path, ours: list[str]) -> None:
    pythons = (sysconfig.get_config_var("CFLAGS") or "").split()
    # setuptools gives these to PyStan's own programs.
    pythons += shlex.split(" ".join(os.getenv(k, "") for k in ("CXXFLAGS", "CPPFLAGS", "LDFLAGS")))
    parts = ["sundials_cvodes", "sundials_idas", "sundials_kinsol", "sundials_nvecserial", "tbb"]
    paths = [f"-I{home / 'include'}", f"-L{home / 'lib'}", f"-Wl,-rpath,{home / 'lib'}"]
    _run([*pystan_compiler(), *pythons, *_HTTPSTAN, *ours, *paths, *(f"-l{p}" for p in parts)])


def _sundials(home: Path, cache: Path) -> Path:
    def build(target: Path) -> None:
        with build_folder() as name:
            _make(home, Path(name), _SUNDIALS_RULE, {"HERE": name}, [])
            shutil.copy(Path(name, "sundials.a"), target)

    return compiled(cache / "sundials", [cmdstan_identity(home), _SUNDIALS_RULE], build)[0]


def _make(
    home: Path, folder: Path, rule: str, given: dict[str, str], cpp_options: list[str]
) -> None:
    make, variables = cmdstan_make(home, cpp_options)
    variables |= given
    (folder / "rule").write_text(rule)
    files = ["-C", str(home), "-f", "makefile", "-f", str(folder / "rule")]
    _run([make, *files, "library", *(f"{name}={value}" for name, value in variables.items())])


def _run(command: list[str]) -> None:
    ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ran.returncode:
        print(ran.stdout, ran.stderr)
        errors = [line for line in ran.stderr.splitlines() if "error" in line.lower()]
        raise RuntimeError(f"The C++ compiler failed: {(errors or [ran.stderr])[0]}")
