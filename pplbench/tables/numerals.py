"""Numbers as people write them, with either decimal mark and with grouped thousands."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pplbench.tables.grid import matches

_GROUP_MARK = {".": ",", ",": "."}
# Not NFKC, which would read 10² as 102.
_TO_ASCII = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)} | str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\xa0": " ", "\u2009": " ", "\u202f": " "}
)


def _pattern(decimal: str) -> str:
    marks = [f"[{_GROUP_MARK[decimal]}]", " ", "'"]
    wholes = ["[0-9]+", *(f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in marks)]
    if decimal == ".":
        wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # Lakhs and crores.
    digits = f"(?:{'|'.join(wholes)})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return f"[+-]?(?:{digits})(?:[eE][+-]?[0-9]+)?"


NUMBER = f"(?:{_pattern('.')}|{_pattern(',')})"
AMBIGUOUS = "[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 has a value under each mark.
# A number with a sign, currency or unit about it: (12), <0.5, $3, 40%, 7 kg. Not 2nd, 4wd or A1.
_QUANTITY = (
    f"[(<>=~≈≤≥+-]*(?:[$€£¥₹]|[A-Z]{{3}} )? ?{NUMBER}"
    "(?:[^0-9A-Za-z][^0-9]{0,11}[23]?|[kcmµ]?[gmls]|[kKM]|h|min|lbs?)?"
)


def to_ascii(cells: pa.Array) -> pa.Array:
    """The cells with plain digits, signs and spaces, as the patterns expect them."""
    others = pc.invert(pc.string_is_ascii(cells))
    plain = [cell.translate(_TO_ASCII) for cell in cells.filter(others).to_pylist()]
    return pc.replace_with_mask(cells, others, pa.array(plain, cells.type)) if plain else cells


def fits_by_mark(cells: pa.Array) -> dict[str, np.ndarray]:
    """For each decimal mark, the cells that are numbers under it."""
    return {decimal: matches(cells, _pattern(decimal)) for decimal in ".,"}


def certain_mark(cells: pa.Array) -> str | None:
    """The decimal mark under which every cell is a number, if there is just one."""
    marks = [mark for mark, fits in fits_by_mark(to_ascii(cells)).items() if fits.all()]
    return marks[0] if len(marks) == 1 else None


def written_values(cells: pa.Array, decimal: str) -> np.ndarray:
    for mark in (_GROUP_MARK[decimal], " ", "'", "+"):
        cells = pc.replace_substring(cells, mark, "")
    return pc.replace_substring(cells, ",", ".").cast(pa.float64()).to_numpy()


def plain_values(cells: pa.Array) -> np.ndarray | None:
    """The values of a column as programs write it, or None: the quick way for most columns."""
    try:
        cells[:100].cast(pa.float64())  # A cast that fails is slow, so fail on a few.
        values = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def look_numeric(cells: pa.Array) -> bool:
    """Whether numbers make up half of the cells, or half of the distinct values."""
    if plain_values(cells) is not None:
        return True
    counts = cells.value_counts()
    numeric = matches(to_ascii(counts.field("values")), _QUANTITY)
    share_of_cells = np.average(numeric, weights=counts.field("counts").to_numpy())
    return bool(max(numeric.mean(), share_of_cells) >= 0.5)
