"""A comparison of two runs as Markdown, for a pull request."""

from collections.abc import Iterator, Sequence
from statistics import median

from pplbench.output.text import case_title, number, printable
from pplbench.verdicts.comparison import Change, Ratio, unlike
from pplbench.verdicts.monte_carlo import FALSE_ALARMS


def markdown(changes: Sequence[Change], max_slowdown: float) -> str:
    failed = sum(bool(change.faults) for change in changes)
    headline = "no regression"
    if failed:
        headline = f"{failed} of {len(changes)} entries regressed"
    lines = [f"### pplbench: {headline}", ""]
    for warning in warnings(changes):
        lines += [f"> **Warning:** {warning}", ""]
    lines += [
        "| entry | seconds | time ratio | time per ESS | error | verdict |",
        "| --- | --: | --: | --: | --: | --- |",
        *(f"| {' | '.join(_cells(change))} |" for change in changes),
        "",
        f"Ratios are new over base, so above 1 is slower. An entry fails if its ratio is over "
        f"{max_slowdown:g} and its interval lies above 1, or if it lost accuracy: by the "
        f"reference, or else by its flags and lpd alone. The intervals keep false alarms to "
        f"{FALSE_ALARMS:.1%} over all entries.",
    ]
    return "\n".join(lines)


def warnings(changes: Sequence[Change]) -> Iterator[str]:
    for key, (base, new) in unlike(changes).items():
        values = f" ({_code(base[key])}, then {_code(new[key])})" * (
            key not in ("data", "reference")
        )
        yield f"the runs differ in {key}{values}, which may explain a change."


def _cells(change: Change) -> list[str]:
    def trend(key: str, digits: int) -> str:
        sides = [[row[key] for row in side] for side in zip(*change.pairs, strict=True)]
        if not sides or any(None in side for side in sides):
            return "-"
        return " → ".join(number(median(side), digits) for side in sides)

    name = ", ".join(filter(None, [change.row["label"], case_title(change.row["case"], None)]))
    verdict = f"**{', '.join(change.faults)}**" if change.faults else change.remark or "ok"
    ratios = map(_ratio, [change.time, change.time_per_ess])
    return [_code(name), trend("infer_s", 3), *ratios, trend("error", 2), verdict.replace("_", " ")]


def _ratio(ratio: Ratio | None) -> str:
    if ratio is None:
        return "-"
    value, low, high = (number(figure) for figure in ratio)
    return f"{value} ({low} to {high})"


def _code(value: object) -> str:
    """Nothing in a code span is markup or a mention. Two characters could end it or its cell."""
    return "`" + printable(str(value)).replace("`", "'").replace("|", "¦") + "`"
