"""Expands a spec's `models` and `sweep` into one spec per point of the grid."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any

from pplbench.errors import InputError
from pplbench.spec.reading import MAX_DEPTH
from pplbench.spec.schema import OF_ONE_MODEL, RUN_KEYS


def expand(spec: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each point, as values by path, with the spec that holds there."""
    sweep = spec.get("sweep", {})
    if "models" in spec and "model" in sweep:
        raise InputError(
            "sweep: 'model' would replace each of the models. Add to `models` instead."
        )
    for named, base in _by_model({key: value for key, value in spec.items() if key != "sweep"}):
        for values in product(*sweep.values()):
            point, swept = dict(zip(sweep, values, strict=True)), deepcopy(base)
            for path, value in point.items():
                _assign(swept, path, deepcopy(value))
            yield named | point, swept


def with_models(spec: Mapping[str, Any], suite: Mapping[str, Any] | None) -> dict[str, Any]:
    """The spec with the models of its resolved `suite`, if any, in place of that key."""
    rest = {key: value for key, value in spec.items() if key != "suite"}
    return rest | {"models": suite["models"]} if suite else rest


def name_of(item: Mapping[str, Any]) -> str:
    """Of an item of `models`."""
    return item.get("name", item["class"])


def _by_model(spec: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    if "models" not in spec:
        yield {}, spec
        return
    shared, names = {key: value for key, value in spec.items() if key != "models"}, set()
    for number, item in enumerate(spec["models"]):
        if (name := name_of(item)) in names:
            raise InputError(f"models[{number}]: {name!r} is taken. Give each its own `name`.")
        names.add(name)
        model = {key: value for key, value in item.items() if key not in ("name", *OF_ONE_MODEL)}
        own = {key: item[key] for key in OF_ONE_MODEL if key in item}
        yield {"model": name}, {"model": model} | shared | own


def _assign(spec: dict[str, Any], path: str, value: Any) -> None:
    parts = path.replace("[", ".").replace("]", "").split(".")
    if parts[0] in RUN_KEYS:
        raise InputError(f"sweep: {path!r} holds for the whole run. Set it outside `sweep`.")
    if len(parts) > MAX_DEPTH:
        raise InputError(f"sweep: a path is nested deeper than {MAX_DEPTH} levels. Flatten it.")
    node: Any = spec
    for part in parts[:-1]:
        key = _key(node, part, path)
        node = node.setdefault(key, {}) if isinstance(node, dict) else node[key]
    node[_key(node, parts[-1], path)] = value


def _key(node: Any, part: str, path: str) -> Any:
    if isinstance(node, dict):
        return part
    if isinstance(node, list) and part.isdecimal() and int(part) < len(node):
        return int(part)
    raise InputError(
        f"sweep: {path!r} leads nowhere at {part!r}. Write a path such as model.args.n or "
        "ppls.0.inference.infer_args.step, counting entries from 0."
    )
