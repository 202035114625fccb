"""Turns text into numbers: a two-valued target into 0 and 1, and categories into indicators."""

import re
from dataclasses import dataclass

import numpy as np

from pplbench.errors import InputError
from pplbench.tables import limits
from pplbench.tables.reader import Table
from pplbench.tables.spelling import canonical, fold
from pplbench.tables.wording import listing, quote, setting

_YES = re.compile(r"y|yes|t|true|on|\+|pos|positive|success|present|ja|wahr|oui|vrai|s[iíì]|sim")
_NO = re.compile(r"n|f|false|off|-|neg|negative|nein|falsch|faux|(no|not|non|none)\b.*")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Indicators:
    """A column of categories. Each but the first, which the intercept stands for, is a feature."""

    names: list[str]
    codes: np.ndarray
    note: str

    def matrix(self) -> np.ndarray:
        return self.codes[:, None] == np.arange(1, len(self.names) + 1)


def code_target(
    table: Table, column: str, positive: str | float | None
) -> tuple[np.ndarray, list[str]]:
    """The target as 0 and 1, and a note of which value became which."""
    values, codes = table.categories(column, "target", merge=False)
    if len(values) > 2:  # Yes and yes can only be one value here.
        values, codes = table.categories(column, "target", merge=True)
    if len(values) > 2:
        by_count = np.argsort(-np.bincount(codes), kind="stable")
        first, second = (quote(values[code]) for code in by_count[:2])
        raise table.error(
            column,
            int(np.isin(codes, by_count[:2], invert=True).argmax()),
            f"is neither {first} nor {second}, and the target must have two values, not "
            f'{len(values):,}. Correct it, or name another column as "target".',
        )
    name = quote(table.find(column))
    if len(values) == 1:
        if positive is not None or values[0] not in ("0", "1"):
            raise table.error(
                column, 0, "is in every row, and the target must have two values. Check the table."
            )
        return np.full(len(codes), int(values[0])), [f"The target {name} is always {values[0]}."]

    one = max(values, key=_positivity) if positive is None else _chosen(values, positive)
    if one is None:
        raise InputError(
            f'{table.path}: "positive" is {positive!r}, but the target {name} holds '
            f"{quote(values[0])} and {quote(values[1])}. Name one of those."
        )
    zero = values[1 - values.index(one)]
    y = (codes == values.index(one)).astype(np.int64)
    if (zero, one) == ("0", "1"):
        return y, []
    swap = f" To swap them, set {setting('positive', zero)}." if positive is None else ""
    return y, [f"In the target {name}, {quote(one)} became 1 and {quote(zero)} became 0.{swap}"]


def _chosen(values: list[str], positive: str | float) -> str | None:
    (wanted,) = canonical([str(positive).strip()])
    alike = [value for value in values if _order(value)[:2] == _order(wanted)[:2]]
    return wanted if wanted in values else next(iter(alike), None)


def _positivity(value: str) -> tuple[int, tuple[float, str, str]]:
    word = fold(value)
    return bool(_YES.fullmatch(word)) - bool(_NO.fullmatch(word)), _order(value)


def _order(value: str) -> tuple[float, str, str]:
    """Numbers by size, then words by the alphabet."""
    plain = fold(value).replace("\u2212", "-").replace(",", ".")
    return (float(plain), "", value) if _NUMBER.fullmatch(plain) else (np.inf, fold(value), value)


def code_categories(table: Table, column: str, declared: bool) -> Indicators:
    """`declared` says that the user listed the column as categorical, however many its values."""
    values, codes = table.categories(column, "features")
    count, rows = len(values), len(table)
    if not declared and (
        count > limits.MAX_CATEGORIES or count > max(rows / 2, 10) or count == rows > 2
    ):
        raise InputError(
            f"{table.path}: the column {quote(column)} has {count:,} different texts in {rows:,} "
            f"rows, such as {quote(values[0])}, so it looks like ids, dates or free text. List the "
            f'other columns under "features", or code it with {setting("categorical", [column])}.'
        )
    order = sorted(range(count), key=lambda code: _order(values[code]))
    baseline, *others = (values[code] for code in order)
    names = [f"{column}={value}" for value in others]
    note = (
        f"One-hot coded {quote(column)} as {listing([quote(name) for name in names])}; "
        f"the baseline is {quote(baseline)}."
        if others
        else f"Left out the column {quote(column)}, which is always {quote(baseline)}."
    )
    return Indicators(names, np.argsort(order)[codes], note)
