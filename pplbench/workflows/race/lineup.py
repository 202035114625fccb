"""A race's programs, its entrants on them, and the spec of each round."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.execution.executor import Executor
from pplbench.execution.request import make_request, request_key, why_unavailable
from pplbench.plan.entries import Entry
from pplbench.plan.field import Entrant, Stable
from pplbench.plan.languages import identify
from pplbench.plan.plan import Plan, make_plan
from pplbench.plan.seeds import derive
from pplbench.records.plugins import Method
from pplbench.records.request import Dependencies
from pplbench.records.result import Result
from pplbench.registry.discovery import discover
from pplbench.worker.files import digest
from pplbench.workflows.survey import survey


def opening_plan(programs: Sequence[str], data: str | None, seed: int = 0) -> Plan:
    """Each program under its PPL's default. Raises `InputError`."""
    ppls, folder = discover([]).ppls, Path.cwd()
    sources = {s.program: s for s in (identify(written, ppls, folder) for written in programs)}
    model = {"class": "custom", "args": {"log_lik": False}}  # No verdict here rests on it.
    spec = {
        "base_dir": str(folder),
        "model": model | ({"data": {"path": data}} if data else {}),
        "seed": seed,
        "figures": {"generate_pll": False},
        "ppls": [
            {"name": source.ppl.name, "program": program, "legend": {"name": program}}
            for program, source in sources.items()
        ],
    }
    with _in_the_words_of_a_command():
        return make_plan(spec)


class Lineup:
    def __init__(self, opening: Plan, executor: Executor) -> None:
        """Raises `InputError` for a fault in a program or its data."""
        self._opening, self._executor = opening, executor
        for entry in opening.cases[0].entries:
            if why := why_unavailable(entry, executor, build=False):
                raise InputError(f"{entry.label} cannot run here. {why}")
        with _in_the_words_of_a_command():
            survey(opening, executor)
        [case] = opening.cases
        data, kept = opening.data(case), list[Entry]()
        self.barred: list[str] = []
        """A sentence about each program that defines another model than the first."""
        for entry in case.entries:
            if (found := data.surveyed(entry)) and found.same_model.status == "different":
                self.barred.append(
                    f"{entry.label} was left out, since it is not the same model as "
                    f"{case.entries[0].label}. {found.same_model.message}"
                )
            else:
                kept.append(entry)
        self.unchecked = [
            f"{entry.label} could not be checked against {kept[0].label} by its density. Run "
            "`pplbench check` on this race's spec.json to compare their moments."
            for entry in kept[1:]
            if (found := data.surveyed(entry)) and found.same_model.status == "not_checked"
        ]
        self._stables = [
            Stable(
                entry,
                tag,
                first=entry is kept[0],
                discrete=data.is_discrete(entry),
                catalogue=opening.catalogue,
                installed=partial(self._is_installed, entry),
            )
            for entry, tag in zip(kept, _tags(kept), strict=True)
        ]
        self.defaults = [stable.default for stable in self._stables]
        everyone = self.plan(self.entrants([]), {}, "").fits()
        requests = (make_request(fit, data, opening.catalogue.code, executor) for fit in everyone)
        self.key = digest([opening.written, data.problem_digest, [*map(request_key, requests)]])
        """Of all that a race's outcome rests on."""

    def probes(self) -> list[Entrant]:
        return _in_turn([stable.probes() for stable in self._stables])

    def entrants(self, fits: Sequence[Result]) -> list[Entrant]:
        """Given the fits so far, which show each PPL's fastest backend, and any divergences."""
        lists = []
        for stable in self._stables:
            default = stable.default
            usual = [
                fit
                for fit in fits
                if (fit.program, fit.method, fit.status)
                == (default.program, default.method.name, "ok")
            ]
            fastest = min(
                (fit for fit in usual if fit.trials == 1), key=_per_gradient, default=None
            )
            diverges = any(fit.divergences for fit in usual)
            lists.append(stable.entrants(fastest.backend if fastest else None, diverges))
        return _in_turn(lists)

    def plan(
        self,
        entrants: Sequence[Entrant],
        keys: Mapping[str, Any],
        name: str,
        budgets: Mapping[str, float] | None = None,
    ) -> Plan:
        """It always has the defaults, which define the model. Each `name` has seeds of its own."""
        budgets, opening = budgets or {}, self._opening.written
        items = {entrant.label: entrant.item for entrant in [*self.defaults, *entrants]}
        ppls = [
            item | ({"budget": budgets[k]} if k in budgets else {}) for k, item in items.items()
        ]
        seed = derive(opening["seed"], "race", name)
        plan = make_plan({**opening, **keys, "seed": seed, "ppls": ppls})
        survey(plan, self._executor)
        return plan

    def _is_installed(self, entry: Entry, method: Method) -> bool:
        return not self._executor.resolve.why_unavailable(Dependencies.of(entry.ppl, method))


def _tags(entries: Sequence[Entry]) -> list[str]:
    names = [entry.own.short_name if entry.own else "" for entry in entries]
    counts = Counter(names)
    tags = [f"{name}-{n}" if counts[name] > 1 else name for n, name in enumerate(names, 1)]
    return tags if len(tags) > 1 else [""]


def _in_turn(lists: Sequence[Sequence[Entrant]]) -> list[Entrant]:
    """So that no program goes untried if time is short."""
    return [entrant for row in zip_longest(*lists) for entrant in row if entrant]


def _per_gradient(fit: Result) -> float:
    return ((fit.infer_s or 0) - (fit.overhead_s or 0)) / (fit.gradients or 1)


@contextmanager
def _in_the_words_of_a_command() -> Iterator[None]:
    """The user wrote no spec, so its keys would tell them nothing."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"^ppls\[\d+]\.program: ", "", str(error))
        message = re.sub(r"`?model\.data(\.path)?`?", "--data", message)
        message = message.replace(" Paths are relative to the spec's file.", "")
        raise InputError(message) from error.__cause__
