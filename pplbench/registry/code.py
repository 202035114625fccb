"""Finds the files behind a code name, for mounting, shipping and hashing, without running them."""

import ast
import os
import re
import symtable
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import decode_source, find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from pplbench.errors import suggest

_PROGRAM_SUFFIXES = (".stan", ".bug")
_INCLUDE = re.compile(rb"""^[ \t]*#include[ \t]+(?:"([^"\n]+)"|<([^>\n]+)>|(\S+))""", re.MULTILINE)


class CodeIndex:
    """Knows the user's loose files by private module names, so that none shadows a package."""

    def __init__(self) -> None:
        self.local: dict[str, Path] = {}
        self._imported: dict[str, ModuleType] = {}
        self._held: dict[str, dict[str, bytes]] = {}

    def adopt(self, file: Path) -> str:
        """The module name of a loose file."""
        name = "pplbench_local_" + re.sub(r"\W", "_", file.stem, flags=re.ASCII)
        while self.local.setdefault(name, file) != file:
            name += "_"
        return name

    def qualify(self, code: str, folder: Path) -> str:
        """Rewrite `file.py:attribute`, relative to `folder`, as `module:attribute`."""
        file, colon, attribute = code.rpartition(":") if ":" in code else (code, "", "")
        if not file.endswith(".py"):
            return code
        path = (folder / (Path(file).expanduser() if file.startswith("~/") else file)).resolve()
        if not path.is_file():
            raise FileNotFoundError(f"{path} was not found")
        return self.adopt(path) + colon + attribute

    def load(self, code: str) -> Any:
        """Import the named object into this process."""
        name = module_of(code)
        if name in self.local:
            sys.modules[name] = self._imported.get(name) or self._import(name)
        return resolve_name(code)

    def _import(self, name: str) -> ModuleType:
        file = self.local[name]
        spec = spec_from_file_location(name, file)
        assert spec is not None
        module = sys.modules[name] = module_from_spec(spec)
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        # From source: cached bytecode can miss an edit made within the same second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), module.__dict__)
        self._imported[name] = module
        return module

    def lacks(self, code: str) -> str | None:
        """Why a loose file cannot hold the named attribute, as far as its text shows."""
        name, _, attribute = code.partition(":")
        file = self.local[name]
        try:
            table = symtable.symtable(decode_source(file.read_bytes()), str(file), "exec")
        except (SyntaxError, ValueError) as error:
            return f"{file} is not valid Python: {error}. Fix it."
        if attribute in table.get_identifiers() or b"import *" in file.read_bytes():
            return None
        functions = [child.get_name() for child in table.get_children()]
        return f"{file} defines no {attribute!r}. {suggest(attribute, functions)}"

    def file_of(self, code: str) -> Path | None:
        """The user's file that holds it. None for a part of an installed package."""
        return Path(code) if code.startswith("/") else self.local.get(module_of(code))

    def hold(self, code: str) -> None:
        """From now on its `sources` stay as they are, since what was found out about them must."""
        self._held[code] = self.sources(code)

    def sources(self, code: str) -> dict[str, bytes]:
        """Its file, the siblings it imports and the files it names, by relative path."""
        if code in self._held:
            return self._held[code]
        name, loose = module_of(code), self.file_of(code)
        top = name.partition(".")[0]
        if (origin := loose or origin_of(top)) is None:
            return {}
        root = origin.parents[1] if origin.name == "__init__.py" else origin.parent
        pending = [origin] if loose else list(_module_files(root, name))
        found: dict[str, bytes] = {}
        while pending:
            file = pending.pop()
            if (relative := os.path.relpath(file, root)) not in found:
                found[relative] = file.read_bytes()
                pending += _references(file, root, None if loose else top)
        return found


def texts_in(source: bytes) -> set[str]:
    """All in a Python file that could be a path."""
    return {"/".join(parts) for node in _mentions(source) if (parts := _path_parts(node))}


def module_of(code: str) -> str:
    return code.partition(":")[0]


def origin_of(top_level: str) -> Path | None:
    """The file of an installed top-level module or package."""
    try:
        spec = find_spec(top_level)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _module_files(root: Path, name: str) -> Iterator[Path]:
    """The source files under `root` that importing `name` would run."""
    path = root
    for part in name.split("."):
        path /= part
        yield from filter(Path.is_file, [path / "__init__.py", path.with_name(f"{part}.py")])


def _references(file: Path, root: Path, package: str | None) -> Iterator[Path]:
    if file.suffix != ".py":
        yield from _included(file, root)
        return
    yield from filter(Path.is_file, map(file.with_suffix, _PROGRAM_SUFFIXES))
    for node in _mentions(file.read_bytes()):
        for name in _imported(node, file.relative_to(root).parts):
            if package in (None, name.partition(".")[0]):
                yield from _module_files(root, name)
        if _is_file_name(text := "/".join(_path_parts(node))):
            yield from filter(Path.is_file, [file.parent / text])


def _included(file: Path, root: Path) -> Iterator[Path]:
    for names in _INCLUDE.findall(file.read_bytes()):
        for folder in (file.parent, root):
            path = Path(os.path.normpath(folder / os.fsdecode(b"".join(names))))
            if os.path.isfile(path):  # noqa: PTH113 (this never raises)
                yield path


def _path_parts(node: ast.AST) -> list[str]:
    """The text of `"model.stan"`, or of `folder / "stan" / "model.stan"`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _path_parts(node.left) + _path_parts(node.right)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


@lru_cache(maxsize=256)  # Every fit of a sweep asks again.
def _mentions(source: bytes) -> list[ast.AST]:
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return []  # The worker reports it, with the line.
    kinds = (ast.Import, ast.ImportFrom, ast.Constant, ast.BinOp)
    return [node for node in nodes if isinstance(node, kinds)]


def _imported(node: ast.AST, place: tuple[str, ...]) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parents = [*(place[: -node.level] if node.level else ()), *filter(None, [node.module])]
        return [".".join([*parents, alias.name]) for alias in node.names]
    return []


def _is_file_name(text: str) -> bool:
    pattern = r"(\w[\w .-]{0,60}/){0,4}\w[\w .-]{0,60}\.\w{1,8}"
    return re.fullmatch(pattern, text) is not None
