"""Describes all that programs can rely on, as facts by name. It uses only public ways in.

`python tests/released/surface.py > tests/released/surface.json` pins a new release.
"""

import argparse
import contextlib
import inspect
import io
import json
import os
import re
import tempfile
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import pplbench

MODULES = (
    "pplbench", "pplbench.worker", "pplbench.testing", "pplbench.models.base_model", "pplbench_pfc",
)  # fmt: skip
HOOKS = ("pplbench_models", "pplbench_ppls", "pplbench_programs")
_RULES = ("default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum")
_PLUGIN = Path(__file__).with_name("seed_ledger.py")


def breaks(released, current):
    """The released facts that no longer hold. Anything optional may be added."""

    def holds(name, was):
        if name not in current:
            return False
        if name.endswith(" requires"):
            return set(current[name]) <= set(was)
        if name.endswith(" allows"):
            return all(value in current[name] for value in was)
        if name.endswith(" in order"):
            return [value for value in current[name] if value in was] == was
        return current[name] == was

    return {k: (was, current.get(k, "gone")) for k, was in released.items() if not holds(k, was)}


def module_facts(name):
    module = import_module(name)
    public = getattr(module, "__all__", None) or [n for n in vars(module) if n[0] != "_"]
    for member in public:
        yield from object_facts(f"{name}.{member}", getattr(module, member))


def object_facts(name, thing):
    if isinstance(thing, type):
        yield from _class_facts(name, thing)
    elif inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from _signature_facts(name, thing)
    else:
        yield name, repr(thing) if isinstance(thing, bool | int | str | None) else "exists"


def _class_facts(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith(("pplbench", "tests"))]
    yield f"{name} as a base allows", [b.__name__ for b in cls.__mro__ if b not in ours[1:]]
    yield f"{name} of subclasses requires", sorted(getattr(cls, "__abstractmethods__", ()))
    if inspect.isfunction(cls.__init__) and not getattr(cls, "_is_protocol", False):
        yield from _signature_facts(name, cls)
    fields = getattr(cls, "__dataclass_fields__", ())
    annotated = [member for base in ours for member in inspect.get_annotations(base)]
    yield f"{name} as attributes allows", [n for n in dict.fromkeys(annotated) if n[0] != "_"]
    for member in sorted({member for base in ours for member in vars(base)} - set(fields)):
        if member[0] != "_" or member in ("__len__", "__contains__"):
            yield from object_facts(f"{name}.{member}", getattr(cls, member))


