"""What a race keeps in `race.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Margin:
    """How many times as fast as the default, with a 95% interval."""

    value: float | None
    """None if the default never got there, so that only `low` is known."""
    low: float
    high: float | None


@dataclass(frozen=True)
class Answer:
    winner: str | None
    """The entry to use. If the default ties with the best, it is the default."""
    tied: Sequence[str]
    """The others that are not clearly slower than the best."""
    default: str
    margin: Margin | None
    """Of the winner, or of the best other entry if the default wins."""
    sentences: Sequence[str]
    code: str | None
    results: str
    """A hash of the final's, for which alone it holds."""


@dataclass(frozen=True)
class Race:
    key: str
    """Of its programs, data and minutes."""
    number: int = 0
    """Of earlier races in its folder, whose seeds it must not share."""
    specs: Sequence[str] = ()
    """Hashes of those that races ran there, which tell them from a user's."""
    elapsed_s: float = 0.0
    compiling_s: float = 0.0
    steps: Mapping[str, Any] = field(default_factory=dict)
    """What it has decided or done by the clock, so that it resumes on the same course."""
    answer: Answer | None = None
