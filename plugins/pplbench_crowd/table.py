"""Reads a long table of labels, one per row, and the gold labels that go with it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pplbench import InputError, Problem, Table, read_table

_ROLES = ("item", "labeler", "label")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_MOST_PARAMETERS = 10**7
# These hold for the gold labels too. The reader's other options describe one file's layout.
_SHARED_OPTIONS = ("encoding", "missing_values", "merge_spellings")


def read_problem(source: Mapping[str, Any], train_frac: float, seed: int) -> Problem:
    """In the ragged layout of `annotations`. The truth is each training item's gold, or -1."""
    names = [source.get(role, role) for role in _ROLES]
    table = read_table(
        source["path"], source, names, [n for n in _gold_names(source) if n not in names]
    )
    columns = [table.find(name, role) for name, role in zip(names, _ROLES, strict=True)]
    if len(set(columns)) < len(columns):
        raise InputError(
            f"model.data: item, labeler and label name the columns {columns}. Name three "
            "different ones."
        )
    encoded = {column: _encode(table.text(column)) for column in columns}
    stray_notes = _check_strays(table, encoded)
    (item, items), (labeler, labelers), (label, categories) = encoded.values()
    if len(categories) < 2:
        raise InputError(
            f"{source['path']}: column {columns[2]!r} has fewer than two different labels. Set "
            "model.data.label to the column of the labelers' answers."
        )
    if len(labelers) * len(categories) ** 2 > _MOST_PARAMETERS:
        raise InputError(
            f"{source['path']}: {len(labelers):,} labelers and {len(categories):,} different "
            f"labels make more than {_MOST_PARAMETERS:,} parameters. Check that model.data.label "
            f"({columns[2]!r}) is a column of classes, or merge the rare ones."
        )
    cut = int(train_frac * len(items))
    if cut < 1:
        raise InputError(
            f"model.args.train_frac: {train_frac} of the {len(items)} items in {source['path']} "
            "leaves none to train on. Raise it."
        )
    trains = np.random.default_rng(seed).permutation(len(items)) < cut
    order, count = np.lexsort((label, labeler, item)), np.bincount(item)
    coords = {"labeler": labelers, "true_category": categories, "obs_category": categories}

    def part(chosen: np.ndarray) -> xr.Dataset:
        rows = order[chosen[item[order]]]
        arrays = {
            "labelers": ("annotation", labeler[rows]),
            "labels": ("annotation", label[rows]),
            "first": ("item", np.cumsum(count[chosen]) - count[chosen]),
            "count": ("item", count[chosen]),
        }
        return xr.Dataset(arrays, coords | {"item": items[chosen]})

    notes = [
        *table.notes,
        *stray_notes,
        f"{len(label):,} labels of {len(items):,} items, by {len(labelers):,} labelers, in "
        f"{len(categories)} classes; {cut:,} items train.",
    ]
    truth = xr.Dataset()
    if source.get("truth"):
        gold, gold_notes = _read_gold(source, items, categories)
        truth = xr.Dataset({"true_label": ("item", gold[trains])}, {"item": items[trains]})
        notes += gold_notes
    return Problem(part(trains), part(~trains), truth, notes)


