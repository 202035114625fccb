"""One fit's files: its trials as the worker wrote them, their scores, and its row."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import xarray as xr

from pplbench.records.json_form import from_json, from_row, to_row
from pplbench.records.models import Variable, labelled
from pplbench.records.result import Attempt, Result
from pplbench.records.scores import Predictions, Scores
from pplbench.records.trees import dataset_to_tree, scores_from_tree, scores_to_tree
from pplbench.store.archives import Archives
from pplbench.worker.api import Values
from pplbench.worker.files import read_json, write_json
from pplbench.worker.protocol import Densities, Trial


class FitFolder(Archives):
    def holds(self, key: str) -> bool:
        """The key is an empty file's name, which no damage to a file's contents can change."""
        return (self.path / f"key-{key}").exists()

    def discard(self) -> None:
        # The key goes first, so that an interruption cannot leave it beside half the files.
        for outdated in self.path.glob("key-*"):
            outdated.unlink()
        if self.path.exists():
            shutil.rmtree(self.path)

    def open_for(
        self, key: str, variables: Mapping[str, Variable], names: Mapping[str, str] | None = None
    ) -> None:
        """Keep the trials that were made under this key, and drop any others.

        With `names`, they hold a program's own variables, and these are the model's among them.
        """
        if not self.holds(key):
            self.discard()
            self.path.mkdir(parents=True)
            (self.path / f"key-{key}").touch()
        if names is not None:
            self.write("names", names)
        self.drop_partial_files()
        if (self.path / "posterior.npz").exists() and not self.has("posterior"):
            self.forget_scores()
        described = {name: asdict(v) | {"dims": v.coords} for name, v in variables.items()}
        self.write("variables", described)

    def attempts(self, key: str) -> list[Attempt]:
        """Those that `note_attempts` kept under this key. The trials here are of the last."""
        saved = self.outline("attempts") or {}
        return from_json(saved["attempts"], list[Attempt]) if saved.get("key") == key else []

    def note_attempts(self, key: str, attempts: Sequence[Attempt]) -> None:
        self.write("attempts", {"key": key, "attempts": list(attempts)})

    @property
    def longer(self) -> "FitFolder":
        """Where a longer attempt runs, so that this one is not lost if that does not finish."""
        return FitFolder(self.path.with_name(f"{self.path.name}.longer"))

    def succeed(self, shorter: "FitFolder") -> None:
        shorter.discard()
        self.path.rename(shorter.path)

    def missing_trials(self, numbers: Iterable[int]) -> list[int]:
        return [number for number in numbers if not self.has(f"trial-{number}")]

    def own_trials(self, count: int) -> Iterator[Trial]:
        """With all that their program recorded, under its own names."""
        return (from_json(self.read(f"trial-{number}"), Trial) for number in range(count))

    def trials(self, count: int) -> Iterator[Trial]:
        if not (self.path / "names.npz").exists():
            return self.own_trials(count)
        names, variables = self.read("names"), self.variables()

        def of_model(values: Values, trial: Trial) -> Values:
            leading = 1 + (trial.chains > 1)
            return {
                name: values[own].reshape(*values[own].shape[:leading], *variables[name].shape)
                for name, own in names.items()
            }

        return (
            replace(t, values=of_model(t.values, t), warmup=t.warmup and of_model(t.warmup, t))
            for t in self.own_trials(count)
        )

    def files_read(self) -> Iterator[Mapping[str, str]]:
        """For each trial, the fingerprints of the user's files that went into it."""
        for name in (file.stem for file in self.path.glob("trial-*.npz")):
            yield (self.outline(name) or {}).get("files", {})

    def predictions(self) -> Predictions | None:
        return from_json(self.read("predictions"), Predictions) if self.has("predictions") else None

    def densities(self) -> Densities | None:
        return from_json(self.read("density"), Densities) if self.has("density") else None

    def variables(self) -> dict[str, Variable]:
        return {name: Variable(**fields) for name, fields in self.read("variables").items()}

    def draws(
        self, count: int, part: Callable[[Trial], Values | None] = lambda trial: trial.values
    ) -> xr.Dataset:
        """That part of the trials over (chain, draw), as it was returned, trial after trial."""
        arrays: dict[str, np.ndarray] = {}
        for number, trial in enumerate(self.trials(count)):  # One at a time, to halve the memory.
            own = trial.by_chain(part(trial))
            if number == 0:
                arrays = {k: np.empty((count, *x.shape), x.dtype) for k, x in own.items()}
            arrays = {
                name: array.astype(np.result_type(array, own[name]), copy=False)
                for name, array in arrays.items()
                if name in own
            }
            for name, array in arrays.items():
                array[number] = own[name]
        chains = {k: x.reshape(count * x.shape[1], *x.shape[2:]) for k, x in arrays.items()}
        return labelled(chains, self.variables())

    def posterior(self, count: int) -> xr.Dataset:
        """The draws that were scored: after any resampling and relabelling."""
        if (self.path / "posterior.npz").exists():
            return xr.Dataset.from_dict(self.read("posterior"))
        return self.draws(count)

    def scores(self) -> Scores:
        return scores_from_tree(self.read("scores"))

    def scored_under(self, key: str) -> Result | None:
        """The result that `save_scores` kept, if it was given this key."""
        if self.has("scores") and (saved := self.read("scores"))["key"] == key:
            return from_row(saved["row"])
        return None

    def save_scores(
        self, key: str, model: str, result: Result, scores: Scores, posterior: xr.Dataset | None
    ) -> None:
        """`posterior` is for draws that differ from the trials' own."""
        self.forget_scores()
        if posterior is not None:
            self.write("posterior", dataset_to_tree(posterior))
        about = {"key": key, "model": model, "row": to_row(result)}
        self.write("scores", scores_to_tree(scores) | about)

    def scoring_model(self) -> str | None:
        """The digest of the model that scored it, if that is known."""
        return (self.outline("scores") or {}).get("model")

    def damaged(self, trials: int) -> list[Path]:
        """Of the files that a finished fit has, those that are missing or cut short."""
        needed = {"scores", "variables", *(f"trial-{number}" for number in range(trials))}
        names = sorted(needed | {file.stem for file in self.path.glob("[!.]*.npz")})
        return [self.path / f"{name}.npz" for name in names if not self.has(name)]

    def forget_scores(self) -> None:
        for name in ("row.json", "scores.npz", "posterior.npz"):
            (self.path / name).unlink(missing_ok=True)

    @property
    def peak_mb(self) -> float:
        """Of the worker and its children together, which the worker cannot see for itself."""
        return read_json(self.path / "peak_mb.json") or 0.0

    def note_peak(self, peak_mb: float) -> None:
        write_json(self.path / "peak_mb.json", max(peak_mb, self.peak_mb))

    @property
    def log(self) -> Path:
        return self.path / "log.txt"
