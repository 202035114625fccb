"""Resolves the items of a spec's `ppls` against the catalogue."""

import logging
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pplbench.errors import InputError, suggest
from pplbench.plan.own_code import own_program, own_sampler
from pplbench.plan.seeds import derive
from pplbench.records.plugins import (
    PPL,
    Backend,
    Kind,
    Method,
    ModelInfo,
    Program,
    Sampler,
    Translation,
    Unsupported,
)
from pplbench.records.programs import OwnProgram
from pplbench.records.request import Resources
from pplbench.registry.catalogue import Catalogue
from pplbench.spec.schema import RESOURCES, closed
from pplbench.spec.validation import absolute, validated

logger = logging.getLogger(__name__)

_LEGEND_KEYS = {"name": "name", "label": "name", "color": "color"}
_ORIGINAL_PREFIX = "inference."


@dataclass(frozen=True)
class Entry:
    label: str
    color: str | None
    ppl: PPL
    candidates: Sequence[Method]
    """The method's implementations, in order of preference."""
    own_sampler: bool
    """If so, the method's code is a function of a target."""
    program: Program | Unsupported
    infer_args: Mapping[str, Any]
    compile_args: Mapping[str, Any]
    num_warmup: int
    num_draws: int
    trials: int
    seed: int
    resources: Resources
    python: str | None
    requirements: Sequence[str]
    own: OwnProgram | None
    """If it names its `program`."""
    place: str
    folder: Path
    """What its paths are relative to."""
    budget: float | None = None
    fixed_warmup: bool = False
    """Whether the spec gives its `num_warmup`."""
    chains: int | None = None
    """Of each trial, if its sampler runs many at once."""

    @property
    def program_key(self) -> str:
        """The same for entries that differ only in how they sample."""
        own = self.own and [self.own.data, self.own.rename]
        environment = [self.compile_args, self.python, self.requirements]
        return repr([self.ppl.name, self.program, own, *environment])

    @property
    def method(self) -> str:
        return self.candidates[0].name

    @property
    def kind(self) -> Kind:
        return self.candidates[0].kind

    @property
    def different_model(self) -> str | None:
        """How its program says that it departs from the model."""
        return self.program.different_model if isinstance(self.program, Program) else None

    def trial_seed(self, repeat: int, trial: int) -> int:
        return derive(self.seed, "repeat", repeat, "trial", trial)

    def infer_args_for(self, method: Method, place: tuple[Any, ...] = ()) -> Mapping[str, Any]:
        """Checked against one implementation's schema, with its defaults."""
        if method.infer_args is None:
            return self.infer_args
        place = (*(place or (self.label,)), "inference", "infer_args")
        return validated(self.infer_args, closed(method.infer_args), place, self.folder)


def read_entries(
    spec: Mapping[str, Any],
    model: ModelInfo,
    catalogue: Catalogue,
    folder: Path,
    discrete: Collection[int] = (),
) -> list[Entry]:
    """`discrete` has the numbers of those whose programs turned out to have discrete parameters."""
    entries: dict[str, Entry] = {}
    for number, item in enumerate(spec["ppls"]):
        entry = _entry(spec, item, f"ppls[{number}]", model, catalogue, folder, number in discrete)
        entry.infer_args_for(entry.candidates[0], ("ppls", number))
        if entries.setdefault(entry.label, entry) is not entry:
            raise InputError(
                f"ppls[{number}]: duplicate label {entry.label!r}. Give each entry its own, "
                'with "legend": {"name": ...}.'
            )
    return list(entries.values())


