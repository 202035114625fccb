"""Reports the versions in an environment. Also a script, for interpreters other than ours.

A release is known by its version. Any other code can change while its version stays the same, so
a label follows the version: `+git.COMMIT`, or `+src.HASH` of its files.
"""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

ALL_REQUESTED = "--requested"
"""In place of a name: every distribution that pip was asked to install."""

_INSTALLED = ("site-packages", "dist-packages")
_NOT_CODE = {"benchmarks", "docs", "examples", "test", "tests"}
_GENERATED = ("__pycache__", ".egg-info", ".pyc", "~")
# These mark a virtual environment, a tool's cache and one of our run folders.
_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", ".pplbench")


def versions(packages: Iterable[str]) -> dict[str, str | None]:
    """Python's version and each distribution's, with None for one that is not installed."""
    names = list(packages)
    if ALL_REQUESTED in names:
        names.remove(ALL_REQUESTED)
        asked = {d.name for d in distributions() if d.read_text("REQUESTED") is not None}
        known = {_plain(name).lower() for name in [*names, "pip", "setuptools"]}
        names += sorted(name for name in asked if _plain(name).lower() not in known)
    return {"python": platform.python_version()} | {name: _version(name) for name in names}


def modules(package: str) -> list[str]:
    """The top-level names under which a distribution is imported."""
    return _modules(package, _distribution(package))


def fingerprint(paths: Iterable[Path]) -> str:
    """A hash of these files and folders that does not depend on where they lie."""
    hashed = hashlib.sha256()
    for path in paths:
        for file in _files(path):
            hashed.update(bytes(file.relative_to(path)) + b"\0")
            hashed.update(hashlib.sha256(file.read_bytes()).digest())
    return hashed.hexdigest()[:10]


def _distribution(package: str) -> Distribution | None:
    return next(iter(distributions(name=package)), None)


def _modules(package: str, installed: Distribution | None) -> list[str]:
    listed = installed and installed.read_text("top_level.txt")
    return sorted(set((listed or _plain(package)).split()) - _NOT_CODE)


def _version(package: str) -> str | None:
    installed = _distribution(package)
    places = [place for name in _modules(package, installed) if (place := _place(name))]
    if installed is None:
        return f"0+src.{fingerprint(places)}" if places else None
    source = _source(installed)
    in_place = all(place.parent.name in _INSTALLED for place in places)
    if in_place and not source:
        return installed.version
    if in_place and "vcs_info" in source:
        label = f"git.{source['vcs_info']['commit_id'][:10]}"
    else:
        label = f"src.{fingerprint(places or _fallback(installed, source))}"
    return installed.version + ("." if "+" in installed.version else "+") + label


def _plain(package: str) -> str:
    return package if package.isidentifier() else package.lower().replace("-", "_")


def _place(module: str) -> Path | None:
    """The folder or file that importing the module would run."""
    try:
        spec = find_spec(module) if module.isidentifier() else None
    except (ImportError, ValueError):
        return None
    if not (spec and spec.origin and spec.has_location):
        return None
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)


def _source(installed: Distribution) -> dict[str, Any]:
    """Where it came from, if not from an index. Conda's packages name their build folder there."""
    if (installed.read_text("INSTALLER") or "").strip() == "conda":
        return {}
    return json.loads(installed.read_text("direct_url.json") or "{}")


def _fallback(installed: Distribution, source: dict[str, Any]) -> list[Path]:
    """All its files, for a distribution that does not name its modules."""
    if source.get("dir_info", {}).get("editable"):
        return [Path(unquote(urlsplit(source["url"]).path))]
    return [Path(file.locate()) for file in installed.files or () if file.hash]


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return [
        file
        for child in (sorted(path.iterdir()) if path.is_dir() else ())
        if not (child.name.startswith(".") or child.name.endswith(_GENERATED))
        and not (child.is_symlink() and child.resolve() in child.parents)
        and not (child.name == "build" and _is_project(path))
        and not any((child / marker).exists() for marker in _MARKERS)
        for file in _files(child)
    ]


def _is_project(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("pyproject.toml", "setup.py"))


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != here]
    print(json.dumps(versions(sys.argv[1:])))
