"""What a worker is asked to do, and how that ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pplbench.records.plugins import PPL, Method, Tool
from pplbench.worker.api import Data, Values
from pplbench.worker.protocol import Home, Progress

Watcher = Callable[[Progress], None]
"""Receives the worker's progress at every poll. Raising ends the worker."""


@dataclass(frozen=True)
class Resources:
    timeout: float | None = None
    memory_limit_mb: float | None = None
    threads: int = 1
    dtype: str = "float64"
    device: str = "cpu"


@dataclass(frozen=True)
class Dependencies:
    """What must be installed where a method runs."""

    packages: Sequence[str]
    tools: Sequence[Tool] = ()
    python: str | None = None
    requirements: Sequence[str] = ()

    @classmethod
    def of(
        cls, ppl: PPL, method: Method, python: str | None = None, requirements: Sequence[str] = ()
    ) -> "Dependencies":
        return cls((*ppl.packages, *method.packages), tuple(method.tools), python, requirements)


@dataclass(frozen=True)
class Code:
    name: str
    """`module:attribute`, or the path of a program that is not in Python."""
    sources: Mapping[str, bytes] = field(default_factory=dict)
    """By relative path. A worker starts only while the user's files are still so."""
    loose_file: str | None = None
    """Its absolute path, if it is a user's file and no installed package."""
    mounted: bool = False
    """Whether it is a package of the run's environment, which the worker's must borrow."""


@dataclass(frozen=True)
class Request:
    """Trials of one method on one program. `replace` its `seeds` to ask for other trials."""

    ppl: str
    backend: str | None
    dependencies: Dependencies
    versions: Mapping[str, str]
    code: Mapping[str, Code]
    """By role, such as `program` or `method`."""
    settings: Mapping[str, Any]
    """Those of `pplbench.worker.Settings` that hold on any machine."""
    resources: Resources
    seeds: Mapping[int, int]
    """By the trial's number."""
    loglevels: Mapping[str, str]
    profile: Mapping[str, Any] | None = None
    home: Home | None = None
    """If it involves files of the user's."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """The absolute path for each text in `infer_args` that names a file."""
    in_turns: bool = False
    """If so, the worker stops before each trial and after the last, until its watcher returns."""
    swayed_by: Sequence[str] = ()
    """Its PPL's patterns of environment variables."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """The variables that sway it, as the run has them."""


@dataclass(frozen=True)
class Inputs:
    """The arrays that go with a request."""

    data: Data
    points: Sequence[Values] | None = None
    """Where to evaluate the program's log density, after the trials."""
    data_before: Callable[[int], Data | None] = lambda trial: None
    """Other data to bind before a trial. They are made one at a time, to bound the memory."""
    question: Mapping[str, Any] | None = None
    """For `pplbench.worker.answers`."""


@dataclass(frozen=True)
class Outcome:
    status: str
    message: str | None = None
    peak_mb: float = 0.0
    """Of the worker and its children together, while trials ran."""
    terminated: bool = False
    """Whether something outside asked the worker to end."""
