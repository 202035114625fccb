"""A short script that runs one fit on the user's own files, without pplbench.

The PPL's plugin writes it, around the lines that load those files and any sampler's own lines.
"""

import io
import re
import sys
import tokenize
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from pplbench.plan.cases import Fit
from pplbench.plan.recipe_loading import Loading, written
from pplbench.records.models import Variable
from pplbench.records.plugins import Located, Method, Program, Sampler, Tool
from pplbench.records.recipes import RecipeRequest
from pplbench.registry.catalogue import Catalogue

_WIDTH = 88
_IMPORT = re.compile(r"(?:import|from) (\w+)")


def recipe_for(
    fit: Fit,
    backend: str | None,
    working: Path,
    variables: Mapping[str, Variable],
    catalogue: Catalogue,
    locate: Callable[[Tool], Located | None] = lambda tool: None,
) -> str | None:
    """The script, to be run from `working`, or None if there is no recipe for this fit.

    It names an outside program by the path that `locate` gives, and otherwise expects it on PATH.
    """
    case, entry = fit
    own, program, resources = entry.own, entry.program, entry.resources
    if not (own and entry.ppl.recipe and case.defining and isinstance(program, Program)):
        return None
    if (resources.dtype, resources.device) != ("float64", "cpu"):
        return None
    method = next((m for m in entry.candidates if m.backend == backend), entry.candidates[0])
    attribute = program.code.rpartition(":")[2] if own.file.suffix == ".py" else ""
    sources = {
        name: source.decode("utf-8-sig", "replace")
        for name, source in catalogue.code.sources(program.code).items()
        if not attribute or name.endswith(".py")
    }
    data = own.data or (case.model.source or {}).get("path")
    loading = Loading(own.file, attribute, sources, data and Path(data), working)
    if (lines := loading.lines(entry.folder)) is None:
        return None
    its_name = {ours: its for its, ours in own.rename.items()}
    request = RecipeRequest(
        method=method.name,
        backend=method.backend,
        infer_args=entry.infer_args_for(method),
        compile_args=entry.compile_args,
        num_warmup=entry.num_warmup,
        num_draws=entry.num_draws,
        chains=entry.trials,
        shapes={its_name.get(name, name): each.shape for name, each in variables.items()},
        tools={tool.name: found.path for tool in method.tools if (found := locate(tool))},
        file=own.file,
        path=written(own.file, working),
        attribute=attribute,
        sources=sources,
        loading=lines,
        json_path=loading.json_path,
    )
    if (sampler := _sampler_behind(method, entry.own_sampler, catalogue)) and sampler.recipe:
        request = replace(request, sampling=catalogue.code.load(sampler.recipe)(request))
    if entry.own_sampler and not request.sampling:
        return None
    script = catalogue.code.load(entry.ppl.recipe)(request)
    return script and _tidied(script)


def _sampler_behind(method: Method, on_target: bool, catalogue: Catalogue) -> Sampler | None:
    """A namesake is not enough: it has the same code or, for a PPL's own method, its library."""
    if method.name not in catalogue.sampler_names:
        return None
    sampler = catalogue.sampler(method.name)
    shared = set(sampler.packages) & set(method.packages)
    return sampler if (sampler.code == method.code if on_target else shared) else None


def _tidied(script: str) -> str:
    """With the imports of all its parts at the top, and no line much too long."""
    lines = script.split("\n")
    modules = {line: found[1] for line in lines if (found := _IMPORT.match(line))}
    standard = {line for line in modules if modules[line] in sys.stdlib_module_names}
    others, body = modules.keys() - standard, [line for line in lines if line not in modules]
    imports = [
        sorted(group, key=lambda line: (line.startswith("from"), line))
        for group in (standard, others)
    ]
    text = "\n\n".join("\n".join(part) for part in (*imports, _wrapped("\n".join(body))))
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def _wrapped(code: str) -> Iterator[str]:
    breaks = _breaks(code)
    for number, line in enumerate(code.split("\n"), 1):
        hanging = " " * (len(line) - len(line.lstrip()) + 4)
        start, indent = 0, ""
        while len(indent) + len(line) - start > _WIDTH:
            fitting = [
                (-depth, column)
                for depth, column in breaks[number]
                if start < column <= start + _WIDTH - len(indent)
            ]
            if not fitting:
                break
            _, end = max(fitting)  # The outermost, and of those the last.
            yield indent + line[start:end].rstrip()
            start, indent = end, hanging
        yield indent + line[start:]


def _breaks(code: str) -> dict[int, list[tuple[int, int]]]:
    """By line, the depth and column of each item in brackets. Python lets a line break there."""
    breaks, depth, in_targets = defaultdict(list), 0, False
    for before, token in pairwise(tokenize.generate_tokens(io.StringIO(code).readline)):
        depth += (before.string in ("(", "[", "{")) - (before.string in (")", "]", "}"))
        in_targets = before.string == "for" or (in_targets and before.string != "in")
        starts = before.string in (",", "(", "{") and token.string not in ")]}"
        if depth and not in_targets and (starts or token.string == "for"):
            breaks[token.start[0]].append((depth, token.start[1]))
    return breaks
