"""The encoding of a file that an editor or a spreadsheet saved."""

import codecs

import chardet

_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(raw: bytes) -> str:
    """Bytes that chardet takes for no text count as UTF-8, whose decoder says where they fail."""
    if raw.startswith(codecs.BOM_UTF8):  # chardet overrules the mark if one byte is faulty.
        return "utf-8-sig"
    found = chardet.detect(raw, include_encodings=_USUAL, max_bytes=len(raw) + 1)["encoding"]
    return (found or "utf-8").lower()
