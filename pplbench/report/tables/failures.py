"""Why fits failed, and why a reference is not to be trusted."""

from collections.abc import Iterator, Sequence

from pplbench.report.parts import Listing
from pplbench.report.sentences.remarks import refusals
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.study import SavedFit

_LOG_LINES, _LOG_BYTES, _MESSAGE_LENGTH = 25, 3000, 1500


def failures(fits: Sequence[SavedFit]) -> Iterator[Listing]:
    for fit in fits:
        if fit.status != "ok":
            title, message = f"{fit.label}: {REASONS[fit.status]}", fit.message or ""
            note, log = message[:_MESSAGE_LENGTH], _log_end(fit)
            yield Listing("log", title, note, text=log, entry=fit.label, from_end=True)
    for reason in refusals(fits):
        refused = any(fit.reference.refusal == reason for fit in fits)
        title = "The reference was refused" if refused else "The reference is in doubt"
        yield Listing("reference", title, reason)


def _log_end(fit: SavedFit) -> str:
    # A folder may come from anyone. A link in it must not put the reader's files on a shared page.
    log = fit.folder.log.resolve()
    if not (log.is_file() and log.is_relative_to(fit.run.path.resolve())):
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(lines[-_LOG_LINES:])
