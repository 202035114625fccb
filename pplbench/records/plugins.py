"""What plugins register.

Code is named, as `package.module` or `package.module:attribute`, and loads only when needed. In a
local plugin file, write `f"{__name__}:attribute"`, or `file.py:attribute` for a file beside it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Kind = Literal["chains", "approximation", "point"]
Schema = Mapping[str, Any]


@dataclass(frozen=True)
class ModelInfo:
    name: str
    code: str
    """A subclass of `Model`. It is called with its arguments as keywords, defaults filled in."""
    summary: str = ""
    args: Mapping[str, Schema] = field(default_factory=dict)
    """A JSON Schema per argument. One without a `default` is required."""
    data: Schema | None = None
    """The JSON Schema of `model.data`, if the model reads the user's own. Here and in `args`, a
    string with `"format": "path"` is resolved against the spec's folder."""
    example: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of a small, well-conditioned case, for starter specs and checks."""
    aliases: Sequence[str] = ()
    defined_by: str | None = None
    """If the model is nothing but a program: the PPL of that program, or `*` for the program of a
    spec's first entry. Its variables, density and likelihood then come from the programs."""
    gives_way: bool = False
    """Whether another plugin's model of this name displaces it and its programs, without error."""


@dataclass(frozen=True)
class Located:
    path: Path
    version: str


@dataclass(frozen=True)
class Tool:
    """An outside program, which `pplbench setup NAME` installs from conda-forge."""

    name: str
    locate: str
    """A function `(prefix: Path) -> Located | None`. It looks in `prefix`, where `setup` installs,
    and wherever else the machine may have the tool. It runs in the main process."""
    conda: Sequence[str]
    pip: Sequence[str] = ()
    """Installed afterwards, with the new environment's pip."""
    interpreter: bool = False
    """Whether the located path is a Python interpreter, in which the worker then runs."""


@dataclass(frozen=True)
class Method:
    """An inference method. Of several with one name, the first that is installed runs."""

    name: str
    code: str
    """A subclass of `pplbench.worker.Inference`."""
    kind: Kind = "chains"
    """Only `chains` have warm-up."""
    packages: Sequence[str] = ()
    """Distributions that it needs besides its PPL's."""
    tools: Sequence[Tool] = ()
    backend: str | None = None
    """Tells methods of one name apart; a spec picks one with `inference.backend`."""
    infer_args: Mapping[str, Schema] | None = None
    """A JSON Schema per setting, with its `default` if it has one. None lets any through. Under
    `race`, a schema may name values that a race should try too, as in `{"dense": True}`."""
    exact: bool = True
    """False for chains whose bias outlasts any number of draws."""
    discrete: bool = False
    """Whether it is only for programs with discrete parameters."""


@dataclass(frozen=True)
class Sampler:
    """A method that needs only a target. It runs on every PPL that offers one.

    A PPL's own method of the same name comes first.
    """

    name: str
    code: str
    """A function like a user's own sampler."""
    kind: Kind = "chains"
    packages: Sequence[str] = ()
    infer_args: Mapping[str, Schema] | None = None
    exact: bool = True
    recipe: str | None = None
    """A function `(RecipeRequest) -> {what it needs: lines}`, which gives that request's
    `sampling`. It runs in the main process."""
    chains: int | None = None
    """If it runs many chains in one trial: how many, unless `inference.chains` says otherwise."""
    gives_way: bool = False
    """Whether another plugin's sampler of this name displaces it, without error."""


@dataclass(frozen=True)
class Suite:
    """Models that samplers are held to together."""

    name: str
    version: int
    """It rises with any change to the targets or their budgets."""
    code: str
    """A function `(path: Path | None) -> list`, which gives the items of a spec's `models`."""
    summary: str = ""
    ppl: str = "numpyro"
    """The one that `pplbench suite` uses unless it is told otherwise."""
    path: str | None = None
    """If it needs a `path`: what that leads to."""
    aliases: Sequence[str] = ()


@dataclass(frozen=True)
class Backend:
    """One way for a PPL to give its target."""

    name: str
    packages: Sequence[str] = ()
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class Language:
    """How a PPL takes the files that its users already have."""

    suffixes: Sequence[str]
    """Of such files. `.py` asks for `file.py:name`."""
    read: str
    """A function `(written) -> program`, from the file's `Path` or the named Python object."""
    inspection: str
    """A subclass of `pplbench.worker.Inspection`."""
    discrete_method: str | None = None
    """The default method for a program with discrete parameters, if it is not the PPL's first."""
    marks: Sequence[str] = ()
    """Names, such as `pymc.Model`, whose use shows a Python model to be in this language."""


@dataclass(frozen=True)
class Translation:
    """What one of PPL Bench 0.0.3's inference classes means here."""

    method: str
    infer_args: Mapping[str, Any]
    warmup: bool = True
    """False where the original ran these chains without warm-up."""


@dataclass(frozen=True)
class PPL:
    name: str
    methods: Sequence[Method]
    """The first is the one that a starter spec uses."""
    packages: Sequence[str] = ()
    """Distributions that it needs. Their versions are recorded, and a change reruns its fits."""
    configure: str | None = None
    """A function `(settings) -> None` that the worker calls before it imports anything else of the
    plugin: the place to set threads, precision and device."""
    density: str | None = None
    """A function `(program, data, settings) -> (parameters -> float)`: the program's log density
    in constrained space, without Jacobians, up to a constant."""
    target: str | None = None
    """A subclass of `pplbench.worker.Unconstrained`, which lets users' own samplers run."""
    aliases: Sequence[str] = ()
    translate: Callable[[str, Mapping[str, Any]], Translation] | None = None
    """Reads an original class, such as `MCMC` for `inference.MCMC`, with its `infer_args`.
    Raises `InputError` for one that it does not know."""
    compile_args: Sequence[str] | None = None
    """The keys of `inference.compile_args` that it reads. None lets any through."""
    target_backends: Sequence[Backend] = ()
    """If there are several ways to its target: these, in order of preference."""
    language: Language | None = None
    """Lets an entry name a `program` of its own."""
    recipe: str | None = None
    """A function `(RecipeRequest) -> str | None`: a script that runs a user's own program without
    pplbench. It runs in the main process, so its module must not import the PPL."""
    environment: Sequence[str] = ()
    """The environment variables that sway it, as names or patterns such as `STAN_*`. They are
    recorded, and a change reruns its fits."""


@dataclass(frozen=True)
class Program:
    """One model written in one PPL."""

    model: str
    ppl: str
    code: str
    """A module or a class, holding what the PPL asks for."""
    methods: Sequence[str] | None = None
    """The methods that can run it; None for all. One that names a method wins over None."""
    different_model: str | None = None
    """How it departs from the model, if it knowingly does."""


@dataclass(frozen=True)
class Unsupported:
    """Says why a model has no program in a PPL."""

    model: str
    ppl: str
    reason: str
