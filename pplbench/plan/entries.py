"""Resolves the items of a spec's `ppls` against the catalogue."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pplbench.errors import InputError, suggest
from pplbench.plan.seeds import derive
from pplbench.records.plugins import (
    PPL,
    Backend,
    Kind,
    Method,
    Program,
    Sampler,
    Translation,
    Unsupported,
)
from pplbench.records.request import Resources
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.code import module_of, origin_of
from pplbench.spec.schema import RESOURCES, closed
from pplbench.spec.validation import absolute, validated

_ORIGINAL_PREFIX = "inference."


@dataclass(frozen=True)
class Entry:
    label: str
    color: str | None
    ppl: PPL
    candidates: Sequence[Method]
    """The method's implementations, in order of preference."""
    own_sampler: bool
    """If so, the method's code is the user's function."""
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
        return validated(self.infer_args, closed(method.infer_args), place)


def read_entries(
    spec: Mapping[str, Any], model: str, catalogue: Catalogue, folder: Path
) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for number, item in enumerate(spec["ppls"]):
        entry = _entry(spec, item, f"ppls[{number}]", model, catalogue, folder)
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
    model: str,
    catalogue: Catalogue,
    folder: Path,
) -> Entry:
    if item.get("package", f"pplbench.ppls.{item['name']}") != f"pplbench.ppls.{item['name']}":
        raise InputError(
            f"{place}.package: a PPL package written for PPL Bench 0.0.3 must become a plugin. "
            "The porting guide is in docs/from-ppl-bench.md."
        )
    ppl = catalogue.ppl(item["name"], f"{place}.name")
    inference = item["inference"]
    written = inference["class"]
    meaning = Translation(written, inference["infer_args"])
    named = written in catalogue.sampler_names and ppl.target is not None
    if own_sampler := ":" in written or (named and all(m.name != written for m in ppl.methods)):
        if named and "kind" in inference:
            raise InputError(
                f"{place}.inference.kind: this is for your own sampler alone. Remove it."
            )
        sampler = (
            catalogue.sampler(written)
            if named
            else _own_sampler(item, place, ppl, catalogue, folder)
        )
        candidates = _candidates(
            on_targets(sampler, ppl), sampler.name, inference.get("backend"), place, ppl
        )
        short_name = sampler.name
    elif "kind" in inference:
        raise InputError(f"{place}.inference.kind: this is for your own sampler alone. Remove it.")
    else:
        short_name = written.removeprefix(_ORIGINAL_PREFIX)
        if short_name != written and ppl.translate:
            try:
                meaning = ppl.translate(short_name, inference["infer_args"])
            except InputError as error:
                raise InputError(f"{place}.inference: {error}") from None
        candidates = _candidates(ppl.methods, meaning.method, inference.get("backend"), place, ppl)
    if not written.startswith(_ORIGINAL_PREFIX):  # PPL Bench 0.0.3 let unread keys pass.
        _require_read(ppl, inference["compile_args"], place)
    kind = candidates[0].kind
    num_warmup = _num_warmup(spec, inference, place, kind == "chains" and meaning.warmup)
    label = item["legend"].get("name", f"{item['name']}-{short_name}")
    if "python" in item and "requirements" in item:
        raise InputError(f"{place}: `python` and `requirements` exclude each other. Keep one.")
    return Entry(
        label=label,
        color=_color(item["legend"].get("color"), place),
        ppl=ppl,
        candidates=candidates,
        own_sampler=own_sampler,
        program=catalogue.program(model, ppl.name, "sampler" if own_sampler else meaning.method),
        infer_args=dict(meaning.infer_args),
        compile_args=inference["compile_args"],
        num_warmup=num_warmup,
        num_draws=1 if kind == "point" else spec["iterations"] - num_warmup,
        trials=spec["trials"],
        seed=item.get("seed", derive(spec["seed"], "entry", label)),
        resources=Resources(**{k: v for k, v in {**spec, **item}.items() if k in RESOURCES}),
        python=_interpreter(item["python"], place, folder) if "python" in item else None,
        requirements=[_requirement(line, place, folder) for line in item.get("requirements", ())],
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
        )
        for backend in ppl.target_backends or [Backend("")]
    ]


def _candidates(
    methods: Sequence[Method], name: str, backend: str | None, place: str, ppl: PPL
) -> list[Method]:
    named = [method for method in methods if method.name == name]
    if not named:
        hint = suggest(name, {method.name for method in ppl.methods})
        raise InputError(f"{place}.inference.class: {ppl.name} has no method {name!r}. {hint}")
    if backend is None:
        return named
    if chosen := [method for method in named if method.backend == backend]:
        return chosen
    hint = suggest(backend, [method.backend for method in named if method.backend])
    raise InputError(f"{place}.inference.backend: {name} has no backend {backend!r}. {hint}")


def _require_read(ppl: PPL, compile_args: Mapping[str, Any], place: str) -> None:
    for key in compile_args:
        if ppl.compile_args is not None and key not in ppl.compile_args:
            hint = suggest(key, ppl.compile_args) if ppl.compile_args else "Remove it."
            raise InputError(
                f"{place}.inference.compile_args: {key!r} has no effect on {ppl.name}. {hint}"
            )


def _own_sampler(
    item: Mapping[str, Any], place: str, ppl: PPL, catalogue: Catalogue, folder: Path
) -> Sampler:
    place += ".inference.class"
    if ppl.target is None:
        able = ", ".join(other.name for other in catalogue.ppls if other.target)
        raise InputError(f"{place}: {ppl.name} offers no target to a sampler. Use one of: {able}.")
    where, _, function = item["inference"]["class"].rpartition(":")
    kind = item["inference"].get("kind", "chains")
    if not function.isidentifier():
        raise InputError(f"{place}: {function!r} is no function name. Write file.py:function.")
    if not where.endswith(".py") and (folder / f"{where}.py").is_file():
        where += ".py"
    try:
        code = catalogue.code.qualify(f"{where}:{function}", folder)
    except OSError as error:
        raise InputError(f"{place}: {error}. Paths are relative to the spec's file.") from None
    if module_of(code) in catalogue.code.local:
        if problem := catalogue.code.lacks(code):
            raise InputError(f"{place}: {problem}")
    elif {"python", "requirements"} & item.keys():
        return Sampler(function, code, kind, packages=[where.partition(".")[0]])
    elif not origin_of(where.partition(".")[0]):
        raise InputError(f"{place}: no module {where!r}. Install it, or write file.py:function.")
    return Sampler(function, code, kind)


def _num_warmup(
    spec: Mapping[str, Any], inference: Mapping[str, Any], place: str, has_warmup: bool
) -> int:
    own, iterations = inference.get("num_warmup"), spec["iterations"]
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
