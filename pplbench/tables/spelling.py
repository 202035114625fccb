"""When two texts are the same name or the same value."""

import re
import unicodedata
from decimal import Decimal

# What a spreadsheet or NumPy makes of a whole number: 1.0, 1,00 or 1.000e+00. Not 007 or 12e3.
_WHOLE = re.compile(r"-?(0|[1-9][0-9]*)[.,]0+|-?[0-9](\.[0-9]+)?[eE]\+[0-9]{1,2}")
_THOUSAND = re.compile(r"-?[1-9][0-9]{0,2}[.,]000")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """What is left of a text without its case, width, spacing and final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def usual_spellings(texts: list[str], counts: list[int]) -> list[str]:
    """For each text, the most frequent of those that fold alike; at a tie, the first in order."""
    keys = [fold(text) for text in texts]
    if len(set(keys)) == len(keys):
        return texts
    usual: dict[str, str] = {}
    for code in sorted(range(len(texts)), key=lambda code: (-counts[code], texts[code])):
        usual.setdefault(keys[code], texts[code])
    return [usual[key] for key in keys]


def canonical(texts: list[str]) -> list[str]:
    """Each text in the form that it has whichever program saved the file."""
    # Beside a bare 1, the id 1.000 is a thousand.
    has_bare = any(text.isdigit() for text in texts)
    return [_canonical(text, has_bare) for text in texts]


def _canonical(text: str, keep_thousands: bool) -> str:
    if _WHOLE.fullmatch(text) and not (keep_thousands and _THOUSAND.fullmatch(text)):
        number = Decimal(text.replace(",", "."))
        return str(int(number)) if number == int(number) else text
    if text in ("TRUE", "True", "FALSE", "False"):
        return text.lower()
    return unicodedata.normalize("NFC", text)
