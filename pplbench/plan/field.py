"""A race's entries: each method that can run a program, with the settings that experts try."""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
        named = [(method, method.backend or "") for method in self._implementations]
        tuned = [entrant for method, name in named for entrant in self._tuned(method, name)]
        return [self.default, *tuned, *(self._entrant(m, {}, name) for m, name in named[1:])]

    def entrants(self, backend: str | None, diverges: bool) -> list[Entrant]:
        """The likeliest winners first. A method with a choice runs on `backend`."""
        usual, *others = [self._on(backend, methods) for methods in self._methods()]
        entrants = [self.default, *self._tuned(usual, "", backend)]
        entrants += self._wary(usual, _CAREFUL, WARY) if diverges else []
        for method in others:
            entrants += [self._entrant(method), *self._tuned(method, "", backend)]
            entrants += self._wary(method, WARY) if diverges else []
        return entrants + [self._entrant(m, {}, m.backend or "") for m in self._implementations[1:]]

    @property
    def _implementations(self) -> list[Method]:
        return [method for method in self.entry.candidates if self.installed(method)]

    def _methods(self) -> list[list[Method]]:
        """Each one's installed implementations, and first the default's."""
        ppl, by_name = self.entry.ppl, dict[str, list[Method]]()
        for method in ppl.methods:
            by_name.setdefault(method.name, []).append(method)
        for name in self.catalogue.sampler_names if ppl.target else ():
            by_name.setdefault(name, on_targets(self.catalogue.sampler(name), ppl))
        del by_name[self.entry.method]
        able = [
            [m for m in methods if m.discrete == self.discrete and self.installed(m)]
            for methods in by_name.values()
            if methods[0].kind != "point"
        ]
        # Those that can be tuned to a posterior's shape, then cheap approximations, then the rest.
        others = sorted(
            filter(None, able), key=lambda m: (not _settings(m[0]), m[0].kind == "chains")
        )
        return [self._implementations, *others]

    @staticmethod
    def _on(backend: str | None, methods: Sequence[Method]) -> Method:
        return next((method for method in methods if method.backend == backend), methods[0])

    def _tuned(self, method: Method, name: str, backend: str | None = None) -> Iterator[Entrant]:
        if not name and not _settings(method) and method in self._implementations:
            method = self._on(backend, [*filter(_settings, self._implementations)] or [method])
        for word, infer_args in _settings(method):
            yield self._entrant(method, infer_args, word, name)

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