def _signature_facts(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    optional = [p for p in parameters if p.default is not p.empty or p.kind.name[:3] == "VAR"]
    yield f"{name}() requires", [p.name for p in parameters if p not in optional]
    for place, p in enumerate(parameters):
        where = p.kind.name.lower() + f" {place}" * p.kind.name.startswith("POSITIONAL")
        yield f"{name}({p.name})", where
        if p.default is not p.empty:
            yield f"{name}({p.name}) default", repr(p.default)


def command_facts():
    listed = re.findall(r"^  (\w+)  +\w", _output("--help").partition("other commands")[2], re.M)
    for command in ["", *listed]:
        name, actions = f"pplbench {command}".strip(), _parser(command)._actions
        yield f"{name} requires", [a.metavar or a.dest for a in actions if a.required]
        positional = [action for action in actions if not action.option_strings]
        for action in actions:
            for flag in action.option_strings or [f"argument {positional.index(action)}"]:
                kind = type(action).__name__.strip("_").removesuffix("Action")
                yield f"{name} {flag}", [kind, action.nargs, action.default]
                if action.choices:
                    yield f"{name} {flag} allows", list(action.choices)


def _parser(command):
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as helped:
        _output(*filter(None, [command, "--help"]))
    return helped.call_args.args[0]


def _output(*arguments):
    (script,) = entry_points(group="console_scripts", name="pplbench")
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        script.load()([str(argument) for argument in arguments])
    return out.getvalue()


def spec_facts():
    schema = json.loads(_output("schema"))
    yield from schema_facts("spec", schema)
    for point in entry_points(group="pplbench"):
        if point.dist.name == "pplbench":
            plugin = point.load()
            for hook in (hook for hook in HOOKS if hasattr(plugin, hook)):
                for record in getattr(plugin, hook)():
                    yield from _record_facts(record)


def _record_facts(record):
    if isinstance(record, pplbench.Program):
        for method in record.methods or ["any method"]:
            yield f"program of {record.model} in {record.ppl} for {method}", "exists"
    elif isinstance(record, pplbench.ModelInfo):
        yield f"model {record.name} as names allows", list(record.aliases)
        yield from schema_facts(f"model {record.name} args", {"properties": record.args})
        yield from schema_facts(f"model {record.name} data", record.data or {})
    elif isinstance(record, pplbench.PPL):
        yield f"ppl {record.name} as names allows", list(record.aliases)
        yield f"ppl {record.name} as compile_args allows", list(record.compile_args or ())
        for method in record.methods:
            name = " ".join(filter(None, ["ppl", record.name, method.name, method.backend]))
            yield f"{name} kind", method.kind
            yield from schema_facts(name, {"properties": method.infer_args or {}})


def schema_facts(name, schema):
    yield name, {rule: schema[rule] for rule in _RULES if rule in schema}
    if "properties" in schema:
        yield f"{name} requires", schema.get("required", [])
    if kinds := schema.get("type"):
        yield f"{name} as types allows", [kinds] if isinstance(kinds, str) else kinds
    if "enum" in schema:
        yield f"{name} allows", schema["enum"]
    for key, inner in schema.get("properties", {}).items():
        yield from schema_facts(f"{name}.{key}", inner)
    if isinstance(schema.get("items"), dict):
        yield from schema_facts(f"{name}[]", schema["items"])


def run_facts():
    """From real runs of a plugin that uses all three hooks, and writes down every seed."""
    with tempfile.TemporaryDirectory() as name:
        folder, nuts = Path(name), {"name": "ledger", "inference": {"class": "nuts"}}
        spec = {
            "plugins": [str(_PLUGIN)],
            "model": {"class": "ledger"},
            "seed": 7,
            "trials": 2,
            "iterations": 40,
            "figures": {"generate_pll": False},
            "ppls": [nuts],
        }

        def seeds(spec, *command):
            (folder / "spec.json").write_text(json.dumps(spec))
            (ledger := folder / "ledger").write_text("")
            variables = {"SEED_LEDGER": str(ledger), "PPLBENCH_CACHE": str(folder / "cache")}
            with mock.patch.dict(os.environ, variables):
                _output(*command, folder / "spec.json", "--out", folder / (*command, "run")[0])
            return list(dict.fromkeys(ledger.read_text().splitlines()))

        seeded = nuts | {"seed": 3, "legend": {"name": "seeded"}}
        yield "seeds of repeats", seeds(spec | {"repeats": 2, "ppls": [nuts, seeded]})
        yield "seeds of a calibration", seeds(spec, "calibrate", "--simulations", 20)
        given = {"model": {"class": "ledger", "seed": 5}, "reference": {"auto": {"name": "ledger"}}}
        yield "seeds of a reference", seeds(spec | given)
        run = pplbench.load(folder / "run")
        yield "row keys in order", list(run.rows[0])
        yield "columns in order", [n for n in run.summary() if not n.startswith("versions.")]
        yield "fit folder", run.rows[0]["fit"]


def as_json(*sources):
    facts = {name: fact for source in sources for name, fact in source}
    return json.loads(json.dumps({k: v for k, v in facts.items() if v or "allows" not in k}))


if __name__ == "__main__":
    facts = as_json(*map(module_facts, MODULES), command_facts(), spec_facts(), run_facts())
    lines = [f"{json.dumps(name)}: {json.dumps(fact)}" for name, fact in sorted(facts.items())]
    print("{\n" + ",\n".join(lines) + "\n}")
