"""What was made of a case when its fits finished, so that the run's end need not make it again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pplbench.records.json_form import to_json
from pplbench.report.study import SavedFit
from pplbench.worker.files import digest, read_json, write_json


@dataclass(frozen=True)
class Drafts:
    folder: Path | None = None
    """On disk, since a run may have more cases than fit in memory. Without one, none are kept."""

    def of(self, kind: str, fits: Sequence[SavedFit], given: Any, make: Callable[[], Any]) -> Any:
        """The JSON that `make` returns, unless it did so for these very results and `given`."""
        if self.folder is None:
            return make()
        file = self.folder / f"{kind}-{digest([fits[0].case, fits[0].repeat])}.json"
        key = digest(
            [given, [to_json(vars(replace(f, overall=None)) | {"run": None}) for f in fits]]
        )
        if (kept := read_json(file)) and kept["key"] == key:
            return kept["made"]
        file.unlink(missing_ok=True)
        write_json(file, {"key": key, "made": (made := make())}, durable=False)
        return made
