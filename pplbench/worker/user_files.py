"""Notes which of the user's files a worker reads, since its results hold only while they do."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from pplbench.worker.protocol import Home

SYSTEM = ("/dev", "/proc", "/sys", "/etc")
_LISTERS = ("os", "glob", "pathlib")


def fingerprint(path: Path) -> str:
    """Of a file's contents, or of a folder's names. Empty if it cannot be read."""
    hashed = hashlib.sha256()
    try:
        if path.is_dir():
            names = (each.name for each in path.iterdir() if not each.name.startswith((".", "__")))
            hashed.update(repr(sorted(names)).encode())
        else:
            with path.open("rb") as file:
                while block := file.read(2**20):
                    hashed.update(block)
    except OSError:
        return ""
    return hashed.hexdigest()


class UserFiles:
    def __init__(self, home: Home, folders: Sequence[str], ours: Iterable[str]) -> None:
        """`folders` hold the user's code. Nothing under `ours` is the user's."""
        self._home = home
        self._folders = [Path(folder) for folder in (home.folder, *folders)]
        packages = [path for path in sys.path if path.endswith("-packages")]
        library = [str(Path(os.__file__).parent), *packages, *ours, *SYSTEM]
        self._library = [Path(path) for path in library]
        self._read = {Path(path): fingerprint(Path(path)) for path in home.named}
        self._ignored = {Path(path) for path in home.code}
        self._busy = False

    def watch(self) -> None:
        sys.dont_write_bytecode = True  # Their folder is left as it was.
        sys.addaudithook(self._hear)

    def fingerprints(self) -> dict[str, str]:
        """Of the files as they were when first read. Paths start from the spec's folder."""
        for module in list(sys.modules.values()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and Path(file).is_absolute() and self._theirs(Path(file)):
                self._note(Path(file))
        return {
            self._portable(path): found
            for path, found in self._read.items()
            if path not in self._ignored
        }

    def frames_in(self, error: BaseException) -> list[traceback.FrameSummary]:
        frames = traceback.extract_tb(error.__traceback__)
        return [frame for frame in frames if self._their_code(frame.filename)]

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or self._busy:
            return
        if isinstance(arguments[0], int):
            return
        path = Path(os.path.normpath(Path(os.fsdecode(arguments[0] or ".")).absolute()))
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._ignored |= {path, path.parent}  # What it writes is no input, nor is where.
        elif path not in self._read and self._theirs(path):
            if event != "open":
                caller = next(f for f in _callers() if _package(f) not in (*_LISTERS, "pplbench"))
                wanted = self._their_code(caller.f_code.co_filename)
            else:
                wanted = not path.is_dir() and (self._in_folders(path) or self._asked_by_them())
            if wanted:
                self._note(path)

    def _note(self, path: Path) -> None:
        if path not in self._read and path not in self._ignored:
            self._busy = True
            self._read[path] = fingerprint(path)
            self._busy = False

    def _asked_by_them(self) -> bool:
        """Whether the user's code is at work, and not merely importing a library."""
        for frame in _callers():
            if _package(frame) == "importlib":
                return False
            if self._their_code(frame.f_code.co_filename):
                return True
        return False

    def _their_code(self, filename: str) -> bool:
        return Path(filename).is_absolute() and self._theirs(Path(filename))

    def _theirs(self, path: Path) -> bool:
        if any(path.is_relative_to(folder) for folder in self._library):
            return False
        # Libraries keep their caches and settings in hidden folders.
        above = {part for folder in self._folders for part in folder.parts}
        parts = set(path.parent.parts) - above
        return not any(part.startswith(".") or part == "__pycache__" for part in parts)

    def _in_folders(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._folders)

    def _portable(self, path: Path) -> str:
        inside = path.is_relative_to(self._home.root)
        return os.path.relpath(path, self._home.folder) if inside else str(path)


def _callers() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(sys._getframe()))


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
