"""The run folder, which is the only state. docs/run-folder.md describes its format."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pplbench.errors import InputError
from pplbench.records.json_form import from_json, from_row, to_json, to_row
from pplbench.records.leaderboard import Line
from pplbench.records.models import Problem
from pplbench.records.race import Answer, Race
from pplbench.records.result import Result
from pplbench.records.trees import problem_from_tree, problem_to_tree
from pplbench.store.archives import Archives
from pplbench.store.fit_folder import FitFolder
from pplbench.store.spreadsheet import as_frame, write_csv
from pplbench.version import __version__
from pplbench.worker.files import digest, read_json, write_json

FORMAT = 1
REPORT, EXPORTS = "report.html", "report-files"
_MARKER = ".pplbench"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def new_under(cls, root: Path) -> "RunFolder":
        """An empty folder that is named after the time, as in PPL Bench 0.0.3."""
        stamp = datetime.now().strftime("%Y-%m-%d_%H:%M:%S")
        names = itertools.chain([stamp], (f"{stamp}_{number}" for number in itertools.count(2)))
        with writing_in(root):
            root.mkdir(parents=True, exist_ok=True)
            while True:
                try:
                    (path := root / next(names)).mkdir()
                except FileExistsError:
                    continue
                return cls(path)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for writing. Raises `InputError` if it is not ours, or is in use."""
        marker = self.path / _MARKER
        with writing_in(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            # In this order, since another run's first file is the marker.
            if any(self.path.iterdir()) and not marker.is_file():
                raise InputError(
                    f"{self.path} holds files and is not a pplbench run folder, so it is left "
                    "alone. Choose a new or empty folder."
                )
            marker.touch()
        lock = FileLock(marker, blocking=False, preserve_lock_file=True, fallback_to_soft=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{self.path} is in use by another run. Wait for it, or choose another folder."
            ) from None
        except OSError:  # Some cluster file systems are mounted so.
            logger.warning("%s cannot be locked: aim no other run at it.", self.path)
        try:
            self._require_known_format(read_json(self.path / "run.json") or {})
            yield
        finally:
            lock.release()

    def begin(self, spec: Mapping[str, Any], fits: Sequence[str], **conditions: Any) -> None:
        """Record what is about to run. The old summary goes, since it is about to be outdated."""
        for name in ("summary.json", "summary.csv", REPORT):
            (self.path / name).unlink(missing_ok=True)
        for folder in (Archives(self.path), self._data):
            folder.drop_partial_files()
        started = datetime.now().astimezone().isoformat(timespec="seconds")
        manifest = {"format": FORMAT, "pplbench": __version__, "started": started, **conditions}
        # Trials that were timed on shared cores may be kept, so their warning must be too.
        if (read_json(self.path / "run.json") or {}).get("oversubscribed"):
            manifest["oversubscribed"] = True
        write_json(self.path / "run.json", manifest | {"spec": spec, "fits": fits})
        write_json(self.path / "config.json", spec)

    def manifest(self) -> dict[str, Any]:
        found = read_json(self.path / "run.json") if self.path.is_dir() else None
        if not isinstance(found, dict) or "format" not in found:
            raise InputError(
                f"{self.path} is not a run folder: it has no readable run.json. Name the folder "
                "that a run wrote."
            )
        self._require_known_format(found)
        return found

    def fit(self, name: str) -> FitFolder:
        return FitFolder(self.path / "fits" / self._plain(name))

    def save_result(self, result: Result, spec: Mapping[str, Any]) -> None:
        saved = {"spec": digest(spec), "row": to_row(result)}
        write_json(self.fit(result.fit).path / "row.json", saved)

    def finished(self) -> list[Result]:
        """Unranked, in the plan's order. One from another spec waits until a run has seen to it."""
        manifest = self.manifest()
        return self.rows_under(manifest["spec"], manifest["fits"])

    def rows_under(self, spec: Mapping[str, Any], fits: Sequence[str]) -> list[Result]:
        key, saved = digest(spec), (read_json(self.fit(name).path / "row.json") for name in fits)
        return _results([item["row"] for item in saved if item and item["spec"] == key], self.path)

    def save_summary(self, results: Sequence[Result], leaderboard: Sequence[Line] = ()) -> None:
        rows = [to_row(result) for result in results]
        write_csv(self.path / "summary.csv", as_frame(rows).convert_dtypes())
        across = {"leaderboard": to_json(leaderboard)} if leaderboard else {}
        if suite := self.manifest().get("suite"):
            across["suite"] = {key: value for key, value in suite.items() if key != "models"}
        write_json(self.path / "summary.json", {"format": FORMAT, "results": rows, **across})

    def summary(self) -> list[Result] | None:
        """None while a run is at work, and after one was killed."""
        rows = (read_json(self.path / "summary.json") or {}).get("results")
        return None if rows is None else _results(rows, self.path)

    def save_race(self, race: Race) -> None:
        write_json(self.path / "race.json", to_json(race))

    def race(self) -> Race | None:
        try:
            return from_json(read_json(self.path / "race.json"), Race)
        except ValueError:
            return None

    def answer(self) -> Answer | None:
        """Of the race whose final this is, unless its results have changed since."""
        answer = (race := self.race()) and race.answer
        return answer if answer and answer.results == self.results_digest() else None

    def results_digest(self) -> str:
        return digest(read_json(self.path / "summary.json"))

    def save_problem(self, name: str, problem: Problem) -> None:
        if not self._data.has(name):
            self._data.write(name, problem_to_tree(problem) | {"notes": problem.notes})

    def problem(self, name: str) -> Problem:
        return problem_from_tree(self._data.read(self._plain(name)))

    @property
    def _data(self) -> Archives:
        return Archives(self.path / "data")

    def _plain(self, name: str) -> str:
        """A folder may come from anyone, and must not lead outside itself."""
        if not re.fullmatch(r"[\w-]+", name):
            raise InputError(f"{self.path} is damaged: {name!r} is no file name. Run it again.")
        return name

    def _require_known_format(self, manifest: Mapping[str, Any]) -> None:
        if (found := manifest.get("format", FORMAT)) != FORMAT:
            raise InputError(
                f"{self.path} has format {found}, and this pplbench reads format {FORMAT}. "
                "Upgrade pplbench."
            )


def read_summary(file: Path) -> list[Result]:
    """A `summary.json` that may lie outside its folder."""
    if not (isinstance(summary := read_json(file), dict) and summary.get("format") == FORMAT):
        raise InputError(f"{file} is not a run's summary.json. Name that file, or its folder.")
    return _results(summary.get("results"), file)


def _results(rows: Any, place: Path) -> list[Result]:
    try:
        return [from_row(row) for row in rows]
    except (TypeError, ValueError):
        raise InputError(f"{place} lacks figures that a run records. Run its spec again.") from None


@contextmanager
def writing_in(path: Path) -> Iterator[None]:
    """Turns a failure to write there into an `InputError`."""
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write in {path}: {cause}. Choose another folder.") from None
