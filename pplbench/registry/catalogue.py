"""Everything that the plugins registered, and look-ups that explain a miss."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import PPL, ModelInfo, Program, Sampler, Suite, Tool, Unsupported
from pplbench.registry.code import CodeIndex

_Named = TypeVar("_Named", ModelInfo, PPL, Suite)


@dataclass(frozen=True)
class Owner:
    name: str
    source: str
    local: bool = False

    def __str__(self) -> str:
        return f"plugin {self.name!r} ({self.source})"


@dataclass(frozen=True)
class Broken:
    owner: Owner
    cause: str

    def __str__(self) -> str:
        return f"The {self.owner} is broken: {self.cause.rstrip('.')}."


@dataclass
class Catalogue:
    records: list[tuple[Owner, Any]] = field(default_factory=list)
    broken: list[Broken] = field(default_factory=list)
    code: CodeIndex = field(default_factory=CodeIndex)
    displaced: dict[str, Owner] = field(default_factory=dict)
    """The names of models that gave way, and to whom."""

    def add(self, owner: Owner, records: Iterable[Any]) -> None:
        self.records += [(owner, record) for record in records]

    def give_way(self) -> None:
        """A name that a release adds must not break the plugins that already use it."""
        named = [(o, r) for o, r in self.records if isinstance(r, ModelInfo | Sampler)]
        firm = {
            (type(record), name): owner
            for owner, record in named
            if not record.gives_way
            for name in (record.name, *getattr(record, "aliases", ()))
        }
        for owner, record in named:
            if record.gives_way and (rival := firm.get((type(record), record.name))):
                self.records.remove((owner, record))
                if isinstance(record, ModelInfo):
                    self.displaced[record.name] = rival
                    self.records = [
                        (o, r)
                        for o, r in self.records
                        if (o, getattr(r, "model", None)) != (owner, record.name)
                    ]

    @property
    def models(self) -> list[ModelInfo]:
        return [record for _, record in self.records if isinstance(record, ModelInfo)]

    @property
    def ppls(self) -> list[PPL]:
        return [record for _, record in self.records if isinstance(record, PPL)]

    @property
    def suites(self) -> list[Suite]:
        return [record for _, record in self.records if isinstance(record, Suite)]

    @property
    def tools(self) -> dict[str, Tool]:
        methods = [method for ppl in self.ppls for method in ppl.methods]
        return {tool.name: tool for method in methods for tool in method.tools}

    @property
    def sampler_names(self) -> list[str]:
        return list(dict.fromkeys(r.name for _, r in self.records if isinstance(r, Sampler)))

    def sampler(self, name: str) -> Sampler:
        """One of `sampler_names`. A spec's own files win over installed plugins."""
        claims = [(o, r) for o, r in self.records if isinstance(r, Sampler) and r.name == name]
        return _only(
            [claim for claim in claims if claim[0].local] or claims, f"the sampler {name!r}"
        )

    def model(self, name: str, place: str = "model.class") -> ModelInfo:
        return self._named(ModelInfo, "model", name, place)

    def ppl(self, name: str, place: str = "ppls") -> PPL:
        return self._named(PPL, "PPL", name, place)

    def suite(self, name: str, place: str = "suite") -> Suite:
        return self._named(Suite, "suite", name, place)

    def programs(self, model: str, ppl: str) -> list[tuple[Owner, Program]]:
        return self._for_pair(Program, model, ppl)

    def program(self, model: str, ppl: str, method: str) -> Program | Unsupported:
        """The program that a method runs. A spec's own files win over installed plugins."""
        offered = self.programs(model, ppl)
        fitting = [(o, p) for o, p in offered if p.methods is None or method in p.methods]
        if not fitting:
            return self._unsupported(model, ppl, method, [program for _, program in offered])
        ranks = [(owner.local, program.methods is not None) for owner, program in fitting]
        best = [pair for pair, rank in zip(fitting, ranks, strict=True) if rank == max(ranks)]
        return _only(best, f"a {ppl} program for {model}")

    def conflicts(self) -> list[str]:
        """A message for each name that two plugins claim."""
        lookups = [(self.model, (model.name,)) for model in self.models]
        lookups += [(self.ppl, (ppl.name,)) for ppl in self.ppls]  # type: ignore[misc]
        lookups += [(self.sampler, (name,)) for name in self.sampler_names]  # type: ignore[misc]
        lookups += [(self.suite, (suite.name,)) for suite in self.suites]  # type: ignore[misc]
        for _, record in self.records:
            if isinstance(record, Program):
                pair = (record.model, record.ppl)
                lookups += [(self.program, (*pair, m)) for m in record.methods or [""]]  # type: ignore[misc]
        messages = []
        for lookup, arguments in lookups:
            try:
                lookup(*arguments)
            except InputError as error:
                messages.append(str(error))
        return list(dict.fromkeys(messages))

    def _named(self, kind: type[_Named], noun: str, name: str, place: str) -> _Named:
        known: list[tuple[Owner, Any]] = [
            item for item in self.records if isinstance(item[1], kind)
        ]
        claims = [(o, item) for o, item in known if name == item.name or name in item.aliases]
        if claims:
            return _only(claims, f"the {noun} {name!r}")
        if culprits := [str(broken) for broken in self.broken if broken.owner.name == name]:
            raise InputError(f"{place}: {' '.join(culprits)} Repair or reinstall it.")
        names = [record.name for _, record in known]
        if "." in name:
            names += [alias for _, record in known for alias in record.aliases]
        hints = " ".join([suggest(name, names), *map(str, self.broken)])
        raise InputError(f"{place}: there is no {noun} {name!r}. {hints}")

    def _for_pair(self, kind: type, model: str, ppl: str) -> list[tuple[Owner, Any]]:
        return [
            (owner, record)
            for owner, record in self.records
            if isinstance(record, kind) and (record.model, record.ppl) == (model, ppl)  # type: ignore[attr-defined]
        ]

    def _unsupported(
        self, model: str, ppl: str, method: str, others: Sequence[Program]
    ) -> Unsupported:
        if others:
            methods = ", ".join(name for program in others for name in program.methods or ())
            reason = f"Its program cannot run under {method!r}; use {methods}."
            return Unsupported(model, ppl, reason)
        for _, declared in self._for_pair(Unsupported, model, ppl):
            return declared
        return Unsupported(model, ppl, "No plugin has a program for this pair; any can add one.")


def _only(claims: Sequence[tuple[Owner, Any]], what: str) -> Any:
    if len(claims) > 1:
        owners = " and the ".join(str(owner) for owner, _ in claims)
        raise InputError(f"The {owners} each register {what}. Rename or uninstall one.")
    return claims[0][1]
