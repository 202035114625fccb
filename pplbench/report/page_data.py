"""A report's parts as short JSON, which is safe inside a script element."""

import base64
import io
import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from matplotlib.image import imsave

from pplbench.records.figures import HeatMap, Images, Points
from pplbench.report.image import contact_sheet
from pplbench.report.parts import Part, spaced
from pplbench.report.text import printable

_SHEET_PIXELS = 512


def encoded(value: Any) -> str:
    return json.dumps(plain(value), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def plain(value: Any) -> Any:
    """In JSON's types. A dataclass leaves out the fields that have their default."""
    if isinstance(value, str):
        return value if value.isprintable() else printable(value, lines=True)
    if isinstance(value, np.ndarray):
        return _rounded(value)
    if isinstance(value, float | np.floating):
        return float(f"{value:.10g}") if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Images):
        return {"type": "Images", "name": plain(value.name), "source": _picture(value)}
    if isinstance(value, Points):
        return plain({"type": "Points", "name": value.name, "values": np.transpose(value.values)})
    if not is_dataclass(value):
        return value.item() if isinstance(value, np.generic) else value
    own = {
        field.name: plain(item)
        for field in fields(value)
        if type(item := getattr(value, field.name)) is not type(field.default)
        or item != field.default
    }
    return own | {"type": type(value).__name__} if isinstance(value, Part | HeatMap) else own


def _rounded(array: np.ndarray) -> list[Any]:
    """Four significant digits, and more where the values lie close together."""
    if array.dtype.kind != "f":
        return plain(array.tolist())
    if array.ndim > 1:
        return [_rounded(row) for row in array]
    digits = 8
    if (finite := np.sort(array[np.isfinite(array)])).size >= 8:
        low, high = finite[[finite.size // 4, -finite.size // 4]].tolist()
        if low < high < low + 1e300:
            digits = 4 + max(0, round(math.log10(max(-low, high) / (high - low))))
    return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in array.tolist()]


def _picture(images: Images) -> str:
    sheet = contact_sheet(images)
    shrink = min(1, _SHEET_PIXELS / max(sheet.shape))
    sheet = sheet[np.ix_(*(spaced(size, size * shrink) for size in sheet.shape))]
    imsave(file := io.BytesIO(), sheet, cmap="gray", vmin=0, vmax=1, metadata={"Software": ""})
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
