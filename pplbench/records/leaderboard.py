"""How each entry fared over several models, as `summary.json` keeps it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Relative:
    """A cost as a multiple of the baseline's, with a 95% interval. None if nothing compares."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    targets: int = 0
    """Those that both solved, over which it is a geometric mean."""


@dataclass(frozen=True)
class Line:
    label: str
    solved: int
    attempted: int
    relative_gradients: Relative
    relative_gradients_after_warmup: Relative
    relative_seconds: Relative
    baseline: str
    interpolated: bool
    """Whether some of its costs to accuracy take all iterations to cost the same."""
    self_reported: bool
