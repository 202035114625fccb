"""Words and numbers for people. Users' text stays text."""

import io
import json
import math
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console


def terminal() -> "Console":
    """Standard output, where nothing is read as markup."""
    from rich.console import Console  # Late, so that --help stays quick.

    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may lie outside its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    return Console(markup=False, emoji=False, highlight=False)


def printable(text: str, *, lines: bool = False) -> str:
    """Spell out control characters, which could otherwise steer a terminal."""
    kept = "\n" if lines else ""
    return "".join(c if c.isprintable() or c in kept else ascii(c)[1:-1] for c in text)


def shell_word(text: str) -> str:
    """Printable text that a shell reads as exactly this one argument."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, without an exponent unless the size demands one."""
    if value is None or not math.isfinite(value):
        return "-"
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{digits - 1}e}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{places}f}"


def joined(separator: str, *texts: str | None) -> str:
    """Of those that are not empty."""
    return separator.join(filter(None, texts))


def first_line(text: str | None, most: int = 300) -> str:
    return (text or "").partition("\n")[0][:most]


def listed(names: Sequence[str], most: int = 6) -> str:
    """Such as `a, b and 3 others`."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return joined(" and ", ", ".join(names[:-1]), names[-1])


def case_title(point: Mapping[str, Any], repeat: int | None = None) -> str:
    """Such as `n = 200, repeat 1`. Pass None for a run that has one repeat."""
    from pplbench.records.result import name_in, swept_in  # Late, so that --help stays quick.

    parts = [f"{name} = {value}" for name, value in swept_values(swept_in(point)).items()]
    return joined(", ", name_in(point), *parts, f"repeat {repeat}" * (repeat is not None))


def swept_values(point: Mapping[str, Any]) -> dict[str, str]:
    """As text, under the shortest names that tell them apart. An object stands for its keys."""
    flat: dict[str, Any] = {}
    for path, value in point.items():
        unpacked = isinstance(value, Mapping) and value
        flat |= {f"{path}.{key}": v for key, v in value.items()} if unpacked else {path: value}
    names = [path.rpartition(".")[2] for path in flat]
    names = names if len(set(names)) == len(names) else list(flat)
    texts = [v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in flat.values()]
    return dict(zip(names, texts, strict=True))
