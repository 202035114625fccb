"""Serves one request: compile, run and save each trial, then answer what else is asked."""

import faulthandler
import logging
import os
import signal
import time
import traceback
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import numpy.random  # NumPy would otherwise import it inside the first trial.

from pplbench.worker.answers import answer
from pplbench.worker.api import Data, Inference, Settings, Unavailable, Values
from pplbench.worker.clock import Stopwatch
from pplbench.worker.draws import BadDraws, materialise
from pplbench.worker.files import load_tree, save_tree, write_json
from pplbench.worker.inspection import BadProgram
from pplbench.worker.jit import JitTimer
from pplbench.worker.own_sampler import OwnSampler
from pplbench.worker.profiling import profiled
from pplbench.worker.protocol import Conditions, Densities, Failure, Home, Launch, Progress, Trial
from pplbench.worker.user_files import UserFiles
from pplbench.worker.versions import versions


def serve(launch: dict[str, Any]) -> int:
    """Takes a `Launch` as JSON, and returns the exit status."""
    faulthandler.enable()
    launch["conditions"] = Conditions(**launch["conditions"])
    launch["home"] = launch["home"] and Home(**launch["home"])
    worker = _Worker(Launch(**launch))
    try:
        worker.run()
    except Unavailable as error:
        failure = Failure("unavailable", str(error))
    except BaseException as error:
        traceback.print_exc()
        status = "out_of_memory" if isinstance(error, MemoryError) else "failed"
        failure = Failure(status, worker.explain(error))
    else:
        return 0
    write_json(Path(launch["control"], "failure.json"), failure)
    return 1


def _describe(error: BaseException) -> str:
    worded = isinstance(error, BadDraws | BadProgram)
    return str(error) if worded else f"{type(error).__name__}: {error}"


