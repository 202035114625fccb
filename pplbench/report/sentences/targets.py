"""The verdict across a spec's models. Labels in it are not escaped."""

from collections.abc import Iterator

from pplbench.records.leaderboard import Line, Relative
from pplbench.records.result import name_in
from pplbench.report.study import Source, Study
from pplbench.report.text import joined, listed, number
from pplbench.spec.sweep import name_of

_MOST_TOLD = 3


def suite_title(study: Study) -> str:
    """What to cite. Empty unless every run was of a suite."""
    if not all(source.manifest.get("suite") for source in study.sources):
        return ""
    return "; ".join(dict.fromkeys(_suite_of(source, study) for source in study.sources))


def _suite_of(source: Source, study: Study) -> str:
    suite = source.manifest["suite"]
    budgets = {name_of(item): item.get("budget") for item in suite["models"]}
    fits = (fit for fit in study.fits if fit.run == source.run and fit.budget.seconds)
    longer = any(fit.budget.seconds != budgets.get(name_in(fit.case)) for fit in fits)
    changed = sorted({*suite["changed"], *["budget"] * longer})
    return joined(
        ", ",
        f"the suite {suite['name']}, version {suite['version']}",
        f"{len(budgets)} of its {len(budgets) + len(suite['left_out'])} targets"
        * bool(suite["left_out"]),
        f"with its own {listed(changed)}" if changed else "",
    )


def over_targets(study: Study) -> Iterator[str]:
    """The baseline, and the best few."""
    base = next(line for line in study.leaderboard if line.label == line.baseline)
    if suite := suite_title(study):
        yield f"This is {suite}."
    yield f"The baseline, {base.label}, solves {_count(base)}."
    for line in [line for line in study.leaderboard if line is not base][:_MOST_TOLD]:
        ratios = {"gradients": line.relative_gradients, "time": line.relative_seconds}
        shared = max(ratio.targets for ratio in ratios.values())
        cost = joined(" and ", *(_times(ratio, what, shared) for what, ratio in ratios.items()))
        about = "roughly " * (line.interpolated or base.interpolated)
        where = cost and f"; on the {shared:,} that both solve, it takes {about}{cost}"
        yield f"{line.label} solves {_count(line)}{where}."


def _count(line: Line) -> str:
    return f"{line.solved:,} of {line.attempted:,} target{'s' * (line.attempted > 1)}"


def _times(ratio: Relative, what: str, shared: int) -> str:
    if ratio.value is None:
        return ""
    interval = f"{number(ratio.low, 2)} to {number(ratio.high, 2)}"
    fewer = f", on {ratio.targets:,} of them" * (ratio.targets < shared)
    return f"{number(ratio.value, 2)} times the {what} ({interval}{fewer})"
