"""From a spec to its cases and entries. All bad input is found here, before any work."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pplbench.errors import InputError, suggest
from pplbench.plan.cases import Case, CaseData, Fit, ModelChoice
from pplbench.plan.entries import Entry, read_entries
from pplbench.plan.references import require_reference
from pplbench.plan.suites import resolve_suite
from pplbench.records.plugins import ModelInfo
from pplbench.records.programs import Survey
from pplbench.records.result import name_in, swept_in
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover
from pplbench.spec.reading import plain, read_spec
from pplbench.spec.schema import MODEL_KEYS, SPEC
from pplbench.spec.sweep import expand, with_models
from pplbench.spec.validation import absolute, validated
from pplbench.worker.files import digest

MAX_FITS = 100_000

SpecSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass
class Plan:
    written: Mapping[str, Any]
    """The spec as the user gave it."""
    spec: Mapping[str, Any]
    """The same with its defaults."""
    folder: Path
    """What the spec's paths are relative to."""
    catalogue: Catalogue
    cases: Sequence[Case]
    source: Path | None = None
    """The spec's file, if it has one."""
    surveyor: Callable[[Case, CaseData], Survey] | None = None
    """Asks the PPLs about a case's programs. Until it is set, such a case's data lack that."""
    suite: Mapping[str, Any] | None = None
    """The spec's suite, resolved."""
    _latest: CaseData | None = None

    def fits(self, only: Collection[str] | None = None) -> list[Fit]:
        """All, or those whose label is among `only`. Raises `InputError` for an unknown one."""
        fits = [Fit(case, entry) for case in self.cases for entry in case.entries]
        labels = {fit.entry.label for fit in fits}
        for label in only or ():
            if label not in labels:
                hint = suggest(label, labels)
                raise InputError(f"--only: no entry has the label {label!r}. {hint}")
        return [fit for fit in fits if only is None or fit.entry.label in only]

    def data(self, case: Case) -> CaseData:
        if self._latest is None or self._latest.key != case.data_key:
            self._latest = None  # Frees its memory first.
            self._latest = CaseData(case, self.catalogue)
        if case.surveyed and self.surveyor and not self._latest.survey:
            self._latest.take(self.surveyor(case, self._latest))
        return self._latest

    def survey_with(self, surveyor: Callable[[Case, CaseData], Survey]) -> None:
        """Finish the plan with what only PPLs can tell. Raises `InputError`."""
        self.surveyor = surveyor
        firsts = [case for case in self.cases if case.repeat == 0 and case.surveyed]
        with _placed(self.source):
            settled = {repr(case.point): self._entries_given_survey(case) for case in firsts}
            self.cases = [
                replace(case, entries=settled.get(repr(case.point), case.entries))
                for case in self.cases
            ]
            _try_out(self, [case for case in self.cases if case.surveyed])

    def _entries_given_survey(self, case: Case) -> list[Entry]:
        discrete = []
        with _trying(self, case), _at(swept_in(case.point)), threadpool_limits(1):
            data = self.data(case)
            discrete = [i for i, entry in enumerate(case.entries) if data.is_discrete(entry)]
        return read_entries(case.spec, case.model.info, self.catalogue, self.folder, discrete)


def make_plan(source: SpecSource, folder: Path | None = None) -> Plan:
    """Read and check a spec, and try out its data. Raises `InputError`."""
    written, home = read_source(source)
    if isinstance(source, Mapping):
        return _plan(written, folder or home, None)
    with _placed(Path(source)):
        return _plan(written, home, Path(source))


def read_source(source: SpecSource) -> tuple[Any, Path]:
    """The spec as it was written, and the folder that its paths are relative to."""
    if isinstance(source, Mapping):
        return plain(source), Path.cwd()
    return read_spec(Path(source)), Path(source).absolute().parent


