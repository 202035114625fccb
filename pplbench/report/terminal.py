"""Draws tables and sentences for an 80-column terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from pplbench.records.result import Result, by_case, grouped, name_in
from pplbench.report import parts
from pplbench.report.sentences.remarks import NOTES, Remark, in_the_terminal
from pplbench.report.sentences.verdict import overall_verdict, verdict
from pplbench.report.study import best_first, ranked_overall, succeeded
from pplbench.report.tables import columns
from pplbench.report.text import case_title, joined, printable

_WIDTH, _LABEL_WIDTH, _HEADING_WIDTH, _GAP = 80, 20, 18, 2


def print_results(results: Sequence[Result], folder: Path, console: Console) -> None:
    """Each case's tables and verdict; then, if there are repeats, the verdict over them."""
    repeated = any(result.repeat for result in results)
    unexplained = [note for note in NOTES if note.terminal]
    for point in grouped(results, lambda result: result.case):
        for case in by_case(point):
            console.print(_heading(case[0], case[0].repeat if repeated else None))
            for part in _case_parts(case, folder):
                console.print(part)
            if notes := [note for note in unexplained if any(map(note.applies, case))]:
                console.print(Text("".join(f"\n{note.terminal}" for note in notes), style="dim"))
                unexplained = [note for note in unexplained if note not in notes]
            console.print(paragraph(verdict(case)))
        if repeated:
            console.print(_heading(point[0], None) + Text(", all repeats"))
            console.print(*_standings(ranked_overall(point)))
            console.print(paragraph(overall_verdict(point)))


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


def _heading(result: Result, repeat: int | None) -> Text:
    heading = joined(
        ": ", result.model * (not name_in(result.case)), case_title(result.case, repeat)
    )
    return Text(f"\n{printable(heading)}", style="bold")


def paragraph(sentences: Sequence[str]) -> Text:
    return Text("\n" + printable(" ".join(sentences)))


def _case_parts(results: Sequence[Result], folder: Path) -> Iterator[RenderableType]:
    scored = succeeded(results)
    own = columns.model_metrics(scored)
    for group in (columns.QUALITY, columns.CHECKS, own, columns.COST, columns.GRADIENT_COST):
        yield from tables(scored, group)
    yield from _standings([result for result in scored if result.rank])
    if remarks := [line_of(remark) for remark in in_the_terminal(results, folder)]:
        yield Text("\n") + Text("\n").join(remarks)


def line_of(remark: Remark) -> Text:
    warning = printable(remark.warning), "red" if remark.grave else "yellow"
    detail = remark.detail and printable(f". {remark.detail}", lines=True)
    return Text.assemble(printable(remark.subject), warning, detail)


def _standings(ranked: Sequence[Result]) -> Iterator[RenderableType]:
    return tables(best_first(ranked), [*columns.ranking(ranked), columns.INTERVAL])


def tables(
    results: Sequence[Result], group: Sequence[columns.Column], one: bool = False
) -> Iterator[RenderableType]:
    """As many as it takes to leave room for the labels, or only the first `one`."""
    filled = columns.filled(group, results).items()
    shown = [(column.brief or printable(column.heading), cells) for column, cells in filled]
    return _side_by_side("entry", [result.label for result in results], shown, one)


def drawn(table: parts.Table) -> Iterator[RenderableType]:
    """A table of the report, in as many parts as it takes."""
    first, *headings = table.columns
    cells = zip(*(record.cells for record in table.records), strict=True)
    shown = list(zip(map(printable, headings), cells, strict=True))
    return _side_by_side(first, [record.name for record in table.records], shown, one=False)


def _side_by_side(
    first: str, names: Sequence[str], shown: Sequence[tuple[str, Sequence[parts.Cell]]], one: bool
) -> Iterator[RenderableType]:
    labels = [printable(name) for name in names]
    label_width = _LABEL_WIDTH + 8 * one
    room = _WIDTH - min(label_width, max(map(cell_len, [first, *labels])))
    splits: list[list[tuple[str, int, list[str]]]] = []
    used = room
    for heading, cells in shown:
        texts = [cell.brief or cell.text for cell in cells]
        # Only labels, headings and lists may wrap.
        pieces = [piece for text in texts for piece in text.replace(", ", ",\n").split("\n")]
        width = max(map(len, [*pieces, *(line[:_HEADING_WIDTH] for line in heading.split("\n"))]))
        if (used := used + width + _GAP) > room:
            splits.append([])
            used = width + _GAP
        splits[-1].append((heading, width, texts))
    for part in splits[:1] if one else splits:
        table = _plain_table()
        table.add_column(first, overflow="fold")
        for heading, width, _ in part:
            table.add_column(Text(heading), justify="right", width=width, overflow="fold")
        for line in zip(labels, *(texts for *_, texts in part), strict=True):
            table.add_row(*map(Text, line))
        yield Group(Text(), table)


def _plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
