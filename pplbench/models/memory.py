"""Refuses data that cannot fit in memory, before any of it is allocated."""

from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import psutil

from pplbench.errors import InputError

# A container's limit, under cgroups 2 and 1. psutil reports the host's memory there.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_room(size: int, what: str, remedy: str) -> None:
    """Raise `InputError` if `size` bytes exceed half the machine's memory.

    The other half is for the worker's copy. The message reads "`what` needs ... GB. `remedy`".
    """
    if size > (room := _memory() // 2):
        raise InputError(
            f"{what} needs about {_gigabytes(size)}, and the limit is half this machine's "
            f"memory, {_gigabytes(room)}. {remedy}"
        )


def free_mb() -> float:
    """What more this process and its descendants could take."""
    ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
    held = 0
    for process in ours:
        with suppress(psutil.Error):
            held += process.memory_info().rss
    return min(psutil.virtual_memory().available, _memory() - held) / 2**20


def _memory() -> int:
    sizes = [psutil.virtual_memory().total]
    for file in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # No such file, or it says "max".
            sizes.append(int(Path(file).read_text()))
    return min(sizes)


def _gigabytes(size: int) -> str:
    amount = Decimal(size) / 10**9  # A float would overflow on an absurd size.
    return f"{amount:,.1f} GB" if amount < 10**9 else f"{amount:.1e} GB"
