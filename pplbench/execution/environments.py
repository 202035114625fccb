"""Cached virtual environments for entries that have `requirements`."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pplbench.execution.cache import build_once, cache_folder
from pplbench.plan.entries import local_path
from pplbench.worker.files import digest
from pplbench.worker.versions import fingerprint


def interpreter_with(requirements: Sequence[str]) -> Path:
    """Builds the environment if need be, and brings local folders in it up to date."""
    local = sorted(filter(None, map(local_path, requirements)))
    # pip reinstalls a folder whenever it is asked to, but never an archive of the same version.
    archives = fingerprint(path for path in local if path.is_file())
    folders = fingerprint(path for path in local if path.is_dir())
    name = digest([sys.version, sorted(requirements), archives])[:16]
    prefix = cache_folder("environments", name)
    python = prefix / "bin" / "python"
    with tempfile.NamedTemporaryFile("w") as settings:
        # setuptools would otherwise trust file times, and could reuse a stale build/ folder.
        print("[build]\nforce = 1", file=settings, flush=True)
        pip = ["env", f"DIST_EXTRA_CONFIG={settings.name}", str(python), "-I", "-m", "pip"]
        install = [*pip, "install", "--disable-pip-version-check", "numpy", *requirements]
        create = [sys.executable, "-I", "-m", "venv", str(prefix)]
        build_once(prefix, [create, install], python.exists, stamp=folders, refresh=[install])
    return python
