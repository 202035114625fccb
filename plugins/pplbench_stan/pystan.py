"""NUTS through PyStan."""

import asyncio
import dataclasses
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import httpstan.build_ext
import httpstan.cache
import httpstan.models
import httpstan.services_stub
import numpy as np
import stan

from pplbench.worker import Clock, Data, Draws, Inference, Settings, Unavailable, Values
from pplbench_stan.cache import compile_flags, compiled
from pplbench_stan.layout import Layout, with_empty
from pplbench_stan.names import PYSTAN_NAMES
from pplbench_stan.nuts import chain
from pplbench_stan.outline import Outline
from pplbench_stan.program import holds_tuples, plain, stan_code, stan_data, starts
from pplbench_stan.toolchain import pystan_compiler


class NUTS(Inference):
    def __init__(self, program: Any, settings: Settings) -> None:
        super().__init__(program, settings)
        # httpstan would fork a process per core of the machine. One chain needs one.
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        httpstan.services_stub.executor = self.pool
        # It also puts a socket in the temporary folder, and a socket's path ends at 104 bytes.
        if len(os.fsencode(tempfile.gettempdir())) > 80:
            tempfile.tempdir = "/tmp"

    def compile(self, data: Data) -> None:
        self.code = stan_code(self.program, data)
        self.cached = _install(self.code, self.settings)
        self.bind(data)

    def bind(self, data: Data) -> None:
        if stan_code(self.program, data) != self.code:
            self.compile(data)
        else:
            self.data = data
            inputs = _inputs(self.program, data)
            names = _module(self.code).constrained_param_names(inputs)
            self.layout = Layout(names)
            # PyStan cannot find a tuple's columns, so it is told that all are one vector.
            self.model = dataclasses.replace(
                stan.build(self.code, inputs),
                param_names=("all",),
                dims=([len(names)],),
                constrained_param_names=tuple(names),
            )

    def infer(self, seed: int, clock: Clock) -> Draws:
        given = self.settings.infer_args
        fit = dataclasses.replace(self.model, random_seed=seed).sample(
            num_chains=1,
            num_warmup=self.settings.num_warmup,
            num_samples=self.settings.num_draws,
            save_warmup=True,
            refresh=0,
            init=starts(self.program, self.data, seed),
            **{PYSTAN_NAMES.get(name, name): given[name] for name in given if name != "metric"},
        )
        with clock.paused():
            # httpstan would answer the same request with this stored fit, without sampling.
            shutil.rmtree(httpstan.cache.model_directory(self.model.model_name) / "fits")
            messages = b"".join(re.findall(rb'"info:[^"]*"', fit.stan_outputs[0])).decode()
        columns = {name: fit[name][0] for name in fit.sample_and_sampler_param_names}
        rows = fit["all"].T
        columns |= with_empty(self.layout.split(rows), self.settings.shapes, len(rows))
        return chain(columns, self.settings.num_warmup, messages)

    def close(self) -> None:
        self.pool.shutdown(cancel_futures=True)


def log_density(program: Any, data: Data, settings: Settings) -> Callable[[Values], float]:
    code = stan_code(program, data)
    _install(code, settings)
    # PyStan's own `log_prob` would send all the data through HTTP twice for each point.
    model, inputs = _module(code), _inputs(program, data)
    return lambda point: model.log_prob(inputs, model.transform_inits(inputs, plain(point)), False)


def _module(code: str) -> Any:
    name = httpstan.models.calculate_model_name(code)
    return httpstan.models.import_services_extension_module(name)


def _inputs(program: Any, data: Data) -> dict[str, Any]:
    """httpstan takes only arrays, so each slot of a tuple becomes the array that Stan asks for."""
    for each in Outline(stan_code(program, data)).declarations("data"):
        if re.search(r"\bcomplex", each.written) and each.written != "complex":
            raise Unavailable(
                f"PyStan would mix up the real and imaginary parts of the datum {each.name!r}. "
                'Set inference.backend to "cmdstan".'
            )
    inputs = stan_data(program, data)
    slots: dict[tuple[str, tuple[int, ...]], list[np.ndarray]] = {}
    for name in [name for name, value in inputs.items() if holds_tuples(value)]:
        for slot, outer, array in _slots(name, inputs.pop(name), ()):
            slots.setdefault((slot, outer), []).append(array)
    for (slot, outer), arrays in slots.items():
        # Stan reads them tuple by tuple, and httpstan flattens by columns.
        flat = np.concatenate([array.ravel("F") for array in arrays])
        inputs[slot] = flat.reshape(outer + arrays[0].shape, order="F").tolist()
    return inputs


def _slots(
    name: str, value: Any, outer: tuple[int, ...]
) -> Iterator[tuple[str, tuple[int, ...], np.ndarray]]:
    if isinstance(value, dict):
        for slot, item in value.items():
            yield from _slots(f"{name}.{slot}", item, outer)
    elif holds_tuples(value):
        for item in value:
            yield from _slots(name, item, (*outer, len(value)))
    else:
        yield name, outer, np.asarray(value)


def _install(code: str, settings: Settings) -> bool:
    """Put the compiled program where httpstan looks for it. Returns whether it was cached.

    httpstan's own cache moves to the scratch folder, so no fit that it stores outlives the worker.
    """
    httpstan.cache.cache_directory = lambda: settings.scratch / "httpstan"
    name = httpstan.models.calculate_model_name(code)
    folder = httpstan.cache.model_directory(name)
    flags = compile_flags(settings, ["extra_compile_args"])["extra_compile_args"]
    # The module links to libraries in httpstan's folder.
    identity = [code, flags, httpstan.__version__, httpstan.__file__, sys.implementation.cache_tag]
    module, cached = compiled(
        settings.cache / "pystan", identity, lambda target: _build(code, flags, folder, target)
    )
    httpstan.cache.delete_model_directory(name)
    httpstan.cache.dump_stanc_warnings("", name)
    httpstan.cache.dump_services_extension_module_compiler_output("", name)
    (folder / "model.so").symlink_to(module.absolute())
    return cached


def _build(code: str, flags: list[str], folder: Path, target: Path) -> None:
    pystan_compiler()
    run_build_ext = httpstan.build_ext.run_build_ext

    def with_flags(extensions: list[Any], build_lib: str) -> str:
        # Last, so that they win. Python's own flags may ask for slow debugging symbols.
        extensions[0].extra_compile_args += ["-g0", *flags]
        return run_build_ext(extensions, build_lib)

    def without_timeout(*args: Any, timeout: float | None = None, **options: Any) -> Any:
        # httpstan gives stanc one second, too little for a long program or a busy machine.
        return subprocess.run(*args, **options)

    here = Path.cwd()
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)  # setuptools reads setup.cfg in the current folder, and writes build/ there.
    try:
        with (
            patch("httpstan.build_ext.run_build_ext", with_flags),
            patch("httpstan.compile.subprocess", SimpleNamespace(run=without_timeout)),
        ):
            print(asyncio.run(httpstan.models.build_services_extension_module(code)))
    finally:
        os.chdir(here)
    shutil.copy(next(folder.glob("*.so")), target)
