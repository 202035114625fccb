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
    """Of the best entry other than the default."""
    sentences: Sequence[str]
    code: str | None
    spec: str
    """A hash of the final round's."""


@dataclass(frozen=True)
class Race:
    key: str
    """Of its programs, data and minutes."""
    elapsed_s: float = 0.0
    compiling_s: float = 0.0
    steps: Mapping[str, Any] = field(default_factory=dict)
    """What it has decided or done by the clock, so that it resumes on the same course."""
    answer: Answer | None = None
