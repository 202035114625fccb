"""Turns a spec's `suite` into the `models` that it stands for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import Suite
from pplbench.registry.catalogue import Catalogue
from pplbench.spec.reading import plain
from pplbench.spec.schema import OF_ONE_MODEL, SPEC
from pplbench.spec.sweep import name_of
from pplbench.spec.validation import validated

_TERMS = ("budget", "reference", "accuracy_threshold", "trials", "sweep")
"""Keys with which a result is no longer that of the suite."""


def resolve_suite(
    spec: Mapping[str, Any], written: Mapping[str, Any], catalogue: Catalogue
) -> dict[str, Any]:
    """Its `models`, and what tells which suite they are. `spec` is `written` with its defaults."""
    wanted = {"name": spec["suite"]} if isinstance(spec["suite"], str) else spec["suite"]
    suite = catalogue.suite(wanted["name"])
    items = {name_of(item): item for item in targets_of(suite, wanted.get("path"), catalogue)}
    for key in ("only", "skip"):
        for name in wanted.get(key, ()):
            if name not in items:
                hint = suggest(name, items)
                raise InputError(f"suite.{key}: {suite.name} has no target {name!r}. {hint}")
    kept = set(wanted.get("only", items)) - set(wanted.get("skip", ()))
    if not kept:
        raise InputError("suite: `only` and `skip` leave no target. Remove a name from `skip`.")
    for name in sorted(kept):
        if rival := catalogue.displaced.get(items[name]["class"]):
            raise InputError(
                f"suite: the {rival} has a model of its own called {items[name]['class']!r}, "
                "which would pass for the suite's. Rename it, or `skip` that target."
            )
    overridden = OF_ONE_MODEL.keys() & written.keys()  # The user's word comes before the suite's.
    models = [
        {"seed": 0} | {key: value for key, value in item.items() if key not in overridden}
        for name, item in items.items()
        if name in kept
    ]
    changed = {key for part in (written, *written["ppls"]) for key in _TERMS if key in part}
    return {
        "name": suite.name,
        "version": suite.version,
        "left_out": [name for name in items if name not in kept],
        "changed": sorted(changed),
        "models": models,
    }


def targets_of(suite: Suite, path: str | None, catalogue: Catalogue) -> list[dict[str, Any]]:
    if suite.path and not path:
        example = f'{{"name": "{suite.name}", "path": ...}}'
        raise InputError(f"suite: {suite.name} needs {suite.path}. Write {example}.")
    if path and not suite.path:
        raise InputError(f"suite.path: {suite.name} reads no files of yours. Remove the key.")
    try:
        items = plain(catalogue.code.load(suite.code)(path and Path(path)))
    except InputError as error:
        raise InputError(f"suite: {error}") from None
    except Exception as error:
        raise InputError.from_plugin(f"suite: {suite.name}'s code failed", error) from error
    validated(items, SPEC["properties"]["models"], ("suite", suite.name))
    return items
