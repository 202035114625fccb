"""The user's cache: compiled programs, tools and environments."""

import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from pplbench.errors import InputError
from pplbench.worker.api import Unavailable

logger = logging.getLogger(__name__)


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("PPLBENCH_CACHE") or user_cache_path("pplbench")
    return Path(root, *parts).absolute()


class UnwritableCache(InputError, OSError):
    """A run that has begun can resume once this is put right."""


def writable_cache(*parts: str) -> Path:
    return _writable(cache_folder(*parts))


def _writable(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UnwritableCache(
            f"Cannot write in the cache, {folder}: {error.strerror}. Set the environment variable "
            "PPLBENCH_CACHE to a folder that you can write in"
        ) from None
    return folder


def is_built(prefix: Path) -> bool:
    return prefix.is_dir() and not _marker(prefix).exists()


def build_once(
    prefix: Path,
    commands: Sequence[Sequence[str]],
    usable: Callable[[], bool],
    stamp: str = "",
    refresh: Sequence[Sequence[str]] = (),
) -> None:
    """Run the commands that make `prefix`, unless another process has done so meanwhile.

    If it was made under another `stamp`, run `refresh` instead. Environments cannot be moved, so
    they are built in place. A marker disowns one whose builder was killed, and the next builder
    starts afresh.
    """
    _writable(prefix.parent)
    stamped = prefix / "pplbench-stamp"
    held: list[int] = []
    lock = prefix.with_name(f"{prefix.name}.lock")
    with FileLock(lock, preserve_lock_file=True, fallback_to_soft=False, on_acquired=held.append):
        whole = is_built(prefix) and usable()
        if whole and stamp == (stamped.read_text() if stamped.exists() else ""):
            return
        logger.warning("Installing into %s. This can take minutes.", prefix)
        _marker(prefix).touch()
        if not whole:
            shutil.rmtree(prefix, ignore_errors=True)
        try:
            for command in refresh if whole else commands:
                _run(command, held)
            if stamp:
                stamped.write_text(stamp)
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise
        _marker(prefix).unlink()


def _marker(prefix: Path) -> Path:
    return prefix.with_name(f"{prefix.name}.unfinished")


def _run(command: Sequence[str], locks: Sequence[int]) -> None:
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=foreign_environment(),
        pass_fds=locks,  # An installer that outlives us must still keep the next builder out.
    )
    if result.returncode:
        ending = "\n".join((result.stdout + result.stderr).strip().splitlines()[-8:])
        raise Unavailable(f"The installation failed, and was removed. It ended with:\n{ending}")


def foreign_environment() -> dict[str, str]:
    """Our variables, less those that would show our packages to another interpreter."""
    return {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
