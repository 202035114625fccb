"""The encoding of a file that an editor or a spreadsheet saved."""

import codecs

import chardet

_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(raw: bytes) -> str:
    """Bytes that chardet takes for no text count as UTF-8, whose decoder says where they fail."""
    if raw.startswith(codecs.BOM_UTF8):  # chardet overrules the mark if one byte is faulty.
        return "utf-8-sig"
    unpadded = raw.rstrip(b"\0\x1a")  # Old exports end in padding, which looks binary.
    text = raw if b"\0" in unpadded else unpadded
    if found := chardet.detect(text, include_encodings=_USUAL, max_bytes=len(raw) + 1)["encoding"]:
        return found.lower()
    # Unmarked UTF-16 that is mostly not Latin: its zero bytes lean to one side.
    lean = raw[1::2].count(0) - raw[::2].count(0)
    return "utf-8" if abs(lean) <= len(raw) / 8 else "utf-16-le" if lean > 0 else "utf-16-be"