class _Worker:
    def __init__(self, launch: Launch) -> None:
        self.launch, self.inputs, self.results = launch, Path(launch.inputs), Path(launch.results)
        given = dict(launch.settings)
        given["shapes"] = {name: tuple(shape) for name, shape in given["shapes"].items()}
        given["tools"] = {name: Path(path) for name, path in given["tools"].items()}
        given["cache"], given["scratch"] = Path(given["cache"]), Path(given["scratch"])
        self.settings = Settings(**given)
        self.user_files = launch.home and UserFiles(
            launch.home,
            [str(Path(file).parent) for file in launch.loose.values()],
            ours=[
                *(file.removesuffix("__init__.py") for file in launch.mounts.values()),
                *(launch.inputs, launch.results, launch.control, str(self.settings.cache)),
            ],
        )

    def explain(self, error: BaseException) -> str:
        """Where a user's own program raised, with their part of the traceback."""
        own = self.user_files and "read" in self.launch.code and not isinstance(error, BadProgram)
        if not (frames := self.user_files.frames_in(error) if self.user_files and own else []):
            return _describe(error)
        lines = "".join(traceback.format_list(frames))
        return f"{_describe(error)}\nTraceback (most recent call last):\n{lines.rstrip()}"

    def run(self) -> None:
        self._report("importing")
        logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
        if self.user_files:
            self.user_files.watch()
        if configure := self._load("configure"):
            configure(self.settings)
        self.program = self._program()
        data = load_tree(self.inputs / "data.npz")
        if self.launch.seeds:
            inference = self._inference()
            self._require_planned_versions()
            # After the imports, in which a PPL may set its own levels.
            for logger, level in self.launch.loglevels.items():
                logging.getLogger(logger).setLevel(level)
            with closing(inference), profiled(self.launch.profile, self.results):
                self._run_trials(inference, data)
        # Last, so that it warms no cache for the timed work.
        if (self.inputs / "points.npz").exists():
            self._report("checking")
            save_tree(self.results / "density.npz", self._densities(data))
        if (self.inputs / "question.npz").exists():
            self._report("checking")
            inspect = partial(self._load("inspection"), self.program, settings=self.settings)
            found = answer(load_tree(self.inputs / "question.npz"), inspect, self.program, data)
            save_tree(self.results / "answer.npz", {"answer": found, "files": self._files()})

    def _program(self) -> Any:
        if not (read := self._load("read")):
            return self._load("program")
        name = self.launch.code["program"]
        return read(Path(name) if name.startswith("/") else resolve_name(name))

    def _files(self) -> dict[str, str]:
        return self.user_files.fingerprints() if self.user_files else {}

    def _load(self, role: str) -> Any:
        name = self.launch.code.get(role)
        return name and resolve_name(name)

    def _require_planned_versions(self) -> None:
        """A working copy can be edited while a study runs, and its row must not then lie."""
        planned = self.launch.conditions.versions
        for name, found in versions(planned.keys() - {"python", *self.settings.tools}).items():
            if found != planned.get(name, found):
                raise RuntimeError(
                    f"{name} was {planned[name]} when the run began, but the worker found {found}. "
                    "Run again, and leave it unchanged meanwhile."
                )

    def _inference(self) -> Inference:
        if sampler := self._load("sampler"):
            inference = OwnSampler(self.program, self.settings, self._load("target"), sampler)
        else:
            inference = self._load("method")(self.program, self.settings)
        return audit(inference) if (audit := self._load("audit")) else inference

    def _run_trials(self, inference: Inference, data: Data) -> None:
        self._report("compiling")
        with Stopwatch() as compiling:
            inference.compile(data)
        jit = JitTimer() if "sampler" in self.launch.code else None
        for number, seed in self.launch.seeds:
            if (other_data := self.inputs / f"data-{number}.npz").exists():
                data = load_tree(other_data)
                inference.bind(data)
            self._wait_for_turn(number)
            self._report("sampling", number)
            started = time.time()
            with (
                Stopwatch(partial(self._report, "sampling", number)) as clock,
                jit.pausing(clock) if jit else nullcontext(),
            ):
                draws = inference.infer(seed, clock)
                arrays = materialise(draws, self.program, data, self.settings)
            trial = Trial(
                **arrays,
                seed=seed,
                compile_s=compiling.wall_s,
                compile_cached=inference.cached,
                infer_s=clock.wall_s,
                cpu_s=clock.cpu_s,
                peak_mb=clock.peak_mb,
                ticks=np.array(clock.ticks, dtype=float).reshape(-1, 2),
                conditions=self.launch.conditions,
                files=self._files(),
                jit_s=jit.seconds if jit else 0.0,
                started=started,
            )
            save_tree(self.results / f"trial-{number}.npz", trial)
        self._wait_for_turn(None)

    def _wait_for_turn(self, trial: int | None) -> None:
        """Stopped, so that not even idle threads use the CPU, until the supervisor wakes it."""
        if self.launch.in_turns:
            self._report("waiting", trial)
            os.killpg(0, signal.SIGSTOP)

    def _densities(self, data: Data) -> Densities:
        """The program's log density at each point, over the model's own variables."""
        try:
            density = self._load("density")(self.program, data, self.settings)
            to_parameters = getattr(self.program, "parameters", lambda values, data: (values, 0.0))
            values, garbled = [], None
            for point in load_tree(self.inputs / "points.npz"):
                parameters, jacobian = to_parameters(point, data)
                values.append(float(density(parameters)) + float(jacobian))
                garbled = garbled or self._garbled(point, parameters, data)
        except Exception as error:  # The trials are good, and must not be lost to this.
            traceback.print_exc()
            return Densities(None, _describe(error))
        return Densities(np.array(values), garbled=garbled)

    def _garbled(self, point: Values, parameters: Values, data: Data) -> str | None:
        """A variable that `variables` does not bring back. The density cannot show that."""
        if not hasattr(self.program, "variables"):
            return None
        draws = {name: np.asarray(value)[None] for name, value in parameters.items()}
        try:
            back = self.program.variables(draws, data)
        except KeyError:  # It reads something that only sampling records.
            return None
        for name in sorted(point.keys() & back.keys()):
            if not np.allclose(np.ravel(back[name]), np.ravel(point[name]), 1e-4, 1e-6):
                return name
        return None

    def _report(self, phase: str, trial: int | None = None, done: int = 0) -> None:
        file = Path(self.launch.control, "progress.json")
        write_json(file, Progress(phase, trial, done), durable=False)
