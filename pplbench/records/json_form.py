"""Records as JSON, and back. Only here is a result's field known by a string."""

import json
import math
from dataclasses import fields
from typing import Any, TypeVar

import msgspec

from pplbench.records.result import Result, Standing

Row = dict[str, Any]
"""A result as users see it: in `summary.json`, and in `Run.rows`."""

T = TypeVar("T")

_FIELDS = [field.name for field in fields(Result)]
_IN_EVERY_ROW = {"rank", *_FIELDS[: _FIELDS.index("data") + 1]} - {"why_unranked"}
_UNRANKED = dict.fromkeys(field.name for field in fields(Standing))


def to_json(value: Any) -> Any:
    """A copy in JSON's types, with None for NaN and infinity."""
    builtins = msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())
    return json.loads(json.dumps(builtins), parse_constant=lambda constant: None)


def from_json(value: Any, record: type[T]) -> T:
    return msgspec.convert(value, record)


def to_row(result: Result) -> Row:
    row = to_json(result)
    standing = dict(row["standing"] or _UNRANKED, reason=row.pop("why_unranked"))
    row |= {"standing": standing, "overall": dict(row["overall"] or _UNRANKED)}
    items = list(row.items())
    items.insert(_FIELDS.index("flags"), ("rank", standing.pop("rank")))
    return dict(items)


def from_row(row: Row) -> Result:
    """Raises `ValueError` if it is not a whole row."""
    try:
        if missing := _IN_EVERY_ROW - row.keys():
            raise KeyError(min(missing))
        read = {
            "standing": _standing(row["standing"] | {"rank": row["rank"]}),
            "why_unranked": row["standing"]["reason"],
            "overall": _standing(row["overall"]),
        }
        cached = row["compile_cached"]  # It is a plugin's word, which may be any truth value.
        read["compile_cached"] = None if cached is None else bool(cached)
        return from_json(row | read, Result)
    except (AttributeError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise ValueError(repr(error)) from None


def _standing(saved: Row) -> Row | None:
    if saved["rank"] is None:
        return None
    return {key: math.nan if value is None else value for key, value in saved.items()}
