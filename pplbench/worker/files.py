"""Atomic files without pickles: JSON trees whose leaves may be arrays."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

_ARRAY = "__array__"


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a name to write to. It becomes `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        if durable:
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    text = json.dumps(value, indent=2, allow_nan=False, default=asdict)
    with replacing(path, durable=durable) as partial:
        partial.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """The file's value, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return None


def save_tree(path: Path, tree: Any) -> None:
    """Write an .npz file with the tree as JSON in `tree`, and its arrays numbered beside it."""
    text, arrays = _flatten(tree)
    members: dict[str, Any] = {str(number): array for number, array in enumerate(arrays)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, tree=np.frombuffer(text.encode(), dtype=np.uint8), **members)


def load_tree(path: Path) -> Any:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as members:
        return json.loads(
            members["tree"].tobytes(),
            object_hook=lambda node: members[str(node[_ARRAY])] if _ARRAY in node else node,
        )


def load_outline(path: Path) -> Any:
    """The tree without its arrays, which is quick."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as members:
        return json.loads(members["tree"].tobytes())


def digest(tree: Any) -> str:
    """A hash of the tree's contents, whatever the order of its keys."""
    text, arrays = _flatten(tree, sort_keys=True)
    hashed = hashlib.sha256(text.encode())
    for array in arrays:
        hashed.update(f"{array.dtype.str}{array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()


def _flatten(tree: Any, sort_keys: bool = False) -> tuple[str, list[np.ndarray]]:
    arrays: list[np.ndarray] = []

    def plain(node: Any) -> Any:
        if is_dataclass(node) and not isinstance(node, type):
            return plain({field.name: getattr(node, field.name) for field in fields(node)})
        if isinstance(node, Mapping):
            keys = sorted(node, key=str) if sort_keys else node
            return {str(key): plain(node[key]) for key in keys}
        if isinstance(node, list | tuple):
            return [plain(item) for item in node]
        if isinstance(node, bytes):
            return plain(np.frombuffer(node, dtype=np.uint8))
        if isinstance(node, np.generic):
            return node.item()
        if isinstance(node, np.ndarray):
            arrays.append(node.astype(str) if node.dtype.kind in "OT" else node)
            return {_ARRAY: len(arrays) - 1}
        return node

    # Odd metadata is kept as its repr: it must not cost the draws that it came with.
    return json.dumps(plain(tree), default=repr), arrays
