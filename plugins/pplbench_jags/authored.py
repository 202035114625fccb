"""A user's own BUGS file, as a program."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Authored:
    source: str


def read(written: Path) -> Authored:
    # JAGS reads ASCII, so another encoding can show only in comments.
    return Authored(written.read_text(encoding="utf-8-sig", errors="replace"))
