"""The lines with which a recipe loads a user's data and Python program, as a worker would."""

import ast
import json
import os
import re
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pplbench.registry.code import texts_in
from pplbench.tables.named import read_named

# For an object whose parameters its file's text does not show.
_BY_SIGNATURE = """\
import inspect
takes = inspect.signature(program).parameters if callable(program) else {}
if all(each.kind != each.VAR_KEYWORD for each in takes.values()):
    data = {k: v for k, v in {'data': data, **data}.items() if k in takes}"""


def written(path: Path, working: Path) -> str:
    """From `working`, if it lies under it."""
    path, working = path.parent.resolve() / path.name, working.resolve()
    return str(path.relative_to(working) if path.is_relative_to(working) else path)


@dataclass(frozen=True)
class Loading:
    file: Path
    attribute: str
    sources: Mapping[str, str]
    data: Path | None
    working: Path

    def lines(self, folder: Path) -> str | None:
        """`folder` is the spec's. None if the data are in a form that only pplbench reads."""
        if not self.attribute:
            text = "\n".join(self.sources.values())
            used = [k for k in self._named if re.search(rf"\b{re.escape(k)}\b", text)]
            return self._data([name for name in used if not _holds_text(self._named[name])])
        module = ast.parse(self.sources[self.file.name])
        functions = {f.name: f.args for f in module.body if isinstance(f, ast.FunctionDef)}
        names, last = list(self._named), ""
        if not (takes := functions.get(self.attribute)):
            last = _BY_SIGNATURE if names else ""
        elif not takes.kwarg:
            parameters = [each.arg for each in (*takes.args, *takes.kwonlyargs)]
            if parameters == ["data"] and "data" not in names:
                last = "data = {'data': data}  # The function takes them as one mapping."
            else:
                names = [name for name in names if name in parameters]
        data = self._data(names)
        return data and "\n".join(filter(None, [data, self._program(module, folder), last]))

    @property
    def json_path(self) -> str | None:
        plain = self.data and self._named and self.data.suffix == ".json"
        if not (self.data and plain and all(map(_is_finite, self._named.values()))):
            return None
        return written(self.data, self.working) if self.data.read_bytes()[:1] == b"{" else None

    @cached_property
    def _named(self) -> dict[str, Any]:
        return read_named(self.data) if self.data else {}

    def _data(self, names: Collection[str]) -> str | None:
        if not (self.data and names):
            return "data = {}"
        path = written(self.data, self.working)
        if zipfile.is_zipfile(self.data):
            with np.load(self.data) as stored:
                if not set(names) <= set(stored.files):  # It is zipped JSON.
                    return None
                items = {k: _from_npz(k, self._named[k], stored[k].dtype) for k in names}
            reading = f"raw = np.load({path!r})"
        else:
            raw = self.data.read_bytes()
            try:
                parsed = json.loads(raw)
            except ValueError:
                return None
            encoding = json.detect_encoding(raw)
            text = f"Path({path!r}).read_text({encoding!r})"
            gaps = any(_has_gaps(self._named[name]) for name in names)
            if gaps and '"NA"' in raw.decode(encoding):  # R's word for them.
                text += """.replace('"NA"', 'NaN')"""
            items = {k: _from_json(k, self._named[k], parsed[k]) for k in names}
            reading = f"import json\nfrom pathlib import Path\nraw = json.loads({text})"
        for name in () if self.attribute else names:  # Only Python has truth values.
            if _kind(self._named[name]) == "b":
                items[name] += " * 1"
        data = "data = {" + ", ".join(f"{name!r}: {item}" for name, item in items.items()) + "}"
        return f"import numpy as np\n{reading}\n{data}"

    def _program(self, module: ast.Module, folder: Path) -> str:
        lines, file, here = [], self.file, self.working
        texts = {text for source in self.sources.values() for text in texts_in(source.encode())}
        named = {
            start: sum(os.path.isfile(start / text) for text in texts)  # noqa: PTH113 (never raises)
            for start in (file.parent, folder)
        }
        home = max(named, key=named.__getitem__)
        if (named[home] or not self.data) and written(home, here) != ".":
            why = "The program may read files from there."
            lines += ["import os", f"os.chdir({written(home, here)!r})  # {why}"]
            here = home
        relative = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(module))
        if len(self.sources) > 1:
            lines += ["import sys", f"sys.path.append({written(file.parent, here)!r})"]
        if not relative:
            run = f"runpy.run_path({written(file, here)!r})"
            return "\n".join([*lines, "import runpy", f"program = {run}[{self.attribute!r}]"])
        # `from . import sibling` needs a package, and the folder serves as one.
        imported = f"importlib.import_module({f'{file.parent.name}.{file.stem}'!r})"
        lines += ["import importlib", "import sys"]
        lines += [f"sys.path.append({written(file.parents[1], here)!r})"]
        return "\n".join([*lines, f"program = {imported}.{self.attribute}"])


def _kind(value: Any) -> str:
    """NumPy's letter for a number or an array. Text, tuples and ragged lists are objects."""
    return np.asarray(value).dtype.kind if isinstance(value, np.ndarray | int | float) else "O"


def _is_finite(value: Any) -> bool:
    return _kind(value) in "if" and bool(np.isfinite(value).all())


def _has_gaps(value: Any) -> bool:
    return _kind(value) == "f" and bool(np.isnan(value).any())


def _holds_text(value: Any) -> bool:
    return any(map(_holds_text, value)) if isinstance(value, list) else isinstance(value, str)


def _from_json(name: str, value: Any, parsed: Any) -> str:
    item = f"raw[{name!r}]"
    if not isinstance(value, np.ndarray):  # A number may be written as "Inf", or as null.
        spelt = isinstance(value, float) and not isinstance(parsed, float)
        return f"np.float64({item})" if spelt else item
    if not value.size:
        return f"np.array({item}, int)"
    spelt = value.dtype.kind == "f" and not _is_finite(value)
    return f"np.array({item}, float)" if spelt else f"np.array({item})"


def _from_npz(name: str, value: Any, stored: np.dtype[Any]) -> str:
    item = f"raw[{name!r}]"
    if not isinstance(value, np.ndarray):
        return f"{item}.tolist()"
    return item if value.dtype == stored else f"{item}.astype(np.{value.dtype})"
