"""The posteriors of a clone that have a reference."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pplbench import InputError
from pplbench_posteriordb.clone import Clone

_BUDGET_S, _TIMEOUT_S = 30, 900


def targets(path: Path) -> list[dict[str, Any]]:
    clone = Clone(path)
    names = sorted(file.stem for file in (clone.root / "posteriors").glob("*.json"))
    if not (names := [name for name in names if _has_reference(clone, name)]):
        raise InputError(f"model.args.path: no posterior in {path} has a reference. Restore it.")
    return [
        {
            "name": name,
            "class": "posteriordb",
            "args": {"path": str(path), "posterior": name},
            "budget": _BUDGET_S,
            "timeout": _TIMEOUT_S,
        }
        for name in names
    ]


def _has_reference(clone: Clone, name: str) -> bool:
    with suppress(InputError), clone.json(f"posteriors/{name}.json") as entry:
        return bool(entry.get("reference_posterior_name"))
    return True  # A damaged one stays in, so that its rows tell of the damage.
