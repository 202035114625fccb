"""The verdict across a spec's models. Labels in it are not escaped."""

from collections.abc import Sequence

from pplbench.records.leaderboard import Line, Relative
from pplbench.report.text import joined, number

_MOST_TOLD = 3


def over_targets(lines: Sequence[Line]) -> list[str]:
    """The best few, and the baseline."""
    base = next(line for line in lines if line.label == line.baseline)
    others = [line for line in lines if line is not base][:_MOST_TOLD]
    sentences = [f"The baseline, {base.label}, solves {_count(base)}."]
    for line in others:
        costs = _times(line.relative_gradients, "gradients"), _times(line.relative_seconds, "time")
        cost = joined(" and ", *costs)
        shared = max(line.relative_gradients.targets, line.relative_seconds.targets)
        where = cost and f"; on the {shared:,} that both solve, it takes {cost}"
        sentences.append(f"{line.label} solves {_count(line)}{where}.")
    return sentences


def _count(line: Line) -> str:
    return f"{line.solved:,} of {line.attempted:,} target{'s' * (line.attempted > 1)}"


def _times(ratio: Relative, what: str) -> str:
    if ratio.value is None:
        return ""
    interval = f"{number(ratio.low, 2)} to {number(ratio.high, 2)}"
    return f"{number(ratio.value, 2)} times the {what} ({interval})"
