"""Works out which interpreter, tools and versions a method would run with on this machine."""

import json
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from pplbench.execution.cache import foreign_environment
from pplbench.execution.environments import interpreter_with
from pplbench.execution.tools import locate
from pplbench.records.plugins import PPL
from pplbench.records.request import Dependencies
from pplbench.worker import versions as reporter
from pplbench.worker.api import Unavailable

_OLDEST_PYTHON = (3, 10)


@dataclass(frozen=True)
class Runtime:
    python: str
    tools: Mapping[str, str]
    versions: Mapping[str, str]


class Resolver:
    """Remembers the answers of `resolve`, since asking another interpreter takes a moment."""

    def __init__(self, resolve: Callable[[Dependencies], Runtime]) -> None:
        self._resolve = resolve
        self._answers: dict[str, Runtime | str] = {}

    def __call__(self, dependencies: Dependencies) -> Runtime:
        """Raises `Unavailable`, with the remedy."""
        if (key := repr(dependencies)) not in self._answers:
            try:
                self._answers[key] = self._resolve(dependencies)
            except Unavailable as error:
                self._answers[key] = str(error)
        if isinstance(answer := self._answers[key], str):
            raise Unavailable(answer)
        return answer

    def why_unavailable(self, dependencies: Dependencies) -> str | None:
        """What is missing and how to get it; None if nothing is."""
        try:
            self(dependencies)
        except Unavailable as error:
            return str(error)
        return None


def missing_by_method(ppl: PPL) -> dict[str, str | None]:
    """For each method, why its first implementation cannot run here; None if any can."""
    resolver = Resolver(partial(runtime_for, exact=False))
    reasons: dict[str, list[str | None]] = {}
    for method in ppl.methods:
        reason = resolver.why_unavailable(Dependencies.of(ppl, method))
        reasons.setdefault(method.name, []).append(reason)
    return {name: why[0] if all(why) else None for name, why in reasons.items()}


def runtime_for(needs: Dependencies, exact: bool = True) -> Runtime:
    """Unless `exact`, this starts as few interpreters as it can, and versions are a guess."""
    chosen = str(interpreter_with(needs.requirements)) if needs.requirements else needs.python
    python, tools, versions = chosen or sys.executable, {}, {}
    for tool in needs.tools:
        if tool.interpreter and chosen:
            tools[tool.name] = chosen
            continue
        if (found := locate(tool)) is None:
            raise Unavailable(f"{tool.name} is not installed. Run `pplbench setup {tool.name}`.")
        tools[tool.name], versions[tool.name] = str(found.path), found.version
        if tool.interpreter:
            python = str(found.path)
    if not exact and python != (chosen or sys.executable):  # A tool comes with its packages.
        return Runtime(python, tools, versions)
    packages = ["numpy", *needs.packages, *([reporter.ALL_REQUESTED] if needs.requirements else [])]
    ours = python == sys.executable
    installed = reporter.versions(packages) if ours else _versions_in(python, packages)
    if ours and exact and all(installed.values()):
        installed = _versions_in(python, packages)  # A worker lacks what was added to our sys.path.
    if missing := [package for package, version in installed.items() if version is None]:
        names = " ".join(missing)
        if needs.requirements:
            raise Unavailable(f"The entry's environment lacks {names}. Add it to `requirements`.")
        where = "" if ours else f" with {python}"
        raise Unavailable(f"Not installed: {names}. Run `python -m pip install {names}`{where}.")
    return Runtime(python, tools, versions | {k: str(v) for k, v in installed.items()})


def _versions_in(python: str, packages: Sequence[str]) -> dict[str, str | None]:
    oldest = ".".join(map(str, _OLDEST_PYTHON))
    try:
        output = subprocess.run(
            [python, reporter.__file__, *packages],
            env=None if python == sys.executable else foreign_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=300,
        )
        found = json.loads(output.stdout.splitlines()[-1])
        if tuple(map(int, found["python"].split(".")[:2])) >= _OLDEST_PYTHON:
            return found
    except (OSError, ValueError, LookupError, subprocess.SubprocessError):
        pass
    raise Unavailable(f"{python} is not a working Python {oldest} or later. Choose another.")


def describe_machine() -> dict[str, str]:
    """The host's name, and what decides whether its timings compare with another's."""
    processor = platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        names = [line for line in cpuinfo.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else processor
    memory = psutil.virtual_memory().total / 2**30
    hardware = f"{processor}, {psutil.cpu_count()} CPUs, {memory:.0f} GB, {platform.system()}"
    return {"host": platform.node(), "hardware": hardware}
