"""A race's entries: each method that can run a program, with the settings that experts try."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pplbench.plan.entries import Entry, on_targets
from pplbench.plan.references import ACCEPTANCE, WARY
from pplbench.records.plugins import Method
from pplbench.registry.catalogue import Catalogue

_CAREFUL = 0.95


@dataclass(frozen=True)
class Entrant:
    label: str
    ppl: str
    program: str
    method: Method
    infer_args: Mapping[str, Any] = field(default_factory=dict)

    @property
    def exact(self) -> bool:
        """Whether enough draws would make it right."""
        return self.method.kind == "chains" and self.method.exact

    @property
    def item(self) -> dict[str, Any]:
        """In a spec's `ppls`."""
        given = {"backend": self.method.backend, "infer_args": self.infer_args}
        inference = {"class": self.method.name} | {k: v for k, v in given.items() if v}
        entry = {"name": self.ppl, "program": self.program, "inference": inference}
        return entry | {"legend": {"name": self.label}}


@dataclass(frozen=True)
class Stable:
    """The entrants on one program."""

    entry: Entry
    """That program under its PPL's default method."""
    tag: str
    """What sets its labels apart, if there are several programs."""
    first: bool
    discrete: bool
    catalogue: Catalogue
    installed: Callable[[Method], bool]

    @property
    def default(self) -> Entrant:
        default = self._entrant(self._implementations[0])
        return (
            replace(default, label=f"{default.ppl}-{default.method.name}")
            if self.first
            else default
        )

    def probes(self) -> list[Entrant]:
        """The default method on each backend and metric, from which a race takes its bearings."""
        usual = self._implementations
        tuned = [e for method in usual for e in self._tuned(method, method.backend or "")]
        return [self.default, *tuned, *map(self._on_another_backend, usual[1:])]

    def entrants(self, backend: str | None, diverges: bool) -> list[Entrant]:
        """The likeliest winners first. A method with a choice runs on `backend`."""

        def chosen(methods: Sequence[Method]) -> Method:
            return next((method for method in methods if method.backend == backend), methods[0])

        usual = self._implementations
        entrants = [self.default, *self._tuned(chosen([*filter(_settings, usual)] or usual))]
        entrants += [self._on_another_backend(m) for m in usual[1:] if m.backend == backend]
        entrants += self._wary(chosen(usual), _CAREFUL, WARY) if diverges else []
        others = [chosen(methods) for methods in self._other_methods()]
        for method in others:
            entrants += [self._entrant(method), *self._tuned(method)]
        entrants += [e for method in others if diverges for e in self._wary(method, WARY)]
        return entrants + [self._on_another_backend(m) for m in usual[1:] if m.backend != backend]

    @property
    def _implementations(self) -> list[Method]:
        return [method for method in self.entry.candidates if self.installed(method)]

    def _other_methods(self) -> list[list[Method]]:
        """Each one's installed implementations."""
        ppl, by_name = self.entry.ppl, dict[str, list[Method]]()
        for method in ppl.methods:
            by_name.setdefault(method.name, []).append(method)
        own = set(by_name)
        for name in self.catalogue.sampler_names if ppl.target else ():
            # Many chains pay off on a GPU. Here one fit of them could take up a whole round.
            if not (sampler := self.catalogue.sampler(name)).chains:
                by_name.setdefault(name, on_targets(sampler, ppl))
        able = [
            [m for m in methods if m.discrete == self.discrete and self.installed(m)]
            for name, methods in by_name.items()
            if name != self.entry.method and methods[0].kind != "point"
        ]

        def priority(methods: Sequence[Method]) -> tuple[bool, ...]:
            """Those that adapt to a posterior's shape, approximations, then outside samplers."""
            return not _settings(methods[0]), methods[0].kind == "chains", methods[0].name in own

        return sorted(filter(None, able), key=priority)

    def _on_another_backend(self, method: Method) -> Entrant:
        return self._entrant(method, {}, method.backend or "")

    def _tuned(self, method: Method, *words: str) -> list[Entrant]:
        return [self._entrant(method, args, word, *words) for word, args in _settings(method)]

    def _wary(self, method: Method, *rates: float) -> list[Entrant]:
        keys = [key for key in ACCEPTANCE if key in (method.infer_args or {})]
        return [self._entrant(method, {k: rate}, f"{rate:g}") for k in keys for rate in rates]

    def _entrant(
        self, method: Method, infer_args: Mapping[str, Any] | None = None, *words: str
    ) -> Entrant:
        assert self.entry.own
        ppl = self.entry.ppl.name
        label = "-".join(filter(None, [ppl, method.name, *words, self.tag]))
        return Entrant(label, ppl, self.entry.own.written, method, infer_args or {})


def _settings(method: Method) -> list[tuple[str, dict[str, Any]]]:
    """Those that its plugin asks a race to try, each with a word for the label."""
    rules = (method.infer_args or {}).items()
    return [(word, {k: v}) for k, rule in rules for word, v in rule.get("race", {}).items()]
