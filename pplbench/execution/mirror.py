"""Takes the user's files to a cluster, where a task's folder stands in for their whole disk."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from pplbench.records.request import Request

_MOST_BYTES, _MOST_FILES = 32 * 2**20, 5000
_NOT_THEIRS = (".pplbench", "pyvenv.cfg", "conda-meta")  # A run folder, or an environment.


@dataclass(frozen=True, repr=False)
class Mirror:
    files: Mapping[str, bytes]
    """By absolute path."""
    left: Sequence[str]
    """Files that did not fit. They are found only where the cluster shares the user's disk."""

    @classmethod
    def of(cls, request: Request) -> "Mirror":
        """All that the request's code and settings name, and as much as fits of what is near."""
        if not (home := request.home):
            return cls({}, [])
        files = {
            os.path.normpath(Path(code.loose_file).parent / name): source
            for code in request.code.values()
            if code.loose_file
            for name, source in code.sources.items()
        }
        named = [Path(path) for path in home.named]
        for path in named:
            for file in _walk([path]) if path.is_dir() else [path] * path.is_file():
                files[str(file)] = file.read_bytes()
        folders = dict.fromkeys([*(Path(path).parent for path in home.code), Path(home.folder)])
        others = {file: file.stat().st_size for file in islice(_walk(list(folders)), _MOST_FILES)}
        room, left = _MOST_BYTES, []
        for file in sorted(others, key=others.__getitem__):
            if str(file) not in files:
                if (room := room - others[file]) >= 0:
                    files[str(file)] = file.read_bytes()
                else:
                    left.append(str(file))
        return cls(files, left)

    def unpack(self, request: Request, root: Path) -> Request:
        """Write the files under `root`. Returns the request with its paths leading there."""
        if not (home := request.home):
            return request

        def moved(path: str) -> str:
            return str(root / path.lstrip("/"))

        write_files(root, {path.lstrip("/"): content for path, content in self.files.items()})
        for folder in (home.folder, *(str(Path(path).parent) for path in self.left)):
            Path(moved(folder)).mkdir(parents=True, exist_ok=True)
        for path in self.left:
            Path(moved(path)).symlink_to(path)
        code = {
            role: replace(
                each,
                name=moved(each.name) if each.name == each.loose_file else each.name,
                loose_file=each.loose_file and moved(each.loose_file),
            )
            for role, each in request.code.items()
        }
        # A full path may be a place for output, which a copy would swallow.
        shared = {
            path for text, path in request.paths.items() if text == path and self._is_here(path)
        }
        home = replace(
            home,
            folder=moved(home.folder),
            working=home.working and moved(home.working),
            code=[moved(path) for path in home.code],
            named=[path if path in shared else moved(path) for path in home.named],
            root=str(root),
        )
        paths = {k: path if path in shared else moved(path) for k, path in request.paths.items()}
        return replace(request, code=code, home=home, paths=paths)

    def _is_here(self, path: str) -> bool:
        """Whether this host has that file or folder as the user has it."""
        within = (Path(file) for file in self.files if Path(file).is_relative_to(path))
        return Path(path).exists() and all(
            file.is_file() and file.read_bytes() == self.files[str(file)] for file in within
        )


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _walk(folders: Sequence[Path]) -> Iterator[Path]:
    """Their readable files, the nearest first."""
    pending, seen = deque(folders), set(folders)
    while pending:
        for path in sorted(pending.popleft().glob("[!.]*")):
            if not os.access(path, os.R_OK) or path.name == "__pycache__":
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and (real := path.resolve()) not in seen:
                seen.add(real)
                if not any((path / marker).exists() for marker in _NOT_THEIRS):
                    pending.append(path)
