"""Compares two runs, or two entries of one."""

from pathlib import Path

from pplbench.errors import InputError, suggest
from pplbench.records.result import Result, by_case
from pplbench.scoring.standings import results_in
from pplbench.stats.comparison import Change, Limits, compare
from pplbench.stats.pairs import took_turns
from pplbench.store.folder import RunFolder, read_summary


def compare_runs(base: Path, new: Path, limits: Limits) -> list[Change]:
    changes = compare(_results(base), _results(new), limits)
    if not _tell_anything(changes):
        raise InputError(
            f"No fit that is ok in {base} is also in {new}. Fits match by model, label and swept "
            "values: run the same spec twice."
        )
    return changes


def compare_entries(run: Path, base: str, new: str, limits: Limits) -> list[Change]:
    results = _results(run)
    labels = {result.label for result in results}
    for option, label in (("--base", base), ("--new", new)):
        if label not in labels:
            raise InputError(f"{option}: {run} has no entry {label!r}. {suggest(label, labels)}")
    if base == new:
        raise InputError(f"--base and --new both name {base!r}. Name two entries.")
    if not _paired(results, base, new):
        raise InputError(
            f"The trials of {base!r} and {new!r} in {run} did not take turns, so they cannot be "
            'paired. Run the spec in a new folder, with "interleave": true, two or more `trials` '
            "and no `budget`."
        )
    before, after = ([each for each in results if each.label == label] for label in (base, new))
    if not _tell_anything(changes := compare(before, after, limits, in_turn=True)):
        raise InputError(f"--base: {base!r} has no result in {run}. Put that right, and run again.")
    return changes


def _paired(results: list[Result], *labels: str) -> bool:
    cases = by_case(each for each in results if each.label in labels and each.status == "ok")
    return all(took_turns(*case) for case in cases if len(case) == 2)


def _tell_anything(changes: list[Change]) -> bool:
    return any(change.pairs or set(change.faults) - {"missing"} for change in changes)


def _results(path: Path) -> list[Result]:
    return read_summary(path) if path.is_file() else results_in(RunFolder(path))
