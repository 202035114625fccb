"""Tells of a run as it goes: live on standard error, and in `logging.txt`."""

import contextlib
import logging
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from pplbench.plan.cases import Fit
from pplbench.records.json_form import to_json
from pplbench.records.request import Watcher
from pplbench.records.result import Result
from pplbench.report.text import case_title, number, printable
from pplbench.worker import protocol

logger = logging.getLogger("pplbench")

Detail = Literal["none", "least", "usual", "all"]
"""How much stays on the screen. As usual, that is less the more fits there are."""

_FEW_FITS, _MOST_LINES, _MILESTONES = 8, 16, 4
_FIGURES = "%s: compile_s %s, trial_s %s, pll %s, rhat_max %s, ess_bulk %s, ess_per_s %s, flags %s"


class ProgressLog(logging.Handler):
    """While it is entered, it also receives what the core logs."""

    def __init__(
        self, folder: Path, spec: Mapping[str, Any], detail: Detail, told: set[str] | None = None
    ) -> None:
        """Runs that share `told` show each note and kind of warning once between them."""
        super().__init__()
        self._detail, shown = detail, detail != "none"
        self._told = set() if told is None else told
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self._file = folder / "logging.txt"
        levels = spec["loglevels"]
        self._chosen_level = levels.get("pplbench", levels.get("", "INFO"))
        self._repeated = spec["repeats"] > 1
        self._fits = 0
        self._done: set[str] = set()
        self._noted: set[str] = set()
        self._console = Console(stderr=True, quiet=not shown, markup=False, emoji=False)
        self._live = self._console.is_interactive or self._console.is_jupyter
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(max_width=32)),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[state]}", markup=False),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not (shown and self._live),
        )
        self._overall = self._bars.add_task("all fits", visible=False, state="")

    def __enter__(self) -> "ProgressLog":
        self._level_before = logger.level
        logger.setLevel(self._chosen_level)
        logger.addHandler(self)
        self._bars.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bars.disable:
            self._bars.stop()
        logger.removeHandler(self)
        logger.setLevel(self._level_before)

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            # In a large run, the first warning of each kind stands for the rest.
            kind = record.getMessage() if record.msg == "%s" else str(record.msg)
            if self._shows(_MOST_LINES) or kind not in self._told:
                self._show(record.getMessage())
            self._told.add(kind)
        # A full disk is reported by whatever else fails to write.
        with contextlib.suppress(OSError), self._file.open("a", encoding="utf-8") as file:
            file.write(printable(self.format(record), lines=True) + "\n")

    def begin(self, fits: int, conditions: Mapping[str, Any]) -> None:
        self._fits = fits
        self._done.clear()
        self._bars.update(
            self._overall, total=fits, completed=0, visible=not self._shows(_MOST_LINES)
        )
        logger.info("%d fits, with %s", fits, conditions)
        if conditions["oversubscribed"]:
            logger.warning("There are more threads than cores, which distorts the timings.")

    def notes(self, notes: Iterable[str]) -> None:
        """Say how the data were read, once."""
        for note in notes:
            if note not in self._noted:
                self._noted.add(note)
                early = len(self._noted) <= _MILESTONES and note not in self._told
                self._say(f"Note: {note}", early or self._shows(_MOST_LINES))
                self._told.add(note)

    @contextlib.contextmanager
    def following(self, fit: Fit) -> Iterator[Watcher]:
        case, entry = fit
        title = self._title(entry.label, case.point, case.repeat)
        iterations = entry.num_warmup + entry.num_draws
        bar = self._bars.add_task(title, total=entry.trials, state="starting")
        latest = ""

        def watch(progress: protocol.Progress) -> None:
            nonlocal latest
            phase = state = progress.phase
            if phase == "sampling" and progress.trial is not None:
                state = f"trial {progress.trial + 1} of {entry.trials}"
                share = min(progress.done / iterations, 1)
                self._bars.update(bar, completed=progress.trial + share)
            self._bars.update(bar, state=state)
            told = phase in ("compiling", "sampling") and self._shows(_FEW_FITS)
            if told and state != latest and not self._live:
                self._show(f"  {title}: {state}")
            latest = state

        try:
            yield watch
        finally:
            self._bars.remove_task(bar)

    def lengthened(self, result: Result, longer: Fit) -> None:
        title, entry = self._title(result.label, result.case, result.repeat), longer.entry
        self._say(
            f"  {title}: not settled after {number(result.spent_s)} s, so now "
            f"{entry.num_warmup:,} warm-up + {entry.num_draws:,} draws",
            self._shows(_FEW_FITS),
        )

    def finished(self, result: Result, reused: bool) -> None:
        self._done.add(result.fit)
        title, outcome = self._title(result.label, result.case, result.repeat), result.status
        if outcome == "ok":
            outcome = "kept from before" if reused else f"ok, {number(result.infer_s)} s"
        done, step = len(self._done), math.ceil(self._fits / _MILESTONES)
        milestone = self._detail == "usual" and (done % step == 0 or done == self._fits)
        self._say(
            f"[{done}/{self._fits}] {title}: {outcome}", milestone or self._shows(_MOST_LINES)
        )
        self._bars.update(self._overall, completed=done, state=f"{done} of {self._fits}")
        if result.message:
            logger.info("%s: %s", title, result.message)
        if result.status == "ok":
            costs = [result.compile_s, result.trial_s]
            figures = [result.pll, result.rhat_max, result.ess_bulk, result.ess_per_s, result.flags]
            logger.info(_FIGURES, title, *to_json([*costs, *figures]))

    def _title(self, label: str, point: Mapping[str, Any], repeat: int) -> str:
        return printable(fit_title(label, point, repeat if self._repeated else None))

    def _shows(self, most_fits: int) -> bool:
        return self._detail == "all" or (self._detail == "usual" and self._fits <= most_fits)

    def _say(self, text: str, shown: bool) -> None:
        if shown:
            self._show(text)
        logger.info("%s", text)

    def _show(self, text: str) -> None:
        self._console.print(printable(text), highlight=False, soft_wrap=True)


