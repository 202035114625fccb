"""What a JAGS program tells from one iteration."""

import re
from contextlib import closing, suppress
from typing import Any

import numpy as np

from pplbench import worker
from pplbench.worker import BadProgram, Data, Declared, Settings
from pplbench_jags import faults, outline
from pplbench_jags.graph import Graph, inputs, source
from pplbench_jags.outline import Relation
from pplbench_jags.terminal import JagsError, Terminal

_SUPPORTS = {
    "binary": {"dbern"},
    "categorical": {"dcat"},
    "count": {"dbin", "dbinom", "dhyper", "dmulti", "dnbinom", "dnegbin", "dpois"},
    "positive": {"dchisq", "dchisqr", "dexp", "dgamma", "dlnorm", "dpar", "dweib", "dweibull"},
    "unit": {"dbeta", "ddirch", "ddirich"},
}
_SHAPE = "..shape"


class Inspection(worker.Inspection):
    first_index = 1

    partly_sampled: dict[str, np.ndarray]
    """For an array of which only some elements are sampled: True for those. The others are
    observed, computed, or undefined and so NaN."""

    def __init__(self, program: Any, data: Data, settings: Settings) -> None:
        code, values = source(program), inputs(program, data)
        try:
            relations = _relations(code, settings)
            faults.require_numbers(code, values)
            faults.require_fixed_data(relations, values)
            relations = [each for each in relations if each.in_model]
            defined = list(dict.fromkeys(each.name for each in relations))
            arrays = [name for name in outline.declared_arrays(code) if name in defined]
            graph = Graph(program, _with_shapes(code, arrays), values, defined, settings)
            with closing(Terminal(settings.tools["jags"], settings.scratch)) as jags:
                faults.require_observations(graph.build(jags), relations, code, values)
                graph.start(jags, data, seed=1)
                jags.run("initialize")
                if not (sampled := graph.unobserved(jags)):
                    raise BadProgram("It has no unobserved stochastic node. Give it one to infer.")
                varying = _descendants(set(sampled), relations)
                for name in (*varying, *(name + _SHAPE for name in arrays)):
                    with suppress(JagsError):  # A loop that never runs defines nothing.
                        graph.monitor(jags, name)
                jags.run("update 1")
                draws = graph.draws(jags)
        except JagsError as error:
            raise BadProgram(faults.explained(error, values)) from None

        self.variables: dict[str, Declared] = {}
        self.partly_sampled = {}
        for name in filter(draws.__contains__, defined):
            own = [each for each in relations if each.name == name]
            # JAGS writes an array of one element as a scalar.
            shape = draws[name].shape[1:] or (1,) * own[0].indexes
            if name in arrays:
                shape = tuple(draws[name + _SHAPE].astype(int).ravel().tolist())
            if name in sampled and not sampled[name].all():
                self.partly_sampled[name] = sampled[name].reshape(shape)
            whole = name in sampled and name not in self.partly_sampled
            support = _support(own) if whole else "real"
            self.variables[name] = Declared(shape, name in sampled, support)
        self.log_lik = ["log_lik"] if "log_lik" in self.variables else []


def _relations(code: str, settings: Settings) -> list[Relation]:
    """Once JAGS has found no syntax error."""
    (settings.scratch / "model.bug").write_text(code, encoding="utf-8")
    with closing(Terminal(settings.tools["jags"], settings.scratch)) as jags:
        jags.run('model in "model.bug"')
    return outline.relations(code)


def _with_shapes(code: str, arrays: list[str]) -> str:
    """The code with a node for each array's shape, and with every line where it was."""
    nodes = "".join(f" {name}{_SHAPE} <- dim({name}) " for name in arrays)
    return re.sub(r"\bmodel\s*\{", rf"\g<0>{nodes}", outline.without_comments(code), count=1)


def _descendants(names: set[str], relations: list[Relation]) -> set[str]:
    """With all that is computed from them."""
    more = {each.name for each in relations if not each.distribution and each.parents & names}
    return names if more <= names else _descendants(names | more, relations)


def _support(relations: list[Relation]) -> str:
    distributions = {each.distribution for each in relations}
    return next((name for name, known in _SUPPORTS.items() if distributions <= known), "real")