def _entry(
    spec: Mapping[str, Any],
    item: Mapping[str, Any],
    place: str,
    model: ModelInfo,
    catalogue: Catalogue,
    folder: Path,
    discrete: bool,
) -> Entry:
    if item.get("package", f"pplbench.ppls.{item['name']}") != f"pplbench.ppls.{item['name']}":
        raise InputError(
            f"{place}.package: a PPL package written for PPL Bench 0.0.3 must become a plugin. "
            "The porting guide is in docs/from-ppl-bench.md."
        )
    ppl = catalogue.ppl(item["name"], f"{place}.name")
    own, program = _own_program(spec, item, place, model, ppl, catalogue, folder)
    inference = {"infer_args": {}, "compile_args": {}} | item["inference"]
    if "class" not in inference:
        inference["class"] = _first_method(ppl, model, catalogue, bool(own), discrete)
    written = inference["class"]
    meaning = Translation(written, inference["infer_args"])
    if "kind" in inference and ":" not in written:
        raise InputError(f"{place}.inference.kind: this is for your own sampler alone. Remove it.")
    named = written in catalogue.sampler_names and all(m.name != written for m in ppl.methods)
    if on_target := named or ":" in written:
        _require_target(ppl, catalogue, place)
        sampler = (
            catalogue.sampler(written) if named else own_sampler(item, place, catalogue, folder)
        )
        backend = inference.get("backend") or _backend_beside(spec, ppl)
        candidates = _of_backend(on_targets(sampler, ppl), backend, place)
        short_name, chains = sampler.name, _chains(spec, inference, sampler, named, place)
    else:
        chains = _chains(spec, inference, Sampler(written, ""), True, place)
        short_name = written.removeprefix(_ORIGINAL_PREFIX)
        if short_name != written and ppl.translate:
            try:
                meaning = ppl.translate(short_name, inference["infer_args"])
            except InputError as error:
                raise InputError(f"{place}.inference: {error}") from None
        methods = _methods(ppl, meaning.method, catalogue, place)
        candidates = _of_backend(methods, inference.get("backend"), place)
    if not written.startswith(_ORIGINAL_PREFIX):  # PPL Bench 0.0.3 let unread keys pass.
        _require_read(ppl, inference["compile_args"], place)
    kind = candidates[0].kind
    iterations, has_warmup = item.get("iterations", spec["iterations"]), kind == "chains"
    num_warmup = _num_warmup(spec, inference, place, iterations, has_warmup and meaning.warmup)
    parts = [item["name"], short_name, *([own.short_name] if own and "program" in item else [])]
    _check_legend(item["legend"], place)
    label = item["legend"].get("name", "-".join(parts))
    if "python" in item and "requirements" in item:
        raise InputError(f"{place}: `python` and `requirements` exclude each other. Keep one.")
    return Entry(
        label=label,
        color=_color(item["legend"].get("color"), place),
        ppl=ppl,
        candidates=candidates,
        own_sampler=on_target,
        program=program
        or catalogue.program(model.name, ppl.name, "sampler" if on_target else meaning.method),
        infer_args=dict(meaning.infer_args),
        compile_args=inference["compile_args"],
        num_warmup=num_warmup,
        num_draws=1 if kind == "point" else iterations - num_warmup,
        trials=spec["trials"],
        seed=item.get("seed", derive(spec["seed"], "entry", label)),
        resources=Resources(**{k: v for k, v in {**spec, **item}.items() if k in RESOURCES}),
        python=_interpreter(item["python"], place, folder) if "python" in item else None,
        requirements=[_requirement(line, place, folder) for line in item.get("requirements", ())],
        own=own,
        place=place,
        folder=folder,
        budget=item.get("budget", spec.get("budget")),
        fixed_warmup="num_warmup" in inference or "num_warmup" in spec,
        chains=chains,
    )


def on_targets(sampler: Sampler, ppl: PPL) -> list[Method]:
    return [
        Method(
            sampler.name,
            sampler.code,
            sampler.kind,
            [*sampler.packages, *backend.packages],
            backend.tools,
            backend.name or None,
            sampler.infer_args,
            sampler.exact,
        )
        for backend in ppl.target_backends or [Backend("")]
    ]


def _own_program(
    spec: Mapping[str, Any],
    item: Mapping[str, Any],
    place: str,
    model: ModelInfo,
    ppl: PPL,
    catalogue: Catalogue,
    folder: Path,
) -> tuple[OwnProgram | None, Program | Unsupported | None]:
    """The entry's, or else that of the model's `programs`."""
    if "program" in item:
        return own_program(item, f"{place}.program", model.name, ppl, catalogue, folder)
    shared = spec["model"].get("programs", {})
    for name, written in shared.items():
        if catalogue.ppl(name, "model.programs") is ppl:
            given = {**item, "program": written}
            return own_program(given, f"model.programs.{name}", model.name, ppl, catalogue, folder)
    if model.defined_by == "*" and not shared:
        raise InputError(
            f"{place}: {model.name} has no programs of its own. Name yours, as in "
            '"program": "model.stan".'
        )
    for key in ("data", "rename"):
        if key in item:
            raise InputError(f"{place}.{key}: this goes with `program`. Add that, or remove this.")
    missing = Unsupported(model.name, ppl.name, "Add one to the model's `programs`.")
    return None, missing if model.defined_by == "*" else None


def _first_method(
    ppl: PPL, model: ModelInfo, catalogue: Catalogue, own: bool, discrete: bool
) -> str:
    if discrete and ppl.language and ppl.language.discrete_method:
        return ppl.language.discrete_method
    names = [method.name for method in ppl.methods]
    able = (n for n in names if isinstance(catalogue.program(model.name, ppl.name, n), Program))
    return names[0] if own else next(able, names[0])


def _require_target(ppl: PPL, catalogue: Catalogue, place: str) -> None:
    if ppl.target is None:
        able = ", ".join(other.name for other in catalogue.ppls if other.target)
        raise InputError(
            f"{place}.inference.class: {ppl.name} offers no target to a sampler. "
            f"Use one of: {able}."
        )


def _backend_beside(spec: Mapping[str, Any], ppl: PPL) -> str | None:
    """The backend that the spec gives the PPL's first method, so that like meets like."""
    offered = [backend.name for backend in ppl.target_backends]
    for item in spec["ppls"]:
        first = item["inference"].get("class", ppl.methods[0].name) == ppl.methods[0].name
        backend = item["inference"].get("backend")
        if first and item["name"] in (ppl.name, *ppl.aliases) and backend in offered:
            return backend
    return None


