"""The results as tables that fit an 80-column terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from pplbench.output.text import FLAGS, case_title, number, printable
from pplbench.output.verdict import NO_REFERENCE, overall_verdict, verdict
from pplbench.store.summary import Row, by_case
from pplbench.verdicts.ranks import ESS, LPD, TIME, grouped, place, speed_alone

Columns = Mapping[str, Callable[[Row], str]]

_WIDTH, _LABEL_WIDTH, _GAP = 80, 20, 2

_QUALITY: Columns = {
    "PLL": lambda row: number(row["pll"], 5),
    "lpd": lambda row: number(row["lpd"], 4),
    "± se": lambda row: number(row["lpd_se"], 2),
    "R-hat\nmax": lambda row: number(row["rhat_max"], 4),
    "bulk ESS\nmin": lambda row: number(row["ess_bulk"]["min"], 1),
    "tail ESS\nmin": lambda row: number(row["ess_tail"]["min"], 1),
}
_CHECKS: Columns = {
    "LOO\nlpd": lambda row: number(row["loo"]["lpd"], 4) + "!" * bool(row["loo"]["unreliable"]),
    "± se": lambda row: number(row["loo"]["se"], 2),
    "k-hat": lambda row: _khat(row),
    "Z₁ in 50%\ninterval": lambda row: _share(row["coverage"]["50"]),
    "in 90%": lambda row: _share(row["coverage"]["90"]),
    "error": lambda row: number(row["error"], 2),
    "floor": lambda row: number(row["accuracy"]["floor"], 2),
}
_COST: Columns = {
    "compile\ns": lambda row: number(row["compile_s"], 2) + "*" * bool(row["compile_cached"]),
    "infer\ns": lambda row: number(row["infer_s"]),
    "CPU\ns": lambda row: number(row["cpu_s"]),
    "peak\nMB": lambda row: number(row["peak_mb"], 2),
    "ESS/s\nmin": lambda row: number(row["ess_per_s"]["min"]),
    "ESS/s\nmedian": lambda row: number(row["ess_per_s"]["median"]),
    "ESS/s\nmax": lambda row: number(row["ess_per_s"]["max"]),
    "ESS per\ngradient": lambda row: number(row["ess_per_gradient"]["min"], 2),
}
_BASES = {TIME: "seconds to\naccuracy", ESS: "ESS/s\nmin", LPD: "lpd"}

_FOOTNOTES: Mapping[str, Callable[[Row], object]] = {
    "* from a cache": lambda row: row["compile_cached"],
    "~ times per draw are interpolated": lambda row: row[TIME] and not row["times_measured"],
    "! k-hat is too high for importance weights to be trusted": lambda row: (
        row["loo"]["unreliable"] or _khat(row).endswith("!")
    ),
    "floor: the error that chance alone would give": lambda row: row["error"] is not None,
    **{f"{flag}: {why}": lambda row, f=flag: f in row["flags"] for flag, why in FLAGS.items()},  # type: ignore[misc]
    NO_REFERENCE: speed_alone,
    "The profiler was on, and slowed every fit.": lambda row: row["profiled"],
}


def print_results(rows: Sequence[Row], folder: Path, console: Console) -> None:
    """Each case's tables and verdict; then, if there are repeats, the verdict over them."""
    repeated, unexplained = any(row["repeat"] for row in rows), dict(_FOOTNOTES)
    for point in grouped(rows, lambda row: row["case"]):
        for case in by_case(point):
            console.print(_heading(case[0], case[0]["repeat"] if repeated else None))
            for part in _case_parts(case, folder):
                console.print(part)
            notes = [note for note, applies in unexplained.items() if any(map(applies, case))]
            unexplained = {note: test for note, test in unexplained.items() if note not in notes}
            if notes:
                console.print(Text("\n" + "\n".join(notes), style="dim"))
            console.print(_paragraph(verdict(case)))
        if repeated:
            console.print(_heading(point[0], None) + Text(", all repeats"))
            entries = {row["label"]: row for row in point if row["overall"]["rank"]}
            console.print(*_standings(list(entries.values()), lambda row: row["overall"]))
            console.print(_paragraph(overall_verdict(point)))


def _heading(row: Row, repeat: int | None) -> Text:
    heading = ": ".join(filter(None, [row["model"], case_title(row["case"], repeat)]))
    return Text(f"\n{printable(heading)}", style="bold")


def _paragraph(sentences: Sequence[str]) -> Text:
    return Text("\n" + printable(" ".join(sentences)))


def _case_parts(rows: Sequence[Row], folder: Path) -> Iterator[RenderableType]:
    scored = [row for row in rows if row["status"] == "ok"]
    names = list(dict.fromkeys(name for row in scored for name in row["metrics"]))
    metrics = {printable(name): _metric(name) for name in names}
    for columns in (_QUALITY, _CHECKS, metrics, _COST):
        yield from _tables(scored, columns)
    yield from _standings(scored, lambda row: row["standing"] | {"rank": row["rank"]})
    remarks = [*_versions(rows), *(remark for row in rows if (remark := _remark(row, folder)))]
    remarks += _unchecked(rows)
    refusals = dict.fromkeys(filter(None, (row["reference"]["refusal"] for row in rows)))
    if remarks := remarks + [Text(printable(refusal), "red") for refusal in refusals]:
        yield Text("\n") + Text("\n").join(remarks)


