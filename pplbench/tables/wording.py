"""The pieces that the reader's messages share."""

import json
from collections.abc import Sequence

import numpy as np


def quote(text: str) -> str:
    """A user's text, short and with its control characters escaped."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def setting(option: str, value: object) -> str:
    return f'"{option}": {json.dumps(value, ensure_ascii=False)} in model.data'


def listing(items: Sequence[str] | np.ndarray) -> str:
    more = f" and {len(items) - 5:,} more" if len(items) > 5 else ""
    return ", ".join(map(str, items[:5])) + more


def row_list(rows: np.ndarray) -> str:
    return f"{'rows' if len(rows) > 1 else 'row'} {listing(rows)}"
