"""The page's tables of results: of one case, over repeats, and across cases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from pplbench.records.result import ESS, LPD, TIME, Result, Standing, by_label, grouped
from pplbench.report.parts import BLANK, Cell, Record, Table
from pplbench.report.sentences.remarks import INTERPOLATED, NOTES, on_the_page
from pplbench.report.sentences.verdict import REASONS, ranked_apart
from pplbench.report.study import Point, SavedFit, Study, best_first, ranked_overall
from pplbench.report.tables.columns import LEADERBOARD, Column, filled, ranking, ranking_figure
from pplbench.report.text import joined, number
from pplbench.stats.ranks import rival_groups, studies

_MOST_COLUMNS = 6
_UNITS = {TIME: "{} s", ESS: "{} ESS/s", LPD: "lpd {}"}
_RANKS = (
    "Each cell has the rank, the cost relative to the best, and the figure behind both: seconds to "
    "accuracy, or else the worst parameter's ESS per second. Point estimates are ranked apart, by "
    "lpd, and their cost is inference time."
)


def tabulated(name: str, results: Sequence[Result], columns: Iterable[Column]) -> Table:
    """A record per result. A column of zeros becomes a few words, unless no other would be left."""
    shown = filled(columns, results)
    zeros = [c for c, cells in shown.items() if all(x.value == 0 or x == BLANK for x in cells)]
    zeros *= len(zeros) < len(shown)
    shown = {column: cells for column, cells in shown.items() if column not in zeros}
    records = [
        Record(result.label, cells) for result, *cells in zip(results, *shown.values(), strict=True)
    ]
    left_out = f"Left out, as 0 for every fit: {', '.join(c.heading for c in zeros)}." * bool(zeros)
    note = joined(" ", *(column.explanation for column in shown), left_out)
    return Table(name, "", note, columns=["entry", *(c.heading for c in shown)], records=records)


def leaderboard(results: Sequence[Result]) -> Table:
    table = tabulated("leaderboard", results, [*ranking(results), *LEADERBOARD])
    notes = (note.page for note in NOTES if any(map(note.applies, results)))
    records = [
        replace(record, remarks=list(on_the_page(result)))
        for record, result in zip(table.records, results, strict=True)
    ]
    return replace(table, note=joined(" ", table.note, *notes), records=records)


def over_repeats(study: Study) -> Iterator[Table]:
    for point in study.points:
        entries = best_first(ranked_overall(point.fits))
        note = "Means over repeats, with 95% intervals for comparing entries."
        note += f" {INTERPOLATED.page}" * any(map(INTERPOLATED.applies, entries))
        tab = study.title(point) * (len(study.points) > 1)
        yield replace(tabulated("repeats", entries, ranking(entries)), note=note, tab=tab)


def ranks_table(study: Study) -> Table:
    """Entries by cases. A long sweep runs down the page instead."""
    labels, titles = study.labels, [study.title(point) for point in study.points]
    grid = [[cells.get(label, BLANK) for label in labels] for cells in map(_cells, study.points)]
    note = _RANKS
    if any(ranked_apart(_contests(point)) for point in study.points):
        note += " Fits on unlike hardware, or with unlike references, are ranked and costed apart."
    if len(titles) > max(_MOST_COLUMNS, len(labels)):
        columns, records = ["case", *labels], map(Record, titles, grid)
    else:
        columns, records = ["entry", *titles], map(Record, labels, zip(*grid, strict=True))
    return Table("ranks", "", note, columns=columns, records=list(records))


def _contests(point: Point) -> list[list[SavedFit]]:
    return studies(point.ranked) if point.repeated else rival_groups(point.ranked)


def _cells(point: Point) -> dict[str, Cell]:
    when = " in a repeat" * point.repeated
    cells = {fit.label: Cell("", detail="not in every repeat") for fit in point.fits}
    for repeats in grouped(point.fits, lambda fit: fit.label):
        if any(fit.why_unranked for fit in repeats):
            cells[repeats[0].label] = Cell("", detail=_why_unranked(repeats))
    for contest in _contests(point):
        fits = by_label(contest)
        standings = {fit.label: fit.standing for fit in best_first(contest) if fit.standing}
        leader, best = next(iter(standings.items()))
        for label, own in standings.items():
            cost = _cost(own, fits[label]) / _cost(best, fits[leader])
            relative = f"{number(cost, 2)}×" if own.by == best.by else REASONS["not_reached"] + when
            figure = _UNITS[own.by].format(ranking_figure(own))
            cells[label] = Cell(str(own.rank), own.rank, f"{relative}, {figure}")
    return cells


def _why_unranked(repeats: Sequence[Result]) -> str:
    """Of the repeat that is furthest off, with the figures that say how much it matters."""
    worst = max((fit for fit in repeats if fit.why_unranked), key=lambda fit: fit.error or 0)
    reason = REASONS[worst.why_unranked or ""]
    error = f"error {number(worst.error, 2)}" * (worst.error is not None)
    if len(repeats) > 1:
        count = sum(fit.why_unranked == worst.why_unranked for fit in repeats)
        reason += f" in {count} of {len(repeats)} repeats"
        return joined(", ", reason, error.replace(" ", " up to "))
    seconds = f"accurate in {number(worst.time_to_accuracy_s)} s" * bool(worst.time_to_accuracy_s)
    return joined(", ", reason, error, seconds)


def _cost(own: Standing, fits: Sequence[Result]) -> float:
    if own.by == LPD:
        return max(fmean(fit.infer_s or 0 for fit in fits), 1e-9)
    return own.value if own.by == TIME else 1 / own.value
