"""NUTS through CmdStanPy, and what the other CmdStan methods share with it."""

import json
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np

from pplbench.worker import Clock, Data, Draws, Inference, Settings, Values
from pplbench_stan.cache import compile_flags, compiled
from pplbench_stan.layout import with_empty
from pplbench_stan.names import CMDSTANPY_NAMES
from pplbench_stan.nuts import chain
from pplbench_stan.program import plain, stan_code, stan_data, starts
from pplbench_stan.toolchain import build_folder, cmdstan_identity, cmdstan_make
from pplbench_stan.variables import build_variables

_DIGITS = 17  # Enough to read every float64 back exactly. CmdStan's default is 8.


class CmdStanMethod(Inference):
    """Subclasses run the executable, and then read what it wrote, which is not timed."""

    @property
    def output(self) -> Path:
        return self.settings.scratch / "output"

    def compile(self, data: Data) -> None:
        self.code = stan_code(self.program, data)
        self.model, self.cached = _model(self.code, self.settings)
        self.bind(data)

    def bind(self, data: Data) -> None:
        if stan_code(self.program, data) != self.code:
            self.compile(data)
        else:
            self.data = data
            self.data_file = _data_file(self.program, data, self.settings)

    def infer(self, seed: int, clock: Clock) -> Draws:
        options = dict(self.settings.infer_args)
        common = {
            "data": self.data_file,
            "seed": seed,
            "output_dir": self.output,
            "sig_figs": _DIGITS,
        }
        inits = self._inits(seed, options.pop("init_radius", None), options.get("num_paths", 1))
        try:
            fit = self.run(common, inits, options)
            with clock.paused():
                return self.read(fit, seed)
        except RuntimeError as error:
            # CmdStanPy's message lists files and commands, and often leaves out Stan's reason.
            ending = _console(self.output).strip().splitlines()[-3:]
            if not ending or ending[-1] == "COMPLETED.":  # Then it was CmdStanPy that objected.
                ending = str(error).splitlines()[:1]
            reason = " ".join(" ".join(ending).split())
            raise RuntimeError(f"Stan gave up: {reason}") from error
        finally:
            with clock.paused():
                print(_console(self.output))
                shutil.rmtree(self.output, ignore_errors=True)

    @abstractmethod
    def run(self, common: dict[str, Any], inits: Any, options: dict[str, Any]) -> Any:
        """CmdStanPy's fit. `common` suits all its methods; `options` are the `infer_args`."""

    @abstractmethod
    def read(self, fit: Any, seed: int) -> Draws: ...

    def columns(self, fit: Any, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Variables and method statistics, in their own shapes, from rows of CmdStan's output."""
        table: dict[str, np.ndarray] = {}
        for name, variable in {**fit.metadata.method_vars, **fit.metadata.stan_vars}.items():
            table.update(_real_arrays(name, variable.extract_reshape(rows, object=False)))
        return with_empty(table, self.settings.shapes, len(rows))

    def _inits(self, seed: int, radius: float | None, count: int) -> Any:
        points = starts(self.program, self.data, seed, count)
        if not points[0]:
            return radius
        if radius is not None:
            raise ValueError(
                "CmdStan cannot combine infer_args.init_radius with the program's own starting "
                "point. Remove init_radius."
            )
        return points if count > 1 else points[0]


class NUTS(CmdStanMethod):
    def run(self, common: dict[str, Any], inits: Any, options: dict[str, Any]) -> Any:
        adapting = self.settings.num_warmup > 0
        return self.model.sample(
            **common,
            inits=inits,
            chains=1,
            iter_warmup=self.settings.num_warmup,
            iter_sampling=self.settings.num_draws,
            adapt_engaged=adapting,
            save_warmup=adapting,
            show_progress=False,
            **{
                CMDSTANPY_NAMES.get(name, name): value
                for name, value in options.items()
                if adapting or not name.startswith("adapt_")
            },
        )

    def read(self, fit: Any, seed: int) -> Draws:
        warmup = self.settings.num_warmup
        iterations = self.columns(fit, fit.draws(inc_warmup=warmup > 0)[:, 0])
        return chain(iterations, warmup, _console(self.output))


def _real_arrays(name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Tuples and complex numbers, as `layout` has them."""
    if array.dtype.names:
        for slot in array.dtype.names:
            yield from _real_arrays(f"{name}.{slot}", array[slot])
    elif array.dtype.kind == "c":
        yield name, np.stack([array.real, array.imag], axis=-1)
    else:
        yield name, array


def log_density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    model, _ = _model(stan_code(program, data), settings)
    data_file = _data_file(program, data, settings)
    point_file, output = settings.scratch / "point.json", settings.scratch / "density.csv"
    # CmdStanPy's `log_prob` drops Stan's message, which says why a point was refused.
    command = [model.exe_file, "log_prob", f"constrained_params={point_file}", "jacobian=0"]
    command += ["data", f"file={data_file}", "output", f"file={output}", f"sig_figs={_DIGITS}"]

    def at(point: Values) -> float:
        point_file.write_text(json.dumps(plain(point)))
        ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if ran.returncode:
            raise RuntimeError(ran.stderr.strip())
        rows = [line for line in output.read_bytes().splitlines() if not line.startswith(b"#")]
        return float(rows[1].partition(b",")[0])

    return at


def _data_file(program: Any, data: Data, settings: Settings) -> str:
    path = settings.scratch / "data.json"
    path.write_text(json.dumps(stan_data(program, data)))
    return str(path)


def _console(output: Path) -> str:
    files = sorted(output.glob("*stdout.txt"), key=lambda file: file.stat().st_mtime_ns)
    return "".join(file.read_text(errors="replace") for file in files)


def _model(code: str, settings: Settings) -> tuple[Any, bool]:
    """The compiled program, and whether it was cached."""
    home = settings.tools["cmdstan"]
    cmdstanpy.set_cmdstan_path(str(home))
    flags = compile_flags(settings, ["extra_compile_args", "stanc_options", "cpp_options"])
    identity = [code, flags, *cmdstan_identity(home)]
    executable, cached = compiled(
        settings.cache / "cmdstan", identity, lambda target: _build(code, flags, home, target)
    )
    return cmdstanpy.CmdStanModel(exe_file=executable), cached


def _build(code: str, flags: dict[str, list[str]], home: Path, target: Path) -> None:
    make, make_variables = cmdstan_make(home, flags.get("cpp_options", ()))
    cmdstanpy.set_make_env(make)
    if flags["extra_compile_args"]:
        make_variables["CXXFLAGS_PROGRAM"] = " ".join(flags["extra_compile_args"])
    with build_folder() as folder:
        source = Path(folder, "model.stan")
        source.write_text(code, encoding="utf-8")
        if "cpp_options" in flags or build_variables():
            # make would reuse objects that were built with other options, or leave ours to others.
            main = shutil.copy(home / "src" / "cmdstan" / "main.cpp", folder)
            make_variables |= {"CMDSTAN_MAIN": str(main), "PRECOMPILED_HEADERS": "false"}
        executable = cmdstanpy.compile_stan_file(
            source,
            stanc_options={flag.lstrip("-"): True for flag in flags["stanc_options"]},
            cpp_options=make_variables,
        )
        shutil.copy(executable, target)
