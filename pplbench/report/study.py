"""What a report is about: the fits of one or more runs, by point of the sweep."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pplbench.records.leaderboard import Line
from pplbench.records.race import Answer
from pplbench.records.result import R, Result, grouped, name_in
from pplbench.records.scores import Scores
from pplbench.report.text import case_title, joined
from pplbench.spec.sweep import expand, name_of, with_models
from pplbench.stats.leaderboard import leaderboard
from pplbench.stats.ranks import rank_order
from pplbench.store.fit_folder import FitFolder
from pplbench.store.folder import RunFolder


@dataclass(frozen=True, kw_only=True)
class SavedFit(Result):
    """A result that knows where its files are."""

    run: RunFolder

    @property
    def folder(self) -> FitFolder:
        return self.run.fit(self.fit)

    @cached_property
    def scores(self) -> Scores:
        return self.folder.scores()


@dataclass(frozen=True)
class Source:
    name: str
    run: RunFolder
    manifest: dict[str, Any]

    @property
    def spec(self) -> dict[str, Any]:
        """With the models that its suite had when it ran."""
        return with_models(self.manifest["spec"], self.manifest.get("suite"))

    def spec_at(self, case: Mapping[str, Any]) -> dict[str, Any]:
        """Its spec with that case's values in place of the sweep. Another run may have set them."""
        spec = self.spec
        if "models" in spec:
            spec["models"] = [item for item in spec["models"] if name_of(item) == name_in(case)]
        swept = spec.get("sweep", {})
        known = {path: [case[path]] for path in swept if path in case}
        _, narrowed = next(expand(spec | {"sweep": known}))
        rest = {path: values for path, values in swept.items() if path not in known}
        return narrowed | {"sweep": rest} if rest else narrowed


@dataclass(frozen=True)
class Point:
    """One point of a sweep, with all its repeats."""

    model: str
    """With the run's name, where two runs gave that model different data."""
    case: Mapping[str, Any]
    fits: Sequence[SavedFit]

    @cached_property
    def repeated(self) -> bool:
        return len({fit.repeat for fit in self.fits}) > 1

    @property
    def ranked(self) -> list[SavedFit]:
        """The fits that have a rank, which with repeats is that of their entry over all."""
        return ranked_overall(self.fits) if self.repeated else [f for f in self.fits if f.rank]


@dataclass(frozen=True)
class Study:
    sources: Sequence[Source]
    points: Sequence[Point]

    @cached_property
    def fits(self) -> list[SavedFit]:
        return [fit for point in self.points for fit in point.fits]

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(fit.label for fit in self.fits))

    @cached_property
    def models(self) -> list[str]:
        return list(dict.fromkeys(point.model for point in self.points))

    @cached_property
    def cases(self) -> list[tuple[str, list[SavedFit]]]:
        """Each data set's title and fits."""
        return [
            (self.title(point, fits[0].repeat), fits)
            for point in self.points
            for fits in grouped(point.fits, lambda fit: fit.repeat)
        ]

    @cached_property
    def answer(self) -> Answer | None:
        """If it is a race's final, and nothing else."""
        return self.sources[0].run.answer() if len(self.sources) == 1 else None

    @cached_property
    def leaderboard(self) -> list[Line]:
        return leaderboard([fits for _, fits in self.cases])

    def sources_of(self, fits: Sequence[SavedFit]) -> list[Source]:
        return [source for source in self.sources if any(fit.run == source.run for fit in fits)]

    def title(self, point: Point, repeat: int | None = None) -> str:
        """What tells this case from the others."""
        case = case_title(point.case, repeat if point.repeated else None)
        if name_in(point.case) and point.model == point.fits[0].model:
            return case
        return joined(": ", point.model * (len(self.models) > 1 or not case), case)


def saved_fits(results: Iterable[Result], run: RunFolder) -> list[SavedFit]:
    return [SavedFit(**vars(result), run=run) for result in results]


def succeeded(results: Iterable[R]) -> list[R]:
    """As copies, so that any scores which they cache are freed with the list."""
    return [replace(result) for result in results if result.status == "ok"]


def ranked_overall(results: Iterable[R]) -> list[R]:
    """Those that have a standing over all repeats, with that in place of their own."""
    return [replace(result, standing=result.overall) for result in results if result.overall]


def best_first(results: Iterable[R]) -> list[R]:
    """One per label, which of several repeats is the last."""

    def order(result: Result) -> tuple[float, ...]:
        return rank_order(result.standing) if result.standing else (2, result.status != "ok")

    return sorted({result.label: result for result in results}.values(), key=order)
