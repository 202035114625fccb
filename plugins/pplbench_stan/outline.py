"""Reads blocks and top-level declarations off code that Stan's own parser has accepted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pplbench_stan.source import COMMENT_OR_STRING

_TOKEN = re.compile(r"\w+|\S")
_SQUARE = ("cholesky_factor_corr", "cholesky_factor_cov", "corr_matrix", "cov_matrix")
_TYPE = re.compile(r"int|real|complex|tuple|simplex|\w*(vector|matrix|ordered)|cholesky_factor_\w+")
_SUPPORTS = {
    "simplex": "simplex",
    "row_stochastic_matrix": "simplex",
    "column_stochastic_matrix": "unit",
    "positive_ordered": "positive",
}


@dataclass(frozen=True)
class Declaration:
    name: str
    type: str
    """Of an array's elements, without bounds or sizes."""
    sizes: Sequence[str]
    """The expression for each axis."""
    bounds: str
    written: str
    """The whole type."""

    @property
    def support(self) -> str:
        lower, upper = self._bound("lower", "-inf"), self._bound("upper", "inf")
        if lower < 0:
            return _SUPPORTS.get(self.type, "real")
        if self.type == "int":
            return "binary" if upper <= 1 else "count"
        return "unit" if upper <= 1 else "positive"

    def _bound(self, side: str, otherwise: str) -> float:
        number = re.search(rf"\b{side}\s*=\s*(\d+\.?\d*|\.\d+)\s*[,>]", self.bounds)
        return float(number[1] if number else otherwise)


class Outline:
    def __init__(self, code: str) -> None:
        self.code = code
        # Of the same length as the code, so that offsets hold for both.
        self._bare = re.sub(COMMENT_OR_STRING, lambda found: " " * len(found[0]), code)
        self._blocks: dict[str, tuple[int, int]] = {}
        start = 0
        for opening, end in self._groups(0, len(code)):
            self._blocks[" ".join(self._bare[start:opening].split())] = (opening + 1, end - 1)
            start = end

    def blocks(self, *names: str) -> str:
        """A program of these blocks alone."""
        kept = [(name, *span) for name, span in self._blocks.items() if name in names]
        return "".join(f"{name} {{{self.code[start:end]}}}\n" for name, start, end in kept)

    def statements(self, block: str) -> Iterator[tuple[int, int]]:
        """Where each top-level statement starts and ends."""
        start, stop = self._blocks.get(block, (0, 0))
        for begin, end in self._groups(start, stop):
            after = self._bare[end:stop].lstrip()
            # A brace also closes an array's values, which no word follows.
            closed = self._bare[begin] == "{" and re.match(r"\w|\{|$", after)
            if (closed or self._bare[begin] == ";") and not re.match(r"else\b", after):
                yield end - len(self._bare[start:end].lstrip()), end
                start = end

    def declarations(self, *blocks: str) -> Iterator[Declaration]:
        for block in blocks:
            for start, end in self.statements(block):
                yield from self._declared(start, end - 1)

    def _declared(self, start: int, stop: int) -> Iterator[Declaration]:
        at, sizes = start, []

        def word() -> str:
            nonlocal at
            if not (found := _TOKEN.search(self._bare, at, stop)):
                return ""
            at = found.end()
            return found[0]

        def enclosed(opening: str) -> tuple[int, int]:
            nonlocal at
            if not self._bare[at:stop].lstrip().startswith(opening):
                return at, at
            begin = self._bare.index(opening, at)
            at = self._bounds_end(begin) if opening == "<" else next(self._groups(begin, stop))[1]
            return begin + 1, at - 1

        if (kind := word()) == "array":
            sizes, kind = self._items(*enclosed("[")), word()
        if not _TYPE.fullmatch(kind):
            return
        enclosed("(")
        bounds = self._bare[slice(*enclosed("<"))] + ">"
        own = self._items(*enclosed("["))
        sizes += own * 2 if kind in _SQUARE and len(own) == 1 else own
        written = " ".join(self._bare[start:at].split())
        for item in self._items(at, stop):
            # An assignment to a variable that is named like a type has no name here.
            if name := re.match(r"[A-Za-z]\w*", item):
                yield Declaration(name[0], kind, sizes, bounds, written)

    def _items(self, start: int, stop: int) -> list[str]:
        commas = [at for at, _ in self._groups(start, stop, ",") if self._bare[at] == ","]
        spans = zip([start - 1, *commas], [*commas, stop], strict=True)
        return [item for a, b in spans if (item := self._bare[a + 1 : b].strip())]

    def _bounds_end(self, start: int) -> int:
        groups = self._groups(start, len(self._bare), ">")
        return next(end for at, end in groups if self._bare[at] == ">")

    def _groups(self, start: int, stop: int, mark: str = ";") -> Iterator[tuple[int, int]]:
        """The span of each outermost pair of brackets, and of each `mark` outside them."""
        opened = []
        for found in re.compile(rf"[][(){{}}{mark}]").finditer(self._bare, start, stop):
            if found[0] in "[({":
                opened.append(found.start())
                continue
            begin = found.start() if found[0] == mark else opened.pop()
            if not opened:
                yield begin, found.end()
