"""Named numbers and arrays, from CmdStan's JSON or from NPZ. The content tells which."""

import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from pplbench.errors import InputError
from pplbench.tables import limits
from pplbench.tables.decoding import encoding_of
from pplbench.tables.json_arrays import SPECIAL_NUMBERS, converted, too_large
from pplbench.tables.opening import read_bytes
from pplbench.tables.wording import quote

_SAVE = 'Save the data as JSON, such as {"N": 2, "y": [0.5, 1.5]}, or with numpy.savez.'
_FROM_R = "In R, write it as JSON with cmdstanr::write_stan_json."
_OTHER_FORMATS = {
    b"\x93NUMPY": "one NumPy array, without a name. Save it with numpy.savez(path, y=y).",
    b"RDX": f"an R workspace. {_FROM_R}",
    b"X\n\0\0\0": f"an RDS file. {_FROM_R}",
    b"\x80": f"a pickle, which could run code. {_SAVE}",
    b"PAR1": f"a Parquet table. {_SAVE}",
    b"version https://git-lfs": "a Git LFS pointer, without the data. Run git lfs pull.",
}
_R_DUMP = re.compile(r"""^\s*["'`]?[\w.]+["'`]?\s*(<-|=)""", re.MULTILINE)
_TABLE = re.compile(r'\s*(?!"[^"\n]*"\s*:)[^\s{\[/][^{]*?[,;\t\n]\s*"?-?\.?\d')
_TEXT_OR_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[-+]?\b[NnIi][A-Za-z]+')
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, TokenError)


def read_named(path: str | Path) -> dict[str, Any]:
    """Numbers as Python's own, their arrays as int64, float64 or bool, and the rest as JSON."""
    try:
        raw = read_bytes(Path(path))
        return _from_zip(raw) if raw.startswith((b"PK\3\4", b"PK\5\6")) else _from_json(raw)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def named_values(parsed: Mapping[str, Any]) -> dict[str, Any]:
    """What `read_named` makes of this JSON object."""
    return {name: converted(value, name) for name, value in parsed.items()}


def _from_json(raw: bytes) -> dict[str, Any]:
    for start, kind in _OTHER_FORMATS.items():
        if raw.startswith(start):
            raise InputError(f"it is {kind}")
    text = _decode(raw)
    try:
        parsed = _parse(text)
        if not isinstance(parsed, dict):
            raise InputError(f"its top level is not an object, so nothing has a name. {_SAVE}")
        return named_values(parsed)
    except json.JSONDecodeError as error:
        raise InputError(_why_not_json(text, error)) from None
    except RecursionError:
        raise InputError(f"its brackets are nested too deeply. {_SAVE}") from None


def _decode(raw: bytes) -> str:
    encoding = encoding_of(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"line {line} is not {encoding} text. {_SAVE}") from None
    text = text.removeprefix("\ufeff").rstrip("\0\x1a")
    return text if "\n" in text else text.replace("\r", "\n")


def _parse(text: str) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            raise _duplicate(Counter(key for key, _ in pairs).most_common(1)[0][0], text)
        return members

    try:
        return json.loads(text, object_pairs_hook=distinct)
    except json.JSONDecodeError:
        # CmdStan also takes a bare Inf, which Python's parser does not.
        return json.loads(_TEXT_OR_WORD.sub(_quote_number, text), object_pairs_hook=distinct)


def _quote_number(word: re.Match[str]) -> str:
    return f'"{word[0]}"' if word[0] in SPECIAL_NUMBERS else word[0]


def _duplicate(key: str, text: str) -> InputError:
    starts = [found.start() for found in re.finditer(rf'"{re.escape(key)}"\s*:', text)]
    # With more than two, some belong to other objects, as the keys of tuples do.
    lines = sorted({text.count("\n", 0, at) + 1 for at in starts}) if len(starts) == 2 else []
    place = " and ".join(f"line {line}" for line in lines) or "one object"
    return InputError(f"{quote(key)} is given twice, in {place}. Remove one.")


def _why_not_json(text: str, error: json.JSONDecodeError) -> str:
    start = text.lstrip()[:4096]
    if not start:
        return f"it is empty. {_SAVE}"
    if start[0] not in "{[" and _R_DUMP.search(start):
        return f"it is an R dump, not JSON. {_FROM_R}"
    if _TABLE.match(start):
        return f"it is a table, not named numbers and arrays. {_SAVE}"
    rest = error.doc[error.pos : error.pos + 20].partition("\n")[0].strip()
    if not error.doc[error.pos :].strip():
        return f"line {error.lineno}: the JSON ends too soon. Close its brackets, or save it again."
    return (
        f"line {error.lineno}, column {error.colno}: this is not JSON, at {quote(rest)} "
        f"({error.msg}). Correct it: JSON has names in double quotes, commas only between items, "
        "and no comments."
    )


def _from_zip(raw: bytes) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()))
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
            if all(name.endswith(".npy") for name in names):
                return {n[:-4]: _from_npy(archive.read(n), n[:-4]) for n in names}
            if len(names) > 1:
                raise InputError(f"it is a zip file of neither arrays nor one JSON file. {_SAVE}")
            only = archive.read(names[0])
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"its archive is damaged ({error}). Save or copy it again.") from None
    return _from_json(only)


def _from_npy(raw: bytes, name: str) -> Any:
    try:
        array = np.lib.format.read_array(io.BytesIO(raw), allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{quote(name)} is an array of Python objects, which could run code when read. "
            "Save it as numbers or text, as with astype(float) or astype(str)."
        ) from None
    kind = array.dtype.kind
    if kind in "US":
        return array.astype(str).tolist()
    if kind not in "biuf":
        raise InputError(f"{quote(name)} holds {array.dtype} values. Save it as real numbers.")
    if kind == "u" and (huge := array > np.iinfo(np.int64).max).any():
        raise too_large(name, np.argwhere(huge)[0].tolist())
    array = array.astype({"b": bool, "f": np.float64}.get(kind, np.int64), order="C", copy=False)
    return array if array.ndim else array.item()
