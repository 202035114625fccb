"""Opens a run folder. This imports no plugin and runs nothing that the folder holds."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from pplbench.errors import InputError, suggest
from pplbench.records.figures import Figure
from pplbench.records.json_form import Row, to_row
from pplbench.records.models import Problem
from pplbench.records.result import Result
from pplbench.records.scores import Scores
from pplbench.scoring.standings import results_in
from pplbench.store.fit_folder import FitFolder
from pplbench.store.folder import RunFolder
from pplbench.store.spreadsheet import as_frame

Case = Mapping[str, Any] | None


def load(folder: str | os.PathLike[str]) -> "Run":
    """The run in this folder. Of an unfinished run, the fits that have finished."""
    return Run(Path(folder))


class Run:
    """The results in a run folder.

    Where a label has several fits, `case` picks by swept values, as in `{"model.args.n": 200}`,
    and `repeat` by number.
    """

    folder: Path
    spec: dict[str, Any]
    """As it was written."""
    rows: list[Row]
    """One per fit, as in `summary.json`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._store = RunFolder(folder.absolute())
        self.spec = self._store.manifest()["spec"]
        self._results = results_in(self._store)
        self.rows = [to_row(result) for result in self._results]

    def __repr__(self) -> str:
        return f"<Run of {len(self.rows)} fits in {self.folder}>"

    def summary(self) -> pd.DataFrame:
        """`rows` as a table. Nested keys join with a dot, as in `ess_bulk.min`."""
        return as_frame(self.rows)

    def posterior(self, label: str, case: Case = None, repeat: int | None = None) -> xr.Dataset:
        """The draws after warm-up, over (chain, draw, ...)."""
        fit, trials = self._finished(label, case, repeat)
        return fit.posterior(trials)

    def to_arviz(self, label: str, case: Case = None, repeat: int | None = None) -> Any:
        """The draws, warm-up, sampler statistics and training data, in ArviZ's groups.

        That is a DataTree for ArviZ 1, and an InferenceData for earlier versions.
        """
        import arviz

        result = self._result(label, case, repeat)
        fit, trials = self._finished(label, case, repeat)
        groups = {
            "posterior": fit.posterior(trials).assign_attrs(
                pplbench_row=json.dumps(to_row(result))
            ),
            "warmup_posterior": fit.draws(trials, lambda trial: trial.warmup),
            "sample_stats": fit.draws(trials, lambda trial: trial.stats),
            # netCDF would refuse some attributes; `problem` has them all.
            "observed_data": self._store.problem(str(result.data)).train.drop_attrs(),
        }
        groups = {name: group for name, group in groups.items() if group}
        if arviz.__version__.startswith("0."):
            return arviz.InferenceData(**groups)
        return xr.DataTree.from_dict(groups)

    def diagnostics(self, label: str, case: Case = None, repeat: int | None = None) -> xr.Dataset:
        """Each scalar's `ess_bulk`, `ess_tail` and `rhat`, along the dim `metric`."""
        return self._scores(label, case, repeat).diagnostics

    def arrays(self, label: str, case: Case = None, repeat: int | None = None) -> xr.Dataset:
        """What the model worked out from the draws, such as each item's label probabilities."""
        return self._scores(label, case, repeat).findings.arrays

    def figures(
        self, label: str, case: Case = None, repeat: int | None = None
    ) -> dict[str, Figure]:
        """The model's own figures, as data."""
        return dict(self._scores(label, case, repeat).findings.figures)

    def extras(
        self, label: str, case: Case = None, repeat: int | None = None
    ) -> list[dict[str, Any]]:
        """What the method kept with each trial."""
        fit, trials = self._finished(label, case, repeat)
        return [trial.extras for trial in fit.trials(trials)]

    def log(self, label: str, case: Case = None, repeat: int | None = None) -> str:
        """What the fit's worker printed."""
        file = self._store.fit(self._result(label, case, repeat).fit).log
        return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""

    def problem(self, case: Case = None, repeat: int | None = None) -> Problem:
        """Z₁, the training data and the test data."""
        by_data = {r.data: r for r in _matching(self._results, case, repeat) if r.data}
        return self._store.problem(str(_only([*by_data.values()], "The data", self._results).data))

    def _result(self, label: str, case: Case, repeat: int | None) -> Result:
        named = [result for result in self._results if result.label == label]
        if not named:
            hint = suggest(label, {result.label for result in self._results})
            raise InputError(f"{self.folder} has no fit with the label {label!r}. {hint}")
        return _only(_matching(named, case, repeat), repr(label), named)

    def _finished(self, label: str, case: Case, repeat: int | None) -> tuple[FitFolder, int]:
        result = self._result(label, case, repeat)
        fit = self._store.fit(result.fit)
        # Draws outlive a failure to score them.
        if result.status != "ok" and not result.trial_s:
            raise InputError(f"{label!r} has no draws, as it is {result.status}: {result.message}")
        return fit, result.trials

    def _scores(self, label: str, case: Case, repeat: int | None) -> Scores:
        return self._finished(label, case, repeat)[0].scores()


def _matching(results: list[Result], case: Case, repeat: int | None) -> list[Result]:
    return [
        result
        for result in results
        if repeat in (None, result.repeat)
        and all(pair in result.case.items() for pair in (case or {}).items())
    ]


def _only(matches: list[Result], what: str, among: list[Result]) -> Result:
    if len(matches) == 1:
        return matches[0]
    choices = dict.fromkeys(f"case={result.case}, repeat={result.repeat}" for result in among)
    raise InputError(
        f"{what} has {len(matches)} matches. Choose one, as in: {'; '.join(list(choices)[:4])}."
    )
