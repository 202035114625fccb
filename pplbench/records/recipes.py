"""What a plugin is told, to write a script that runs one fit without pplbench."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class RecipeRequest:
    """The script must leave `draws`: by the program's names, arrays over (chain, draw, ...)."""

    method: str
    backend: str | None
    infer_args: Mapping[str, Any]
    """With their defaults."""
    compile_args: Mapping[str, Any]
    num_warmup: int
    num_draws: int
    chains: int
    shapes: Mapping[str, tuple[int, ...]]
    """Of the variables that `draws` must hold, by the program's names."""
    tools: Mapping[str, Path]
    """Where those of the method's tools lie that were found."""
    file: Path
    """The program's. The script knows it as `path`."""
    path: str
    attribute: str
    """The name after `file.py:`, or nothing."""
    sources: Mapping[str, str]
    """The text of the program's file, first, and of those that it includes or imports."""
    loading: str
    """Lines that define `data`, a dict of the numbers and arrays that the program takes. For a
    Python program they are its keyword arguments, and the lines also define `program`."""
    json_path: str | None
    """The data file, if it is JSON of plain numbers that any library can read for itself."""
    sampling: Mapping[str, str] = field(default_factory=dict)
    """From the `Sampler` of the method's name, if any: its lines, by the name that they need."""

    def keywords(self, **renamed: str | None) -> str:
        """`infer_args` as the end of a call, as in `, thin=2`. None leaves one out."""
        given = {renamed.get(name, name): value for name, value in self.infer_args.items()}
        return "".join(f", {name}={value!r}" for name, value in given.items() if name)
