"""Finds what a case's fits are judged by."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from pplbench.errors import InputError
from pplbench.plan.cases import CaseData
from pplbench.plan.references import ReferenceQuality, ready_reference, reference_wanted
from pplbench.records.result import ReferenceUsed, Result
from pplbench.scoring.evidence import Evidence
from pplbench.stats.reference import Reference
from pplbench.workflows.long_run import LongRun, Unconverged
from pplbench.workflows.side_runs import Refused, SideRuns
from pplbench.workflows.territory import Origin, Territory

logger = logging.getLogger(__name__)

# All fits of a data set share its reference, which goes when the data set does.
_found: WeakKeyDictionary[CaseData, dict[str, tuple["Standard", Origin | None]]]
_found = WeakKeyDictionary()


@dataclass(frozen=True)
class Standard:
    """A reference, or why it was refused, or neither if none is wanted."""

    reference: Reference | None = None
    territory: Territory | None = None
    """Of an automatic one."""
    refusal: str | None = None

    @property
    def judge(self) -> Reference | None:
        """The reference, unless it has been found at fault."""
        return None if self._faults else self.reference

    @property
    def used(self) -> ReferenceUsed:
        if not self.reference:
            return ReferenceUsed(refusal=self.refusal)
        return ReferenceUsed(self.reference.source, self.reference.digest, caveats=self._faults)

    @property
    def notes(self) -> Sequence[str]:
        return self.reference.notes if self.reference else ()

    def challenged_by(self, result: Result, evidence: Evidence) -> list[str]:
        """A fit that it finds wrong may be right. Returns the doubts that could not be settled."""
        threshold = result.accuracy.threshold
        if not (self.territory and threshold and result.status == "ok"):
            return []
        if "biased" not in result.flags and result.time_to_accuracy_s is not None:
            return []
        doubt = self.territory.challenge(evidence.draws, f"The draws of {result.label}")
        return [doubt] if doubt else []

    @property
    def _faults(self) -> Sequence[str]:
        return self.territory.faults if self.territory else ()


def standard_for(runs: SideRuns) -> Standard:
    wanted = reference_wanted(runs.case)
    known, key = _found.setdefault(runs.data, {}), json.dumps(wanted, sort_keys=True)
    if key not in known:
        try:
            reference, origin = ready_reference(wanted, runs.data), None
            if not reference and "auto" in wanted:
                reference, origin = LongRun(runs, ReferenceQuality()).reference(wanted["auto"])
                Territory(runs, origin).scout()
            known[key] = Standard(reference), origin
        except OSError:
            raise
        except (Refused, InputError) as error:
            refusal = f"The reference was refused. {error}{_remedy(error)}"
            known[key] = Standard(refusal=refusal), None
            logger.warning("%s", refusal)
    standard, origin = known[key]
    return replace(standard, territory=origin and Territory(runs, origin))


def _remedy(error: Exception) -> str:
    if not isinstance(error, Refused):
        return ""
    tuning = "`draws`, or `name` and `infer_args`," if isinstance(error, Unconverged) else "`name`"
    return f" Set {tuning} under reference.auto; or give a moments file."
