"""From a spec to its cases and entries. All bad input is found here, before any work."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pplbench.errors import InputError, suggest
from pplbench.plan.cases import Case, CaseData, Fit, ModelChoice
from pplbench.plan.entries import read_entries
from pplbench.plan.references import require_reference
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover
from pplbench.spec.reading import plain, read_spec
from pplbench.spec.schema import SPEC
from pplbench.spec.sweep import expand
from pplbench.spec.validation import validated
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
        return self._latest


def make_plan(source: SpecSource, folder: Path | None = None) -> Plan:
    """Read and check a spec, and try out its data. Raises `InputError`."""
    written, home = read_source(source)
    if isinstance(source, Mapping):
        return _plan(written, folder or home)
    try:
        return _plan(written, home)
    except InputError as error:
        raise InputError(f"{Path(source)}: {error}") from error.__cause__


def read_source(source: SpecSource) -> tuple[Any, Path]:
    """The spec as it was written, and the folder that its paths are relative to."""
    if isinstance(source, Mapping):
        return plain(source), Path.cwd()
    return read_spec(Path(source)), Path(source).absolute().parent


def _plan(written: Any, folder: Path) -> Plan:
    _refuse_too_many_fits(written)
    spec = validated(written, SPEC, folder=folder)
    catalogue = discover(spec["plugins"])
    plan = Plan(written, spec, folder, catalogue, list(_cases(written, catalogue, folder)))
    with threadpool_limits(1):  # As in the run, since threads can change how data are rounded.
        described: dict[str, str] = {}
        loaded: dict[str, Case] = {}
        # Backwards, so that the data set left in memory is the one needed first.
        for case in reversed(plan.cases):
            if case.repeat == 0:
                require_reference(case, plan.data(case), catalogue, described)
                _refuse_idle_sweep(case, plan.data(case), loaded)
                for entry in case.entries:
                    plan.data(case).require_room_for(entry)
    return plan


def _refuse_idle_sweep(case: Case, data: CaseData, loaded: dict[str, Case]) -> None:
    """`n` and `k` size generated data. Cases must not bear sizes that their table lacks."""
    args = case.model.args
    if case.model.source is None or not any(path.startswith("model") for path in case.point):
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
    axes = [values for values in (spec.get("ppls"), *sweep.values()) if isinstance(values, list)]
    repeats = spec["repeats"] if isinstance(spec.get("repeats"), int | float) else 1
    if (fits := math.prod(map(len, axes)) * int(repeats)) > MAX_FITS:
        count = f"{fits:,}" if fits < 10**30 else "over 1e30"
        raise InputError(
            f"sweep, repeats and ppls make {count} fits, and the limit is {MAX_FITS:,}. "
            "Split the study into several specs."
        )


def _cases(written: Any, catalogue: Catalogue, folder: Path) -> Iterator[Case]:
    for point, swept in expand(written):
        try:
            spec = validated(swept, SPEC, folder=folder)
            model = ModelChoice.read(spec["model"], catalogue, folder)
            entries = read_entries(spec, model.info.name, catalogue, folder)
        except InputError as error:
            if not point:
                raise
            raise InputError(f"sweep at {point}: {error}") from None
        for repeat in range(spec["repeats"]):
            yield Case(point, repeat, spec, model, entries)
