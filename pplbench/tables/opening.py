"""The bytes of a user's file, unpacked if it is gzipped."""

import gzip
import io
import zlib
from pathlib import Path

from pplbench.errors import InputError, suggest
from pplbench.tables import limits


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError(_not_a_file(path))
        limits.check_size(path.stat().st_size)
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be opened: {error.strerror}.") from None
    return _gunzip(raw) if raw.startswith(b"\x1f\x8b") else raw


def _not_a_file(path: Path) -> str:
    if path.exists():
        return "it is not a file. Give the path of one."
    siblings = [sibling.name for sibling in path.parent.glob("*") if sibling.is_file()]
    hint = suggest(path.name, siblings)
    return f"there is no such file. {hint if hint.endswith('?') else 'Check the path.'}"


def _gunzip(raw: bytes) -> bytes:
    try:
        # The size that gzip records wraps round at 4 GB, so count before keeping anything.
        with gzip.open(io.BytesIO(raw)) as stream:
            while stream.read(1 << 22):
                limits.check_size(stream.tell())
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"its gzip data is damaged ({error}). Copy the file again.") from None