@contextmanager
def _placed(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(f"{place}: {error}") from error.__cause__


def _at(point: Mapping[str, Any]) -> AbstractContextManager[None]:
    name, rest = name_in(point), swept_in(point)
    places = [f"models, at {name!r}" * bool(name), f"sweep at {rest}" * bool(rest)]
    return _placed(", ".join(filter(None, places)))


@contextmanager
def _trying(plan: Plan, case: Case) -> Iterator[None]:
    """A suite's target is not the user's to put right, so its fault waits for its own rows."""
    name = name_in(case.point)
    with suppress(*[InputError] * bool(plan.suite)), _at({"model": name} if name else {}):
        yield


def _plan(written: Any, folder: Path, source: Path | None) -> Plan:
    _refuse_too_many_fits(written)
    base = written.get("base_dir") if isinstance(written, dict) else None
    if isinstance(base, str) and not (folder := absolute(base, folder)).is_dir():
        raise InputError(f"base_dir: {folder} is no folder. Name the one with your files.")
    spec = validated(written, SPEC, folder=folder)
    _require_one_model_key(spec)
    catalogue = discover(spec["plugins"])
    suite = resolve_suite(spec, written, catalogue) if "suite" in spec else None
    _refuse_too_many_fits(whole := with_models(written, suite))
    cases = list(_cases(whole, catalogue, folder))
    plan = Plan(written, spec, folder, catalogue, cases, source, suite=suite)
    _try_out(plan, plan.cases)
    return plan


def _require_one_model_key(spec: Mapping[str, Any]) -> None:
    if not (given := [key for key in MODEL_KEYS if key in spec]):
        raise InputError("the spec: the key 'model' is missing. Add it, or `models` or `suite`.")
    if len(given) > 1:
        raise InputError(f"the spec: `{given[0]}` and `{given[1]}` exclude each other. Keep one.")


def _try_out(plan: Plan, cases: Sequence[Case]) -> None:
    described: dict[str, str] = {}
    loaded: dict[str, Case] = {}
    with threadpool_limits(1):  # As in the run, since threads can change how data are rounded.
        # Backwards, so that the data set left in memory is the one needed first.
        for case in reversed([case for case in cases if case.repeat == 0]):
            with _trying(plan, case):
                data = plan.data(case)
                require_reference(case, data, plan.catalogue, described)
                _refuse_idle_sweep(case, data, loaded)
                for entry in case.entries:
                    data.data_of(entry)
                    data.require_room_for(entry)


def _refuse_idle_sweep(case: Case, data: CaseData, loaded: dict[str, Case]) -> None:
    """`n` and `k` size generated data. Cases must not bear sizes that their table lacks."""
    args = case.model.args
    swept = swept_in(case.point)
    if case.model.source is None or not any(path.startswith("model") for path in swept):
        return
    key = digest([case.model.info.name, data.problem_digest, data.inputs_digest])
    other = loaded.setdefault(key, case).model.args
    if idle := [name for name in ("n", "k") if args.get(name) != other.get(name)]:
        raise InputError(
            f"sweep: model.args.{idle[0]} has no effect beside model.data, so its cases are all "
            "alike. Remove it, or sweep model.args.train_frac."
        )


def _refuse_too_many_fits(written: Any) -> None:
    """Before the schema is checked, which would be slow on such a spec. So any key may be wrong."""
    spec = written if isinstance(written, dict) else {}
    sweep = spec["sweep"] if isinstance(spec.get("sweep"), dict) else {}
    given = spec.get("ppls"), spec.get("models"), *sweep.values()
    axes = [values for values in given if isinstance(values, list)]
    repeats = spec["repeats"] if isinstance(spec.get("repeats"), int | float) else 1
    if (fits := math.prod(map(len, axes)) * int(repeats)) > MAX_FITS:
        count = f"{fits:,}" if fits < 10**30 else "over 1e30"
        raise InputError(
            f"sweep, repeats and ppls make {count} fits, and the limit is {MAX_FITS:,}. "
            "Split the study into several specs."
        )


def _cases(written: Any, catalogue: Catalogue, folder: Path) -> Iterator[Case]:
    for point, swept in expand(written):
        with _at(point):
            spec = validated(swept, SPEC, folder=folder)
            model = ModelChoice.read(spec["model"], catalogue, folder)
            entries = read_entries(spec, model.info, catalogue, folder)
            defining = _defining(spec, model.info, entries, catalogue, folder)
        for repeat in range(spec["repeats"]):
            yield Case(point, repeat, spec, model, entries, defining)


def _defining(
    spec: Mapping[str, Any],
    model: ModelInfo,
    entries: Sequence[Entry],
    catalogue: Catalogue,
    folder: Path,
) -> Entry | None:
    if not model.defined_by:
        return None
    if model.defined_by == "*":
        if not (own := [entry for entry in entries if entry.own]):
            raise InputError("model.programs: none is for a PPL in `ppls`. Add an entry for one.")
        return own[0]
    for entry in entries:
        if entry.ppl.name == model.defined_by and not entry.own:
            return entry
    alone = {**spec, "ppls": [{"name": model.defined_by, "inference": {}, "legend": {}}]}
    return replace(read_entries(alone, model, catalogue, folder)[0], place="model")
