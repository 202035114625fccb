"""A folder of .npz trees, any of which may have been cut short."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.worker.files import load_outline, load_tree, save_tree

_DAMAGE = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Archives:
    path: Path

    def has(self, name: str) -> bool:
        """Whether this archive is there, and whole."""
        try:
            with zipfile.ZipFile(self.path / f"{name}.npz") as archive:
                return archive.testzip() is None
        except _DAMAGE:
            return False

    def read(self, name: str) -> Any:
        file = self.path / f"{name}.npz"
        try:
            return load_tree(file)
        except _DAMAGE:
            raise InputError(
                f"{file} is missing or damaged. Run the spec again with the same --out."
            ) from None

    def outline(self, name: str) -> Any:
        """Its tree without the arrays. None if it is missing or damaged."""
        try:
            return load_outline(self.path / f"{name}.npz")
        except _DAMAGE:
            return None

    def write(self, name: str, tree: Any) -> None:
        save_tree(self.path / f"{name}.npz", tree)

    def drop_partial_files(self) -> None:
        """Those that a killed process was writing."""
        for leftover in self.path.glob(".partial-*"):
            leftover.unlink()
