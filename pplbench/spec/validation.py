"""Checks a value against a JSON Schema, with messages for people, and fills in defaults."""

import json
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from pplbench.errors import InputError, suggest
from pplbench.records.plugins import Schema
from pplbench.spec.reading import dotted

_MOST_ERRORS = 1000  # Only one is shown, and a huge spec could have millions.
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}


def validated(
    value: Any, schema: Schema, place: tuple[Any, ...] = (), folder: Path = Path()
) -> Any:
    """A valid copy of `value` with its defaults, and with paths resolved against `folder`."""
    errors = list(islice(Draft202012Validator(schema).iter_errors(value), _MOST_ERRORS))
    # A misspelt key also causes "required" errors, and is the one to name.
    unknown = [error for error in errors if error.validator == "additionalProperties"]
    if error := best_match(unknown or errors):
        raise InputError(f"{dotted([*place, *error.absolute_path])}: {_explain(error)}")
    return _completed(value, schema, folder)


def _explain(error: ValidationError) -> str:
    schema: Any = error.schema
    rule: Any = error.validator_value
    value: Any = error.instance
    shown = _shortened(json.dumps(value, ensure_ascii=False))
    match error.validator:
        case "additionalProperties":
            known = schema.get("properties", {})
            key = next(key for key in value if key not in known)
            return f"unknown key {_shortened(repr(key))}. {suggest(key, known)}"
        case "required":
            return f"the key {next(key for key in rule if key not in value)!r} is missing. Add it."
        case "enum":
            return f"{shown} is not allowed. {suggest(str(value), map(str, rule))}"
        case "type":
            kinds = rule if isinstance(rule, str) else " or ".join(rule)
            return f"{shown} has the wrong type. Give a JSON {kinds}."
        case bound if bound in _BOUNDS:
            limits = [
                f"{words} {schema[name]}" for name, words in _BOUNDS.items() if name in schema
            ]
            return f"{shown} is out of range. It must be {' and '.join(limits)}."
        case "uniqueItems":
            return f"{shown} repeats a value. Remove the repeat."
        case _:
            return f"{_shortened(error.message, 200)}. {schema.get('description', '')}".strip()


def _shortened(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _completed(value: Any, schema: Any, folder: Path) -> Any:
    if not isinstance(schema, dict):
        return deepcopy(value)
    if isinstance(value, dict):
        rules = schema.get("properties", {})
        defaults = {name: rule["default"] for name, rule in rules.items() if "default" in rule}
        return {k: _completed(v, rules.get(k), folder) for k, v in (defaults | value).items()}
    if isinstance(value, list):
        return [_completed(item, schema.get("items"), folder) for item in value]
    if isinstance(value, str) and schema.get("format") == "path":
        return str(absolute(value, folder))
    # JSON Schema counts 2e4 as an integer; Python does not.
    if isinstance(value, float) and "integer" in schema.get("type", ()) and value.is_integer():
        return int(value)
    return value


def absolute(path: str, folder: Path) -> Path:
    """Links stay as they are: a virtual environment's interpreter is one."""
    return (folder / (Path(path).expanduser() if path.startswith("~/") else path)).absolute()
