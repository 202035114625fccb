"""Users' own programs, and what their PPLs tell about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pplbench.records.result import SameModel

if TYPE_CHECKING:  # It imports xarray, which `pplbench list` must not wait for.
    from pplbench.records.models import Variable


@dataclass(frozen=True)
class OwnProgram:
    """An entry's `program`, `data` and `rename`."""

    written: str
    file: Path
    data: Path | None
    rename: Mapping[str, str]

    @property
    def short_name(self) -> str:
        function = self.written.rpartition(":")[2] if self.file.suffix == ".py" else None
        stem = Path(self.written.rpartition(":")[0] if function else self.written).stem
        return f"{stem}-{function}" if function else stem


@dataclass(frozen=True)
class Surveyed:
    """How one program serves the model."""

    names: Mapping[str, str]
    """Its own name for each of the model's variables."""
    shapes: Mapping[str, tuple[int, ...]]
    """What its trials record, by its own names."""
    same_model: SameModel
    unmatched: bool
    """Whether one of its parameters seems to be the first program's under another name."""
    discrete: bool
    """Whether it lacks a density that gradients could follow."""
    log_lik: Sequence[str]
    """What gives its pointwise log likelihoods."""
    log_lik_needs: Sequence[str]
    """The draws that they are worked out from."""
    why_no_lpd: str | None


@dataclass(frozen=True)
class Survey:
    """A case's programs, as their PPLs see them with its data."""

    variables: Mapping[str, "Variable"]
    programs: Mapping[str, Surveyed | str]
    """By `Entry.program_key`. Text says why one cannot run here."""
    files: Mapping[str, str]
    """The fingerprints of what the model's defining program reads for itself."""