def _encode(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's index among the sorted ids, and the ids: integers if all are, or else text."""
    codes, ids = pd.factorize(cells)
    ids = np.asarray(ids, str)
    if all(map(_PLAIN_INTEGER.fullmatch, ids)):
        ids = ids.astype(np.int64)
    ids, ranks = np.unique(ids, return_inverse=True)
    return ranks[codes], ids


def _check_strays(table: Table, encoded: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> list[str]:
    """Notes on columns of numbers with one word. A row of such words, as of units, is refused."""
    notes, rows = [], set()
    for column, (codes, ids) in encoded.items():
        if ids.dtype.kind != "U" or len(ids) < 3:
            continue
        words = np.flatnonzero(~np.char.isdigit(np.char.lstrip(ids, "-")))
        if len(words) == 1 and len(found := np.flatnonzero(codes == words[0])) == 1:
            problem = "is the only word in a column of numbers"
            if (row := int(found[0])) in rows:
                remedy = 'If the row is not data, list it under "skip_rows" in model.data.'
                raise table.error(column, row, f"{problem}. {remedy}")
            rows.add(row)
            notes.append(str(table.error(column, row, f"{problem}. It is read as it stands.")))
    return notes


def _gold_names(source: Mapping[str, Any]) -> list[str]:
    """What a column of gold labels may be called."""
    truth = source.get("truth")
    return (
        [truth["column"]] if isinstance(truth, Mapping) and "column" in truth else ["gold", "truth"]
    )


def _read_gold(
    source: Mapping[str, Any], items: np.ndarray, categories: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    own = source["truth"] if isinstance(source["truth"], Mapping) else {"path": source["truth"]}
    path = own.get("path", source["path"])
    same_sheet = own.get("sheet") in (None, source.get("sheet"))
    together = Path(path) == Path(source["path"]) and same_sheet
    shared = source.keys() - {"drop_missing"} if together else source.keys() & _SHARED_OPTIONS
    try:
        options = {key: source[key] for key in shared} | dict(own)
        table = read_table(path, options, [source.get("item", "item"), ...], _gold_names(source))
        item_column, label_column = _gold_columns(table, source, own.get("column"), together)
        table.drop_missing([label_column, item_column] if together else [label_column])
        ids, answers = table.text(item_column, "item"), table.text(label_column, "label")
    except InputError as error:
        hint = ' Options for this file go beside its path: "truth": {"path": ...}.'
        raise InputError(f"{error}{hint * (not together)}") from None
    item = pd.Index(items.astype(str)).get_indexer(ids)
    label = pd.Index(categories.astype(str)).get_indexer(answers)
    known = item >= 0
    if not known.any():
        raise InputError(
            f"{path}: none of its items is in {source['path']}, whose ids look like "
            f"{str(items[0])!r}. Use the same ids in both files."
        )
    if (unseen := known & (label < 0)).any():
        row = unseen.argmax()
        raise InputError(
            f"{path}: item {str(ids[row])!r} has the gold label {str(answers[row])!r}, which no "
            f"labeler gave (they gave {', '.join(categories[:20].astype(str))}). Code the labels "
            "alike in both files, or remove that row."
        )
    gold = np.full(len(items), -1)
    gold[item[known]] = label[known]
    if (clash := known & (gold[item] != label)).any():
        raise InputError(
            f"{path}: item {str(ids[clash.argmax()])!r} has two different gold labels. Keep one."
        )
    notes = [f"Gold labels: {note}" for note in table.notes if not together]
    notes.append(
        f"{(gold >= 0).sum():,} of the {len(items):,} items have a gold label, in {label_column!r}."
    )
    if not known.all():
        notes.append(
            f"{(~known).sum():,} gold labels are of items that nobody labelled, such as "
            f"{str(ids[known.argmin()])!r}. They are ignored."
        )
    return gold, notes


def _gold_columns(
    table: Table, source: Mapping[str, Any], named: str | None, together: bool
) -> tuple[str, str]:
    """Named as in the first file, or plainly. Where one column is left, it may have any name."""

    def name_of(role: str) -> str:
        name = source.get(role, role)
        return role if name not in table and role in table else name

    item = table.find(name_of("item"), "item")
    # In a table of labelers' answers, the label's column is not the gold.
    answers = all(name_of(role) in table for role in _ROLES)
    taken = {table.find(name_of(role)) for role in _ROLES} if answers else {item}
    if named:
        if (column := table.find(named, "truth.column")) in taken:
            raise InputError(f"truth.column: {column!r} holds no gold labels. Name another column.")
        return item, column
    others = [column for column in table.columns if column not in taken]
    golden = [column for column in others if column.casefold() in _gold_names(source)]
    if answers and len(golden) == 1 and (together or _repeats(table.text(item))):
        return item, golden[0]
    if name_of("label") in table and not together:
        return item, table.find(name_of("label"))
    if len(others) == 1 and not together:
        return item, others[0]
    raise InputError(
        f"{table.path}: it is not clear which of its columns holds the gold labels. Name it, as "
        f'in "truth": {{"column": {json.dumps([*golden, *others, "gold"][0])}}}.'
    )


def _repeats(ids: np.ndarray) -> bool:
    return len(set(ids)) < len(ids)
