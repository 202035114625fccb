"""Users' code runs where it lies, so that it finds what it finds when they run it themselves."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pplbench.records.request import Code, Request
from pplbench.registry.code import texts_in
from pplbench.spec.validation import absolute
from pplbench.worker.protocol import Home
from pplbench.worker.user_files import SYSTEM, fingerprint


def home_of(
    code: Mapping[str, Code], own_roles: Iterable[str], paths: Mapping[str, str], folder: Path
) -> Home | None:
    """`own_roles` are those that the spec names, as against a plugin. `paths` are its settings'."""
    loose = {role: Path(each.loose_file) for role, each in code.items() if each.loose_file}
    if not loose and not paths:
        return None
    sources = {
        _normal(file.parent / name): source
        for role, file in loose.items()
        for name, source in code[role].sources.items()
    }
    texts = {
        (text, file.parent)
        for file, source in sources.items()
        if file.suffix == ".py"
        for text in texts_in(source)
    }
    # A script expects to start in its own folder, unless its paths show otherwise.
    starts = [loose[role].parent for role in own_roles if role in loose]
    working = max(
        [*starts, folder] if starts else [],
        key=lambda start: sum(_is_path(text, start) for text, _ in texts),
        default=None,
    )
    named = {
        _normal(start / text)
        for text, beside in texts
        for start in (beside, working or beside)
        if _is_file(start / text)
    }
    return Home(
        folder=str(folder),
        working=str(working) if working else None,
        code=sorted(map(str, sources)),
        named=sorted({*map(str, named - sources.keys()), *paths.values()}),
    )


def paths_in(settings: Any, folder: Path) -> dict[str, str]:
    """The texts among a method's settings that name a file or folder, with their full paths."""
    return {
        text: str(_normal(absolute(text, folder)))
        for text in _texts(settings)
        if _is_path(text, folder)
    }


def with_texts(settings: Any, change: Callable[[str], str]) -> Any:
    if isinstance(settings, Mapping):
        return {key: with_texts(value, change) for key, value in settings.items()}
    if isinstance(settings, list):
        return [with_texts(item, change) for item in settings]
    return change(settings) if isinstance(settings, str) else settings


def changed_file(fingerprints: Mapping[str, str], folder: Path) -> str | None:
    """One of the files that a worker read, if it is no longer as it was."""
    return next((k for k, v in fingerprints.items() if fingerprint(folder / k) != v), None)


def edited_code(request: Request) -> Path | None:
    """One of the user's code files, if it is no longer what the request's key covers."""
    for code in request.code.values():
        for name, source in code.sources.items() if code.loose_file else ():
            file = Path(str(code.loose_file)).parent / name
            if not file.is_file() or file.read_bytes() != source:
                return file
    return None


def _texts(settings: Any) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping | list):
        for item in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _texts(item)


def _is_path(text: str, folder: Path) -> bool:
    """A bare word that happens to be a folder's name, such as `dense`, stays a word."""
    path = absolute(text, folder)
    folder_named = "/" in text.lstrip("/") and os.path.isdir(path)  # noqa: PTH112
    return _is_file(path) or (folder_named and _is_theirs(path))


def _is_file(path: Path) -> bool:
    return os.path.isfile(path) and _is_theirs(path)  # noqa: PTH113 (this never raises)


def _is_theirs(path: Path) -> bool:
    return not any(path.is_relative_to(folder) for folder in SYSTEM)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
