"""What holds across cases: the verdict, the method-by-model table, and ranks over repeats."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from pplbench.output.text import number
from pplbench.output.verdict import REASONS, overall_verdict, verdict
from pplbench.report.parts import Cell, Record, Table
from pplbench.report.sections.leaderboard import (
    BLANK,
    best_first,
    ranking_columns,
    standing,
    tabulated,
)
from pplbench.report.study import Point, Study
from pplbench.store.summary import Row
from pplbench.verdicts.ranks import ESS, LPD, TIME, fields, grouped, studies

_MOST_NAMED, _MOST_COLUMNS = 4, 6
_RANKS = (
    "Each cell has the rank, the cost relative to the best, and the figure behind both: seconds to "
    "accuracy, or else the worst parameter's ESS per second. Point estimates are ranked apart, by "
    "lpd, and their cost is inference time."
)


def headline(study: Study) -> list[str]:
    if len(study.points) == 1:
        sentences = _verdict(study.points[0])
    else:
        sentences = [_tally(study)]
        if len(study.points) <= _MOST_NAMED:
            sentences += [f"{study.title(p)}: {' '.join(_verdict(p))}" for p in study.points]
    rows = study.rows
    if len(list(study.cases())) > 1 and (lost := sum(row["status"] != "ok" for row in rows)):
        sentences.append(f"{lost:,} of {len(rows):,} fits gave no result.")
    if (planned := sum(len(s.manifest["fits"]) for s in study.sources)) > len(rows):
        sentences.append(f"This is unfinished: it holds {len(rows):,} of {planned:,} fits.")
    if any(source.manifest.get("oversubscribed") for source in study.sources):
        sentences.append("There were more threads than cores, which distorts the timings.")
    return sentences


def _verdict(point: Point) -> list[str]:
    return overall_verdict(point.rows) if point.repeated else verdict(point.rows)


def _standing_in(point: Point) -> Callable[[Row], Row]:
    return (lambda row: row["overall"]) if point.repeated else standing


def _tally(study: Study) -> str:
    wins: Counter[str] = Counter()
    for point in study.points:
        first = [row for row in point.rows if _standing_in(point)(row)["rank"] == 1]
        # A point estimate that is first among its kind has not beaten a posterior.
        posteriors = any(row["kind"] != "point" for row in point.rows)
        wins.update(list({r["label"]: 1 for r in first if not posteriors or r["kind"] != "point"}))
    if not wins:
        return f"No entry earned first place in any of the {len(study.points):,} comparisons."
    (label, count), *others = wins.most_common()
    share = f"in {count:,} of {len(study.points):,} comparisons"
    if len(study.labels) == 1:
        return f"{label} is the only entry, and earned a rank {share}."
    rest = "".join(f"; {label} in {count:,}" for label, count in others[: _MOST_NAMED - 1])
    more = f"; {len(others) - _MOST_NAMED + 1} more in as many or fewer"
    return f"{label} is first, alone or tied, {share}{rest}{more * (len(others) >= _MOST_NAMED)}."


def ranks_table(study: Study) -> Table:
    """Entries by cases. A long sweep runs down the page instead."""
    labels, titles = study.labels, [study.title(point) for point in study.points]
    grid = [[cells.get(label, BLANK) for label in labels] for cells in map(_cells, study.points)]
    note = _RANKS
    if any(
        len(_contests(p)) > len({c[0]["kind"] == "point" for c in _contests(p)})
        for p in study.points
    ):
        note += " Fits on unlike hardware, or with unlike references, are ranked and costed apart."
    if len(titles) > max(_MOST_COLUMNS, len(labels)):
        columns, records = ["case", *labels], map(Record, titles, grid)
    else:
        columns, records = ["entry", *titles], map(Record, labels, zip(*grid, strict=True))
    return Table("ranks", "", note, columns=columns, records=list(records))


def _contests(point: Point) -> list[list[Row]]:
    if not point.repeated:
        return fields(point.rows)
    return studies(row for row in point.rows if row["overall"]["rank"])


def _cells(point: Point) -> dict[str, Cell]:
    cells, of = {}, _standing_in(point)
    for row in point.rows:
        if reason := row["standing"]["reason"]:
            cells[row["label"]] = Cell("", detail=REASONS[reason] + " in a repeat" * point.repeated)
        elif row["label"] not in cells:
            cells[row["label"]] = Cell("", detail="not in every repeat")
    for contest in _contests(point):
        entries = grouped(best_first(contest, of), lambda row: row["label"])
        best = of(entries[0][0])
        for fits in entries:
            own = of(fits[0])
            cost = _cost(own, fits) / _cost(best, entries[0])
            shown = {TIME: "{} s", ESS: "{} ESS/s", LPD: "lpd {}"}[own["by"]]
            shown = shown.format(number(own["value"], 4 if own["by"] == LPD else 3))
            missed = REASONS["not_reached"] + " in a repeat" * point.repeated
            relative = f"{number(cost, 2)}×" if own["by"] == best["by"] else missed
            cells[fits[0]["label"]] = Cell(str(own["rank"]), own["rank"], f"{relative}, {shown}")
    return cells


def _cost(own: Row, fits: Sequence[Row]) -> float:
    if own["by"] == LPD:
        return max(fmean(row["infer_s"] for row in fits), 1e-9)
    return own["value"] if own["by"] == TIME else 1 / own["value"]


def over_repeats(study: Study) -> Iterator[Table]:
    note = "Means over repeats, with 95% intervals for comparing entries."
    for point in study.points:
        entries = {row["label"]: row for row in point.rows if row["overall"]["rank"]}
        rows, of = list(entries.values()), _standing_in(point)
        blank = Table("repeats", "", note, study.title(point) * (len(study.points) > 1))
        yield tabulated(blank, best_first(rows, of), ranking_columns(rows, of))
