"""Loads plugins one at a time, so that a broken one hides no other."""

import inspect
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import PPL, ModelInfo, Program, Sampler, Suite, Unsupported
from pplbench.registry import hooks
from pplbench.registry.catalogue import Broken, Catalogue, Owner
from pplbench.registry.code import CodeIndex

_HOOKS: dict[str, tuple[type, ...]] = {
    "pplbench_models": (ModelInfo,),
    "pplbench_ppls": (PPL,),
    "pplbench_programs": (Program, Unsupported),
    "pplbench_samplers": (Sampler,),
    "pplbench_suites": (Suite,),
}


class _Refused(Exception):
    """The plugin imported, but does not keep to the interface."""


def discover(local_files: Iterable[str | Path] = ()) -> Catalogue:
    """What the installed plugins and these local plugin files offer."""
    catalogue = Catalogue()
    for point in sorted(entry_points(group="pplbench"), key=lambda point: point.name):
        owner = Owner(point.name, f"package {point.dist.name}" if point.dist else point.value)
        try:
            catalogue.add(owner, _records(point.load()))
        except (Exception, SystemExit) as error:
            catalogue.broken.append(Broken(owner, _cause(error)))
    for file in dict.fromkeys(Path(file).resolve() for file in local_files):
        _add_local(catalogue, file)
    catalogue.give_way()
    return catalogue


def _add_local(catalogue: Catalogue, file: Path) -> None:
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"plugins: the Python file {file} was not found. Check the path.")
    owner = Owner(file.stem, f"file {file}", local=True)
    index = catalogue.code
    try:
        records = _records(index.load(index.adopt(file)))
        catalogue.add(owner, [_qualified(record, index, file.parent) for record in records])
    except (Exception, SystemExit) as error:
        broken = Broken(owner, _cause(error))
        # Going on could time an installed program in place of the one that this file replaces.
        if any(word in file.read_bytes() for word in (b"pplbench_programs", b"Program(")):
            raise InputError(f"plugins: {broken} Fix the file, or remove it.") from error
        catalogue.broken.append(broken)


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, _Refused) else f"{type(error).__name__}: {error}"


def _records(plugin: Any) -> list[Any]:
    needed = getattr(plugin, "PPLBENCH_API", 1)
    if needed != hooks.API_VERSION:
        raise _Refused(
            f"it needs plugin API {needed!r}, and this pplbench has API {hooks.API_VERSION}. "
            "Upgrade the older of the two."
        )
    manager = pluggy.PluginManager("pplbench")
    manager.add_hookspecs(hooks)
    for name, _ in inspect.getmembers(plugin, inspect.isroutine):
        marked = manager.parse_hookimpl_opts(plugin, name) is not None
        if name not in _HOOKS and (marked or name.startswith("pplbench_")):
            raise _Refused(f"{name!r} is not a hook. {suggest(name, _HOOKS)}")
        if name in _HOOKS and not marked:
            raise _Refused(f"{name!r} lacks the decorator @pplbench.hookimpl.")
    manager.register(plugin)
    if not manager.get_hookcallers(plugin):
        raise _Refused(f"it has no hook. Define one of {', '.join(_HOOKS)}.")
    records = []
    for name, kinds in _HOOKS.items():
        hook = getattr(manager.hook, name)
        for result in hook() or [None] * len(hook.get_hookimpls()):  # pluggy drops a None.
            items = list(result) if isinstance(result, Iterable) else [None]
            if not all(isinstance(item, kinds) for item in items):
                raise _Refused(f"{name} must return a list of pplbench.{kinds[0].__name__}.")
            records += items
    return records


def _qualified(record: Any, index: CodeIndex, folder: Path) -> Any:
    """The record with each `file.py:attribute` in it turned into a module name."""
    changes: dict[str, Any] = {
        field: index.qualify(code, folder)
        for field in ("code", "configure", "density", "target", "read", "inspection", "recipe")
        if (code := getattr(record, field, None))
    }
    if isinstance(record, PPL):
        changes["methods"] = [_qualified(method, index, folder) for method in record.methods]
        changes["language"] = record.language and _qualified(record.language, index, folder)
    return replace(record, **changes)
