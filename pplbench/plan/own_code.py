"""Finds the user's own programs and samplers that a spec names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import PPL, Program, Sampler
from pplbench.records.programs import OwnProgram
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.code import module_of, origin_of
from pplbench.spec.validation import absolute

_RELATIVE = "Paths are relative to the spec's file."


def own_program(
    item: Mapping[str, Any], place: str, model: str, ppl: PPL, catalogue: Catalogue, folder: Path
) -> tuple[OwnProgram, Program]:
    written = item["program"]
    if ppl.language is None:
        able = ", ".join(other.name for other in catalogue.ppls if other.language)
        raise InputError(f"{place}: {ppl.name} runs only its plugins' programs. Use: {able}.")
    name, _, attribute = written.rpartition(":")
    if not name.endswith(".py"):
        name, attribute = written, ""
    file = absolute(name, folder)
    if not file.is_file():
        near = [each.name for each in file.parent.glob("*") if each.suffix in ppl.language.suffixes]
        hint = suggest(file.name, near) if near else ""
        raise InputError(f"{place}: {file} was not found. {_RELATIVE} {hint}".strip())
    suffix, file = file.suffix.lower(), file.resolve()
    if suffix not in ppl.language.suffixes:
        fitting = [p.name for p in catalogue.ppls if p.language and suffix in p.language.suffixes]
        hint = f"set `name` to {' or '.join(fitting)}" if fitting else "rename it"
        raise InputError(
            f"{place}: {ppl.name} takes {' or '.join(ppl.language.suffixes)} files, and "
            f"{file.name} is none. Name another file, or {hint}."
        )
    code = str(file)
    if suffix == ".py":
        code = f"{catalogue.code.adopt(file)}:{attribute}"
        if not attribute.isidentifier():
            raise InputError(f"{place}: say which model in the file, as in {name}:model.")
        if problem := catalogue.code.lacks(code):
            raise InputError(f"{place}: {problem}")
    try:
        catalogue.code.hold(code)
    except OSError as error:
        raise InputError(f"{place}: {error}. Make it readable.") from None
    data = item.get("data")
    data = data and Path(data if isinstance(data, str) else data["path"])
    own = OwnProgram(written, file, data or None, item.get("rename", {}))
    return own, Program(model, ppl.name, code)


def own_sampler(item: Mapping[str, Any], place: str, catalogue: Catalogue, folder: Path) -> Sampler:
    place += ".inference.class"
    where, _, function = item["inference"]["class"].rpartition(":")
    kind = item["inference"].get("kind", "chains")
    if not function.isidentifier():
        raise InputError(f"{place}: {function!r} is no function name. Write file.py:function.")
    if not where.endswith(".py") and (folder / f"{where}.py").is_file():
        where += ".py"
    try:
        code = catalogue.code.qualify(f"{where}:{function}", folder)
    except OSError as error:
        raise InputError(f"{place}: {error}. {_RELATIVE}") from None
    if module_of(code) in catalogue.code.local:
        if problem := catalogue.code.lacks(code):
            raise InputError(f"{place}: {problem}")
    elif {"python", "requirements"} & item.keys():
        return Sampler(function, code, kind, packages=[where.partition(".")[0]])
    elif not origin_of(where.partition(".")[0]):
        raise InputError(f"{place}: no module {where!r}. Install it, or write file.py:function.")
    return Sampler(function, code, kind)