def fit_title(label: str, point: Mapping[str, Any], repeat: int | None) -> str:
    return f"{label} ({case})" if (case := case_title(point, repeat)) else label


def announce(step: str, entries: int, elapsed_s: float) -> None:
    """Of a race."""
    count = f": {entries} entr{'y' if entries == 1 else 'ies'}" * bool(entries)
    print(f"[{int(elapsed_s // 60)}:{int(elapsed_s % 60):02}] {step}{count}", file=sys.stderr)


def counting_simulations(title: str, count: int) -> Watcher:
    shown = -1

    def watch(progress: protocol.Progress) -> None:
        nonlocal shown
        done = progress.trial or 0
        if (tenth := 10 * done // count) > shown:
            shown = tenth
            print(f"  {printable(title)}: {done} of {count} simulations", file=sys.stderr)

    return watch


def dry_run(fits: Sequence[Fit], reasons: Sequence[str | None]) -> list[str]:
    """What a run would do, given why each fit is unavailable."""
    repeated = any(fit.case.repeat for fit in fits)
    lines, remedies = [], []
    for (case, entry), reason in zip(fits, reasons, strict=True):
        chains = f"{entry.chains} chains x " * bool(entry.chains)
        state = f"{entry.trials} x {chains}({entry.num_warmup} warm-up + {entry.num_draws} draws)"
        state += f", doubling for up to {entry.budget:g} s" if entry.budget else ""
        if reason:
            state = "unavailable"
            remedies.append(f"{entry.label}: {reason}")
        elif entry.requirements:
            state += ", if its requirements install"
        title = fit_title(entry.label, case.point, case.repeat if repeated else None)
        lines.append(f"{title}: {entry.ppl.name} {entry.method}, {state}")
    total = f"{len(fits):,} fit{'s' * (len(fits) != 1)}, {len(remedies):,} unavailable"
    return [printable(line) for line in [*lines, "", total, *dict.fromkeys(remedies)]]
