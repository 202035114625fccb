"""Tells a program's PPL from its file, without running it."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import PPL
from pplbench.spec.validation import absolute


@dataclass(frozen=True)
class Source:
    """One of a user's programs."""

    ppl: PPL
    program: str
    """As a spec names it."""


def identify(written: str, ppls: Sequence[PPL], folder: Path) -> Source:
    """`written` is a file or `file.py:name`. Raises `InputError`."""
    path, _, name = written.rpartition(":")
    if not path.lower().endswith(".py"):
        path, name = written, ""
    suffixes = {suffix for ppl in ppls if ppl.language for suffix in ppl.language.suffixes}
    if not (file := absolute(path, folder)).is_file():
        near = [each.name for each in file.parent.glob("*") if each.suffix in suffixes]
        hint = suggest(file.name, near) if near else "Check the path."
        raise InputError(f"{path}: file not found. {hint}")
    able = [ppl for ppl in ppls if ppl.language and file.suffix.lower() in ppl.language.suffixes]
    if not able:
        raise InputError(
            f"{path}: no PPL takes such a file. A program ends in {', '.join(sorted(suffixes))}, "
            "and its data go after --data."
        )
    if file.suffix.lower() != ".py":
        return Source(able[0], path)
    script = _Script(_parsed(file, path), able)
    name = name or script.only_model(path)
    return Source(script.ppl_of(name, path), f"{path}:{name}")


def _parsed(file: Path, path: str) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Make it readable.") from None
    except (SyntaxError, ValueError) as error:
        cause = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else error
        raise InputError(f"{path}, {cause}. Correct it.") from None


class _Script:
    def __init__(self, tree: ast.Module, ppls: Sequence[PPL]) -> None:
        self._ppls, self._imports = ppls, dict(_imports(tree))
        self._uses: dict[str, set[str]] = {}
        """The full names that each top-level definition mentions."""
        for name, node in _definitions(tree):
            self._uses.setdefault(name, set()).update(_mentions(node, self._imports))

    def only_model(self, path: str) -> str:
        marked = [name for name, used in self._uses.items() if self._marked(used)]
        parts = {used for name in marked for used in self._uses[name] - {name}}
        models = [n for n in marked if n not in parts and "guide" not in n.lower()]
        if len(models) == 1:
            return models[0]
        if not models:
            raise InputError(f"{path}: no model was found in it. Name it, as in {path}:model.")
        choices = " ".join(f"{path}:{name}" for name in models)
        raise InputError(f"{path} holds several models. Name one, or race them all: {choices}")

    def ppl_of(self, name: str, path: str) -> PPL:
        """By what it uses, however indirectly, and else by what the file imports."""
        used, waiting = set[str](), [name]
        while waiting:
            waiting += (new := self._uses.get(waiting.pop(), set()) - used)
            used |= new
        packages = {full.partition(".")[0] for full in self._imports.values()}
        imported = [
            ppl for ppl in self._ppls if packages & {m.partition(".")[0] for m in _marks(ppl)}
        ]
        if len(found := self._marked(used) or imported) != 1:
            names = ", ".join(ppl.name for ppl in found or self._ppls)
            raise InputError(
                f"{path}:{name}: it is not clear which of {names} this is written in. Name the "
                "file that defines the model."
            )
        return found[0]

    def _marked(self, used: set[str]) -> list[PPL]:
        return [ppl for ppl in self._ppls if used & set(_marks(ppl))]


def _marks(ppl: PPL) -> Sequence[str]:
    return ppl.language.marks if ppl.language else ()


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                yield alias.asname or alias.name, f"{node.module}.{alias.name}"
            else:
                yield alias.asname or alias.name, alias.name


def _definitions(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.Assign):
            yield from ((to.id, node.value) for to in node.targets if isinstance(to, ast.Name))
        elif isinstance(node, ast.With):
            for item in node.items:
                if isinstance(item.optional_vars, ast.Name):
                    yield item.optional_vars.id, item.context_expr


def _mentions(node: ast.AST, imports: Mapping[str, str]) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, ast.Name | ast.Attribute) and isinstance(part.ctx, ast.Load):
            first, dot, rest = ast.unparse(part).partition(".")
            yield imports.get(first, first) + dot + rest