def _methods(ppl: PPL, name: str, catalogue: Catalogue, place: str) -> list[Method]:
    if named := [method for method in ppl.methods if method.name == name]:
        return named
    known = {*(m.name for m in ppl.methods), *(catalogue.sampler_names if ppl.target else ())}
    raise InputError(
        f"{place}.inference.class: {ppl.name} has no method {name!r}. {suggest(name, known)}"
    )


def _of_backend(methods: list[Method], backend: str | None, place: str) -> list[Method]:
    if chosen := [method for method in methods if backend in (None, method.backend)]:
        return chosen
    hint = suggest(str(backend), [method.backend for method in methods if method.backend])
    raise InputError(
        f"{place}.inference.backend: {methods[0].name} has no backend {backend!r}. {hint}"
    )


def _require_read(ppl: PPL, compile_args: Mapping[str, Any], place: str) -> None:
    for key in compile_args:
        if ppl.compile_args is not None and key not in ppl.compile_args:
            hint = suggest(key, ppl.compile_args) if ppl.compile_args else "Remove it."
            raise InputError(
                f"{place}.inference.compile_args: {key!r} has no effect on {ppl.name}. {hint}"
            )


def _chains(
    spec: Mapping[str, Any], inference: Mapping[str, Any], sampler: Sampler, named: bool, place: str
) -> int | None:
    if not (chains := inference.get("chains", sampler.chains)):
        return None
    if (named and not sampler.chains) or sampler.kind != "chains":
        raise InputError(
            f"{place}.inference.chains: {sampler.name} runs no ensemble of chains. Remove the "
            "key, and set `trials` for more independent runs."
        )
    if "num_chains" in inference["infer_args"]:
        raise InputError(f"{place}.inference.infer_args: `chains` sets num_chains. Remove it here.")
    if chains > 1 and spec["trials"] < 2:
        raise InputError(
            f"trials: {place} runs {chains:,} chains in each trial, and nested R-hat compares "
            "trials. Give at least two."
        )
    return chains


def _num_warmup(
    spec: Mapping[str, Any],
    inference: Mapping[str, Any],
    place: str,
    iterations: int,
    has_warmup: bool,
) -> int:
    own = inference.get("num_warmup")
    place = "num_warmup" if own is None else f"{place}.inference.num_warmup"
    if not has_warmup:
        if own:
            raise InputError(f"{place}: {inference['class']} has no warm-up. Remove the key.")
        return 0
    num_warmup = spec.get("num_warmup", iterations // 2) if own is None else own
    if num_warmup >= iterations:
        raise InputError(
            f"{place}: {num_warmup} leaves no draws, since `iterations` ({iterations}) includes "
            "the warm-up. Lower it, or raise `iterations`."
        )
    return num_warmup


def _check_legend(legend: Mapping[str, Any], place: str) -> None:
    """PPL Bench 0.0.3 let any key pass, so only one that stands for a key of ours is refused."""
    for key in sorted(legend.keys() - {"name", "color"}):
        if near := get_close_matches(key.lower(), _LEGEND_KEYS, n=1):
            meant = _LEGEND_KEYS[near[0]]
            raise InputError(f"{place}.legend: unknown key {key!r}. Did you mean {meant!r}?")
        logger.warning("%s.legend: the key %r is ignored. It takes name and color.", place, key)


def _color(color: str | None, place: str) -> str | None:
    if color is None:
        return None
    from matplotlib.colors import CSS4_COLORS, is_color_like, to_hex

    if not is_color_like(color):
        raise InputError(
            f"{place}.legend.color: no colour {color!r}. {suggest(color, CSS4_COLORS)}"
        )
    return to_hex(color)


def _interpreter(written: str, place: str, folder: Path) -> str:
    found = shutil.which(absolute(written, folder) if os.sep in written else written)
    if found is None:
        raise InputError(
            f"{place}.python: no interpreter {written!r}. Give its path, as in env/bin/python."
        )
    return str(found)


def _requirement(line: str, place: str, folder: Path) -> str:
    if line.lstrip().startswith("-"):
        raise InputError(
            f"{place}.requirements: {line!r} is a pip option. Give a requirement such as "
            "numpyro==0.19.0, or a path such as ./my-copy."
        )
    if line.startswith((".", "~/")) or (":" not in line and ("/" in line or line.endswith(".whl"))):
        line = str(absolute(line, folder))
    if (path := local_path(line)) and not path.exists():
        raise InputError(
            f"{place}.requirements: {path} was not found. Paths are relative to the spec's file."
        )
    return line


def local_path(requirement: str) -> Path | None:
    """The file or folder in `/path`, `/path[extra]` or `name @ file:///path`."""
    if url := re.fullmatch(r"(?:[^@/]+@)?\s*(file:\S+).*", requirement):
        return Path(unquote(urlsplit(url[1]).path))
    if requirement.startswith("/"):
        return Path(re.sub(r"\[[^/]*]$", "", requirement))
    return None
