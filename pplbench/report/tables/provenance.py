"""Why fits failed, and what it takes to run them again."""

import json
from collections.abc import Iterator, Sequence

from pplbench.report.parts import Cell, Listing, Part, Record, Table
from pplbench.report.sentences.remarks import refusals
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.study import SavedFit, Study

_LOG_LINES, _LOG_BYTES, _MESSAGE_LENGTH = 25, 3000, 1500


def failures(fits: Sequence[SavedFit]) -> Iterator[Listing]:
    for fit in fits:
        if fit.status != "ok":
            title, message = f"{fit.label}: {REASONS[fit.status]}", fit.message or ""
            yield Listing("log", title, message[:_MESSAGE_LENGTH], text=_log_end(fit))
    for refusal in refusals(fits):
        yield Listing("reference", "The reference was refused", refusal)


def _log_end(fit: SavedFit) -> str:
    # A folder may come from anyone. A link in it must not put the reader's files on a shared page.
    log = fit.folder.log.resolve()
    if not (log.is_file() and log.is_relative_to(fit.run.path.resolve())):
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "\n".join(lines[-_LOG_LINES:])


def provenance(study: Study) -> Iterator[Part]:
    for source in study.sources:
        tab, manifest = source.name * (len(study.sources) > 1), source.manifest
        setups = dict.fromkeys(_setup(f) for f in study.fits if f.run == source.run and f.versions)
        records = [Record(label, [Cell(text) for text in texts]) for label, *texts in setups]
        columns = ["entry", "method", "resources", "versions", "hardware"]
        yield Table("versions", "", tab=tab, columns=columns, records=records)
        note = (
            f"Started {manifest['started']} with pplbench {manifest['pplbench']}, on "
            f"{manifest['hardware']}. Save it as spec.json, where its paths lead to the same "
            "files, and run: pplbench spec.json"
        )
        note += f" --jobs {manifest['jobs']}" if (manifest.get("jobs") or 1) > 1 else ""
        spec = json.dumps(manifest["spec"], indent=2, ensure_ascii=False)
        yield Listing("spec", "The spec", note, tab, spec)


def _setup(fit: SavedFit) -> tuple[str, ...]:
    method = f"{fit.ppl} {fit.method}" + f" ({fit.backend})" * bool(fit.backend)
    resources = f"{fit.threads} thread{'s' * (fit.threads > 1)}, {fit.dtype}, {fit.device}"
    versions = ", ".join(f"{name} {version}" for name, version in fit.versions.items())
    return fit.label, method, resources, versions, fit.hardware or "-"
