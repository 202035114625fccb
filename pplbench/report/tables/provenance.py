"""What it takes to run fits again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pplbench.report.parts import Cell, Listing, Part, Record, Table
from pplbench.report.study import SavedFit, Source, Study


def provenance(study: Study) -> Iterator[Part]:
    for source in study.sources:
        tab, manifest = source.name * (len(study.sources) > 1), source.manifest
        setups = dict.fromkeys(_setup(f) for f in study.fits if f.run == source.run and f.versions)
        records = [Record(label, [Cell(text) for text in texts]) for label, *texts in setups]
        columns = ["entry", "method", "resources", "versions", "hardware"]
        yield Table("versions", "", tab=tab, columns=columns, records=records)
        note = (
            f"Started {manifest['started']} with pplbench {manifest['pplbench']}, on "
            f"{manifest['hardware']}. {_how_to_run(source)}"
        )
        yield Listing("spec", "The spec", note, tab, _as_text(manifest["spec"]))


def case_specs(study: Study, fits: Sequence[SavedFit]) -> Iterator[Listing]:
    """From each run that has fits of this case, a spec that gives their draws again."""
    sources, repeat = study.sources_of(fits), fits[0].repeat
    for source in sources:
        spec = {k: v for k, v in source.spec_at(fits[0].case).items() if k != "repeats"}
        note = _how_to_run(source)
        if repeat:
            spec["repeats"] = repeat + 1
            note = f"Seeds follow a repeat's number, so this case is the last of these. {note}"
        tab = source.name * (len(sources) > 1)
        yield Listing("case-spec", "The spec of this case", note, tab, _as_text(spec))


def _how_to_run(source: Source) -> str:
    jobs = source.manifest.get("jobs") or 1
    command = "pplbench spec.json" + f" --jobs {jobs}" * (jobs > 1)
    return f"Save it as spec.json, where its paths lead to the same files, and run: {command}"


def _as_text(spec: Mapping[str, Any]) -> str:
    """The page would spell out what cannot be printed in Python's way, which is not JSON's."""
    text = json.dumps(spec, indent=2, ensure_ascii=False)
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def _setup(fit: SavedFit) -> tuple[str, ...]:
    method = f"{fit.ppl} {fit.method}" + f" ({fit.backend})" * bool(fit.backend)
    resources = f"{fit.threads} thread{'s' * (fit.threads > 1)}, {fit.dtype}, {fit.device}"
    versions = ", ".join(f"{name} {version}" for name, version in fit.versions.items())
    resources += "".join(f", {name}={value}" for name, value in fit.environment.items())
    return fit.label, method, resources, versions, fit.hardware or "-"
