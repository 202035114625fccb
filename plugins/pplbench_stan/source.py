"""A program's text with its includes written out, and the way back to the user's own lines."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pplbench.worker import BadProgram

COMMENT_OR_STRING = r'//[^\n]*|/\*(?s:.*?)\*/|"[^"\n]*"'
_INCLUDE = re.compile(
    COMMENT_OR_STRING + r'|(?:^[ \t]*)?#include\s+(?:"([^"\n]+)"|<([^>\n]+)>|(\S+))', re.MULTILINE
)
_PLACE = re.compile(r"'[^'\n]*', line (\d+)(, column \d+ to )?(?:line (\d+))?")
_QUOTED_LINE = re.compile(r"^ *(\d+):(?=  )", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    code: str
    """One text, so that the cache sees every edit and no compiler meets the user's paths."""
    origins: Sequence[tuple[str, int]]
    """The file and line from which each line of `code` came."""

    @classmethod
    def of(cls, written: Path | str) -> "Source":
        pieces = _pieces([written]) if isinstance(written, Path) else [(written, "the program", 1)]
        code, origins = "", [("", 1)]
        for text, file, first in pieces:
            if text.partition("\n")[0].strip() or not origins[-1][0]:
                origins[-1] = (file, first)
            origins += [(file, first + 1 + line) for line in range(text.count("\n"))]
            code += text
        return cls(code, origins)

    def place(self, offset: int) -> str:
        return "{!r}, line {}".format(*self._origin(self.code.count("\n", 0, offset) + 1))

    def relocate(self, message: str) -> str:
        """Stan's message about `code`, with the user's files and lines."""

        def place(found: re.Match[str]) -> str:
            file, line = self._origin(int(found[1]))
            end = f"line {self._origin(int(found[3]))[1]}" if found[3] else ""
            return f"{file!r}, line {line}{found[2] or ''}{end}"

        message = _QUOTED_LINE.sub(lambda found: f"{self._origin(int(found[1]))[1]:6}:", message)
        return _PLACE.sub(place, message).strip().removeprefix("Exception: ")

    def _origin(self, line: int) -> tuple[str, int]:
        return self.origins[min(line, len(self.origins)) - 1]


def _pieces(chain: list[Path]) -> Iterator[tuple[str, str, int]]:
    """Stretches of text with their file and first line. Each file of `chain` includes the next."""
    file = os.path.relpath(chain[-1], chain[0].parent)
    # Only comments and messages can hold more than ASCII, so their encoding cannot matter.
    text = chain[-1].read_text(encoding="utf-8-sig", errors="replace")
    start, line = 0, 1
    for found in _INCLUDE.finditer(text):
        if not (name := found[1] or found[2] or found[3]):
            continue
        yield text[start : found.start()], file, line
        start, line = found.end(), text.count("\n", 0, found.end()) + 1
        yield from _pieces([*chain, _find(name, chain, f"{file!r}, line {line}")])
        if text[start:].partition("\n")[0].strip():
            yield "\n", file, line - 1  # The included file may end in a comment.
    yield text[start:], file, line


def _find(name: str, chain: list[Path], place: str) -> Path:
    # Stan looks beside the main file, even after a leading slash.
    for path in (chain[0].parent / name.lstrip("/"), chain[-1].parent / name):
        if path.resolve() in map(Path.resolve, chain):
            continue
        if path.is_file():
            return path
    if (chain[-1].parent / name).is_file():
        raise ValueError(f"{place}: {name} includes itself. Remove that #include.")
    raise BadProgram(
        f"{place}: there is no file {name!r} to include. Give its path from the folder of "
        f"{chain[0].name}."
    )