def _unchecked(rows: Sequence[Row]) -> Iterator[Text]:
    """A rank would otherwise imply that the program was found to define the model."""
    doubtful = (row for row in rows if row["rank"] and row["same_model"]["status"] == "not_checked")
    for alike in grouped(doubtful, lambda row: row["same_model"]["message"]):
        labels, why = ", ".join(row["label"] for row in alike), alike[0]["same_model"]["message"]
        yield Text(printable(f"{labels}: not checked against the model. {why or ''}"), "yellow")


def _versions(rows: Sequence[Row]) -> Iterator[Text]:
    """Those in which entries of one PPL differ, and those of working copies."""
    for row in rows:
        peers = [other["versions"] for other in rows if other["ppl"] == row["ppl"]]
        telling = [
            f"{name} {version}"
            for name, version in row["versions"].items()
            if "src." in version or any(peer.get(name, version) != version for peer in peers)
        ]
        if telling:
            yield Text(printable(f"{row['label']}: {', '.join(telling)}"))


def _standings(rows: Sequence[Row], standing: Callable[[Row], Row]) -> Iterator[RenderableType]:
    """The ranked fits, best first, each with the figure that ranks it."""

    def figure(row: Row, by: str) -> str:
        if standing(row)["by"] != by:
            return "not reached" if by == TIME and row["error"] is not None else "-"
        estimated = by == TIME and not row["times_measured"]
        return "~" * estimated + number(standing(row)["value"], 4 if by == LPD else 3)

    def interval(row: Row) -> str:
        digits = 4 if standing(row)["by"] == LPD else 2
        return " to ".join(number(standing(row)[end], digits) for end in ("low", "high"))

    columns: Columns = {
        "rank": lambda row: str(standing(row)["rank"]),
        **{header: partial(figure, by=by) for by, header in _BASES.items()},
        "95% interval": interval,
    }
    earned = (row for row in rows if standing(row)["rank"])
    return _tables(sorted(earned, key=lambda row: place(standing(row))), columns)


def _khat(row: Row) -> str:
    if row["khat"] is None:
        return "-"
    return f"{row['khat']:.2f}" + "!" * (row["khat"] > row["khat_limit"])


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def _metric(name: str) -> Callable[[Row], str]:
    return lambda row: number(row["metrics"].get(name), 4)


def _tables(rows: Sequence[Row], columns: Columns) -> Iterator[RenderableType]:
    """As many as it takes to leave room for the labels. Empty columns are left out."""
    labels = [printable(row["label"]) for row in rows]
    room = _WIDTH - min(_LABEL_WIDTH, max(map(cell_len, ["entry", *labels])))
    parts: list[dict[str, list[str]]] = []
    used = room
    for header, cell in columns.items():
        if set(column := [cell(row) for row in rows]) - {"-"}:
            if (used := used + _width(header, column) + _GAP) > room:
                parts.append({})
                used = _width(header, column) + _GAP
            parts[-1][header] = column
    for part in parts:
        table = _plain_table()
        table.add_column("entry", overflow="fold")
        for header, column in part.items():
            width = _width(header, column)
            table.add_column(Text(header), justify="right", width=width, overflow="fold")
        for label, *figures in zip(labels, *part.values(), strict=True):
            table.add_row(Text(label), *figures)
        yield Group(Text(), table)


def verdict_table(
    headers: Sequence[str],
    lines: Sequence[Sequence[str]],
    good: Sequence[str],
    neutral: Sequence[str] = (),
) -> Table:
    """Each line holds a name, a verdict, any other cells, and last a message."""
    table = _plain_table()
    shown = [i for i in range(len(headers)) if any(line[i] for line in lines)]
    for i in shown:
        longest = max(cell_len(printable(line[i])) for line in [headers, *lines])
        width = None if i == len(headers) - 1 else min(longest, _LABEL_WIDTH)
        table.add_column(headers[i], overflow="fold", width=width)
    for line in lines:
        colour = "green" if line[1] in good else "yellow" if line[1] in neutral else "red"
        table.add_row(*(Text(printable(line[i], lines=True), colour * (i == 1)) for i in shown))
    return table


def _plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))


def _width(header: str, column: Sequence[str]) -> int:
    """A figure must never be cut, so only labels and headers wrap."""
    return max(*map(len, column), *(min(len(line), 18) for line in header.split("\n")))


def _remark(row: Row, folder: Path) -> Text | None:
    if row["status"] != "ok":
        headline, detail = row["status"], row["message"]
        if row["status"] != "unavailable":
            detail += f"\n  Log: {folder / 'fits' / row['fit'] / 'log.txt'}"
    elif row["flags"]:
        headline = ", ".join(row["flags"])
        detail = row["same_model"]["message"] if "different_model" in row["flags"] else ""
        if "biased" in row["flags"] and not detail:
            detail = f"Furthest off: the {row['accuracy']['worst']}."
    else:
        return None
    colour = "yellow" if row["status"] in ("ok", "unavailable") else "red"
    detail = printable(f". {detail}", lines=True) if detail else ""
    return Text.assemble(printable(row["label"]), ": ", (headline, colour), detail)
