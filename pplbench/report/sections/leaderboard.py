"""One case's figures as tables."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from pplbench.output.text import FLAGS, number
from pplbench.output.verdict import NO_REFERENCE, REASONS
from pplbench.report.parts import Cell, Record, Table
from pplbench.store.summary import Row
from pplbench.verdicts.ranks import ESS, LPD, TIME, place, speed_alone

Columns = Mapping[str, Callable[[Row], Cell]]

BLANK = Cell("-")
_BASES = {TIME: "seconds to accuracy", ESS: "ranking ESS/s", LPD: "ranking lpd"}
_NOTES: Mapping[str, Callable[[Row], object]] = {
    "A rank is 1 plus the number of clearly better entries, by their 95% intervals.": lambda row: (
        row["rank"]
    ),
    NO_REFERENCE: speed_alone,
    "Error is the largest squared standardised error of a mean or variance against the reference; "
    "its floor is what chance alone would give.": lambda row: row["error"] is not None,
    "lpd is the log predictive density per test unit, with its standard error.": lambda row: (
        row["lpd"] is not None
    ),
    "ESS is that of the worst parameter.": lambda row: row["ess_bulk"]["min"],
    "An approximation's ESS, in brackets, is high however wrong it is.": lambda row: (
        row["kind"] == "approximation" and row["ess_bulk"]["min"]
    ),
    "~ marks a time that is interpolated between the clock's ticks.": lambda row: (
        row[TIME] and not row["times_measured"]
    ),
    "The profiler was on, and slowed every fit.": lambda row: row["profiled"],
}


def figure(value: float | None, digits: int = 3, detail: str = "") -> Cell:
    return BLANK if value is None else Cell(number(value, digits), value, detail)


def _aside(template: str, value: float | None) -> str:
    return "" if value is None else template.format(number(value, 2))


def _ess(row: Row, key: str, digits: int) -> Cell:
    cell = figure(row[key]["min"], digits)
    return cell if row["kind"] == "chains" or cell == BLANK else Cell(f"({cell.text})")


def _share(value: float | None) -> Cell:
    return BLANK if value is None else Cell(f"{value:.0%}", value)


def _khat(row: Row) -> Cell:
    if (khat := row["khat"]) is None:
        return BLANK
    return Cell(f"{khat:.2f}", khat, "too high" * (khat > row["khat_limit"]))


def _loo(row: Row) -> Cell:
    loo = row["loo"]
    return figure(
        loo["lpd"], 4, _aside("± {}", loo["se"]) + ", unreliable" * bool(loo["unreliable"])
    )


_MAIN: Columns = {
    "error": lambda row: figure(row["error"], 2, _aside("floor {}", row["accuracy"]["floor"])),
    "lpd": lambda row: figure(row["lpd"], 4, _aside("± {}", row["lpd_se"])),
    "PLL": lambda row: figure(row["pll"], 5),
    "R-hat": lambda row: figure(row["rhat_max"], 3 + ((row["rhat_max"] or 0) >= 1)),
    "bulk ESS": lambda row: _ess(row, "ess_bulk", 1),
    "ESS/s": lambda row: _ess(row, "ess_per_s", 3),
    "compile s": lambda row: figure(row["compile_s"], 2, "cached" * bool(row["compile_cached"])),
    "infer s": lambda row: figure(row["infer_s"]),
}
_FURTHER: Columns = {
    "same model": lambda row: Cell((row["same_model"]["status"] or "-").replace("_", " ")),
    "tail ESS": lambda row: _ess(row, "ess_tail", 1),
    "divergences": lambda row: figure(row["divergences"], 1),
    "constant parameters": lambda row: figure(row["constants"] or None, 1),
    "k-hat": _khat,
    "LOO lpd": _loo,
    "Z₁ in 50% interval": lambda row: _share(row["coverage"]["50"]),
    "Z₁ in 90% interval": lambda row: _share(row["coverage"]["90"]),
    "gradients": lambda row: figure(row["gradients"], 1),
    "CPU s": lambda row: figure(row["cpu_s"]),
    "peak MB": lambda row: figure(row["peak_mb"], 2),
}


def standing(row: Row) -> Row:
    return row["standing"] | {"rank": row["rank"]}


def best_first(rows: Sequence[Row], of: Callable[[Row], Row] = standing) -> list[Row]:
    def order(row: Row) -> tuple[float, ...]:
        return place(of(row)) if of(row)["rank"] else (2 + (row["status"] != "ok"),)

    return sorted(rows, key=order)


def leaderboard(rows: Sequence[Row]) -> Table:
    columns = {**ranking_columns(rows, standing), **_MAIN}
    note = " ".join(note for note, applies in _NOTES.items() if any(map(applies, rows)))
    return tabulated(Table("leaderboard", "", note), rows, columns, _remarks)


def further_figures(rows: Sequence[Row]) -> Table:
    return tabulated(Table("checks", ""), rows, _FURTHER)


def model_metrics(rows: Sequence[Row]) -> Table:
    def metric(row: Row, name: str) -> Cell:
        return figure(row["metrics"].get(name), 4)

    columns = {name: partial(metric, name=name) for row in rows for name in row["metrics"]}
    return tabulated(Table("metrics", ""), rows, columns)


def ranking_columns(rows: Sequence[Row], of: Callable[[Row], Row]) -> Columns:
    """The rank, and the figure behind it with its interval."""

    def rank(row: Row) -> Cell:
        own = of(row)
        return figure(own["rank"], 1, "point estimates" * (own["by"] == LPD and len(bases) > 1))

    def basis(row: Row, by: str) -> Cell:
        if (own := of(row))["by"] != by:
            missed = by == TIME and row["error"] is not None and row[TIME] is None
            return Cell("not reached") if missed else BLANK
        digits = (4, 4) if by == LPD else (3, 2)
        text = "~" * (by == TIME and not row["times_measured"]) + number(own["value"], digits[0])
        interval = " to ".join(number(own[end], digits[1]) for end in ("low", "high"))
        low, high = min(ends[by]), max(ends[by])
        value, start, end = ((x - low) / (high - low or 1) for x in _on_scale(own))
        return Cell(text, own["value"], interval, (value, start, end))

    ends: dict[str, list[float]] = {}
    for own in map(of, rows):
        if own["by"]:
            ends.setdefault(own["by"], []).extend(_on_scale(own))
    bases = {title: partial(basis, by=by) for by, title in _BASES.items() if by in ends}
    return {"rank": rank, **bases}


def _on_scale(own: Row) -> list[float]:
    figures = [own["value"] if own[k] is None else own[k] for k in ("value", "low", "high")]
    return figures if own["by"] == LPD else [math.log(max(x, 1e-300)) for x in figures]


def tabulated(
    blank: Table,
    rows: Sequence[Row],
    columns: Columns,
    remarks: Callable[[Row], Iterator[tuple[str, str]]] = lambda row: iter(()),
) -> Table:
    """A record per row. Empty columns are left out."""
    filled = {title: [cell(row) for row in rows] for title, cell in columns.items()}
    filled = {title: cells for title, cells in filled.items() if set(cells) - {BLANK}}
    records = [
        Record(row["label"], [cells[i] for cells in filled.values()], list(remarks(row)))
        for i, row in enumerate(rows)
    ]
    return replace(blank, columns=["entry", *filled], records=records)


def _remarks(row: Row) -> Iterator[tuple[str, str]]:
    reason = row["standing"]["reason"]
    if row["status"] != "ok":
        yield REASONS[reason], (row["message"] or "").partition("\n")[0][:300]
    elif reason and reason not in row["flags"]:
        yield "not ranked", f"{REASONS[reason]}."
    elif row["rank"] and row["same_model"]["status"] == "not_checked":
        yield "not checked", f"against the model. {row['same_model']['message'] or ''}".strip()
    details = {
        "biased": f"Furthest off: the {row['accuracy']['worst']}.",
        "different_model": row["same_model"]["message"],
    }
    for flag in row["flags"]:
        yield flag.replace("_", " "), f"{FLAGS[flag]}. {details.get(flag) or ''}".strip()
