"""Reads a spec's JSON strictly, and within limits."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pplbench.errors import InputError
from pplbench.tables.decoding import encoding_of

MAX_BYTES = 5 * 2**20
MAX_DEPTH = 50
_HABITS = {
    ("//", "/*", "#"): "JSON has no comments. Remove this one, and any others.",
    ("'", "\u201c", "\u201d", "\u2018"): 'JSON takes only straight double quotes, as in "text".',
    ("True", "False", "None"): "JSON spells these true, false and null.",
}


def read_spec(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(
            f"{path}: file not found. Check the path, or write a spec with `pplbench init`."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a JSON file that you can read.") from None
    if len(raw) > MAX_BYTES:
        raise InputError(
            f"{path}: a spec may have at most {MAX_BYTES >> 20} MB. Keep data in `model.data`."
        )
    try:
        text = raw.decode(encoding_of(raw))
        return plain(json.loads(text, object_pairs_hook=_without_duplicates))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: {_why_not_json(error)}") from None
    except RecursionError:
        raise InputError(f"{path}: nested deeper than {MAX_DEPTH} levels. Flatten it.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _why_not_json(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "no JSON at line 1: it is empty. Write a spec with `pplbench init`."
    place, rest = f"line {error.lineno}, column {error.colno}", error.doc[error.pos :]
    for starts, cause in _HABITS.items():
        if rest.startswith(starts):
            return f"broken JSON at {place}: {cause}"
    return (
        f"broken JSON at {place}: {error.msg}. Look for a missing or extra comma, quote or bracket."
    )


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise InputError(f"the key {key!r} appears twice in one object. Remove one.")
        result[key] = value
    return result


def plain(value: Any, place: tuple[Any, ...] = ()) -> Any:
    """A copy of `value` made of strict JSON's types, for specs from files and from Python alike."""
    if len(place) > MAX_DEPTH:
        raise InputError(f"{place[0]}: nested deeper than {MAX_DEPTH} levels. Flatten it.")
    if isinstance(value, Mapping):
        return {plain(str(k), place): plain(item, (*place, k)) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, (*place, number)) for number, item in enumerate(value)]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), place)
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{dotted(place)}: NaN and infinity are not JSON. Give a finite number.")
    if isinstance(value, str) and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise InputError(f"{dotted(place)}: {value!r} holds an invalid character. Remove it.")
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"{dotted(place)}: a {type(value).__name__} is not JSON. Use plain values.")


def dotted(place: Any) -> str:
    """A place in a spec, as in `ppls[0].inference.class`."""
    text = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    return text.removeprefix(".") or "the spec"
