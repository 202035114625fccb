"""What a run prints: its verdict, one table, and whatever went wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console, RenderableType
from rich.text import Text

from pplbench.records.result import Result, by_label, grouped
from pplbench.report.parts import Cell, Table
from pplbench.report.sentences.remarks import (
    NOTES,
    Remark,
    ranked_unchecked,
    refusals,
    telling_versions,
)
from pplbench.report.sentences.verdict import REASONS, first_places, headline
from pplbench.report.study import Point, Study, best_first
from pplbench.report.tables import columns
from pplbench.report.tables.columns import Column, figure
from pplbench.report.tables.targets import across_targets, event_shares, grids
from pplbench.report.terminal import drawn, line_of, paragraph, print_results, tables
from pplbench.report.text import joined, listed, printable
from pplbench.stats.overhead import notable_overhead
from pplbench.store.folder import REPORT

_MOST_ENTRIES, _MOST_TARGETS, _MOST_REMARKS = 20, 50, 4


def print_run(study: Study, console: Console, verbose: bool) -> None:
    run = study.sources[0].run
    if answer := study.answer:
        for text in headline(study):
            console.print(paragraph([text]))
        if answer.code:
            console.print(paragraph([f"To run {answer.winner} without pplbench:"]))
            console.print(Text(f"\n{printable(answer.code.strip(), lines=True)}"), soft_wrap=True)
    else:
        console.print(paragraph(headline(study, most_points=1)))
    if verbose:
        print_results(study.fits, run.path, console)
    for part in _over_targets(study) if study.leaderboard else () if verbose else _overview(study):
        console.print(part)
    for table in event_shares(study) if len(study.cases) <= _MOST_TARGETS else ():
        console.print(*_with_note(table))
    if not (verbose or answer) and (remarks := [line_of(remark) for remark in _troubles(study)]):
        console.print(Text("\n") + Text("\n").join(remarks))
    folder = printable(str(run.path))
    console.print(f"\nResults and plots: {folder}\nThe rest is in its {REPORT}.", soft_wrap=True)


def _over_targets(study: Study) -> Iterator[RenderableType]:
    yield from _with_note(across_targets(study, cited=False))
    if len(study.cases) <= _MOST_TARGETS:
        yield from _with_note(next(grids(study)))


def _with_note(table: Table) -> list[RenderableType]:
    return [*drawn(table), Text(printable(table.note), style="dim")]


def _overview(study: Study) -> Iterator[RenderableType]:
    if len(study.points) > 1:
        entries, shown = _across_cases(study)
    else:
        entries, shown = _of_point(study.points[0])
    yield from tables(entries[:_MOST_ENTRIES], shown, one=True)
    if (more := len(entries) - _MOST_ENTRIES) > 0:
        yield Text(f"and {more:,} more")


def _of_point(point: Point) -> tuple[list[Result], list[Column]]:
    fits = by_label(point.fits)
    entries: list[Result] = [*best_first(point.ranked)]
    ranked = [entry.label for entry in entries]
    entries += [own[0] for label, own in fits.items() if label not in ranked]
    if point.repeated:  # One repeat's figures would pass for all.
        entries = [e if e.label in ranked else _without_figures(e) for e in entries]
    notes = Column("notes", lambda entry: Cell(_notes(fits[entry.label]) or "-"))
    shown = [*columns.ranking(entries), columns.INTERVAL]
    further = [] if point.repeated else [columns.ERROR, columns.RHAT, columns.NESTED, columns.INFER]
    if further and any(entry.kind != "point" for entry in entries):  # Those rank by it.
        further.append(columns.TEST_LPD)
    return entries, [*shown, notes, *further]


def _without_figures(fit: Result) -> Result:
    return replace(fit, standing=None, time_to_accuracy_s=None, error=None)


def _across_cases(study: Study) -> tuple[list[Result], list[Column]]:
    wins, ties = first_places(study)
    fits = by_label(study.fits)

    def ranked(entry: Result) -> Cell:
        return Cell(
            f"{sum(bool(f.rank) for f in fits[entry.label]):,} of {len(fits[entry.label]):,}"
        )

    def reason(entry: Result) -> Cell:
        reasons = Counter(fit.why_unranked for fit in fits[entry.label] if fit.why_unranked)
        return Cell(REASONS[reasons.most_common(1)[0][0]] if reasons else "-")

    order = sorted(fits, key=lambda label: (-wins[label], -ties[label]))
    return [fits[label][0] for label in order], [
        Column("wins", lambda entry: figure(wins[entry.label], 1)),
        Column("ties", lambda entry: figure(ties[entry.label], 1), "ties for\nfirst"),
        Column("fits ranked", ranked),
        Column("notes", reason, "else mostly"),
    ]


def _notes(fits: Sequence[Result]) -> str:
    terms = (term for fit in fits for term in (fit.flags if fit.status == "ok" else [fit.status]))
    return ", ".join(dict.fromkeys(terms))


def _troubles(study: Study) -> Iterator[Remark]:
    """Those that the verdict does not explain. Fits with one cause share a remark."""
    remarks = []
    for alike in grouped(filter(_cause, study.fits), lambda fit: [fit.status, _cause(fit)]):
        fit, who = alike[0], listed(list(dict.fromkeys(each.label for each in alike)))
        who += f" ({len(alike):,} fits)" * (len(study.cases) > 1 and len(alike) > 1)
        ran = fit.status not in ("ok", "unavailable")
        warning = "different_model" if fit.status == "ok" else fit.status
        log = f"Log: {fit.folder.log}" * (ran and fit.folder.log.is_file())
        detail = joined("\n  ", _cause(fit), log)
        remarks.append(Remark(f"{who}: ", warning, detail, grave=ran))
    remarks += [Remark(warning=refusal, grave=True) for refusal in refusals(study.fits)]
    most = _MOST_REMARKS if len(study.cases) > 1 else len(remarks)
    yield from remarks[:most]
    if len(remarks) > most:
        yield Remark(f"{len(remarks) - most:,} more such remarks are in the report.")
    latest = list({fit.label: fit for fit in study.fits if fit.versions}.values())
    for fit in latest[:_MOST_ENTRIES]:
        if versions := telling_versions(fit, latest):
            yield Remark(f"{fit.label}: {', '.join(versions)}")
    if unchecked := [*dict.fromkeys(fit.label for fit in study.fits if ranked_unchecked(fit))]:
        yield Remark(warning=f"Not checked against the model: {listed(unchecked)}.")
    if reported := [*dict.fromkeys(fit.label for fit in study.fits if fit.gradients_self_reported)]:
        yield Remark(f"Gradients are self-reported: {listed(reported)}.")
    if len(study.points) == 1 and (shares := _overheads(study.fits)):
        yield Remark(f"Time spent in the interface, not the sampler: {listed(shares)}.")
    for note in NOTES:
        if note.terminal == note.page and any(map(note.applies, study.fits)):
            yield Remark(note.terminal)


def _overheads(fits: Sequence[Result]) -> list[str]:
    shares = {fit.label: share for fit in fits if fit.rank and (share := notable_overhead(fit))}
    return [f"{share:.0%} for {label}" for label, share in shares.items()]


def _cause(fit: Result) -> str | None:
    if fit.status != "ok":
        return fit.message or REASONS[fit.status]
    return fit.same_model.message if "different_model" in fit.flags else None
