"""Writes `report.html`: our scripts, Plotly's, and the study as JSON, one case at a time."""

import html
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from string import Template

from pplbench.errors import InputError
from pplbench.report.page_data import encoded, plain
from pplbench.report.parts import PALETTE, Chart, Panels, Section, colours
from pplbench.report.sections import across_cases, closing, of_case, to_rerun
from pplbench.report.sentences.title import title
from pplbench.report.sentences.verdict import headline, verdict
from pplbench.report.study import Study
from pplbench.report.text import printable
from pplbench.worker.files import replacing

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = (
    "dom", "view", "look", "axes", "charts", "panels", "zoom", "saving", "plots", "tables", "parts",
    "page",
)  # fmt: skip
# With Plotly's 5 MB, the file stays under 10.
_DATA_BYTES, _OVERVIEW_SHARE = 4_400_000, 0.15
_FITS_IN_FULL_DETAIL = 30
_LEFT_OUT = (
    "To keep this file small, it leaves out charts of: {}. "
    "To get every chart, run: pplbench report RUN --export svg"
)


def write_page(study: Study, path: Path) -> None:
    library, sentences = _plotly(), headline(study)
    opening = Template((_ASSETS / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(printable(title(study))),
        subtitle=html.escape(_subtitle(study)),
        verdict="".join(f"<p>{html.escape(printable(text))}</p>" for text in sentences),
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
    )
    with replacing(path, durable=False) as partial, partial.open("wb") as page:
        page.write(opening.encode())
        for name, data in _data(study):
            page.write(f'<script type="application/json" id="{name}">{data}</script>\n'.encode())
        for script in (library, *(_ASSETS / f"{name}.js" for name in _SCRIPTS)):
            with script.open("rb") as source:
                page.write(b"<script>")
                shutil.copyfileobj(source, page)
                page.write(b"</script>\n")
        page.write(b"</body></html>\n")


def _plotly() -> Path:
    """Its script, found without importing it."""
    if not (package := find_spec("plotly")) or not package.origin:
        raise InputError("The report needs Plotly. Run `python -m pip install plotly`.")
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def _subtitle(study: Study) -> str:
    counts = {"run": len(study.sources), "case": len(study.cases), "fit": len(study.fits)}
    facts = [f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n > 1 or noun == "fit"]
    started = max(source.manifest["started"] for source in study.sources)
    return printable(" · ".join([*facts, started[:10]]))


def _data(study: Study) -> Iterator[tuple[str, str]]:
    """Each case gets its share of the bytes that are left."""
    count = len(study.fits)
    detail = min(1, _FITS_IN_FULL_DETAIL / count)
    data = encoded(
        {
            "entries": list(colours(study.fits).items()),
            "palette": PALETTE,
            "cases": [name for name, _ in study.cases],
            "overview": _fitted(across_cases(study, detail), _DATA_BYTES * _OVERVIEW_SHARE),
            "closing": list(closing(study)),
        }
    )
    yield "study", data
    left = _DATA_BYTES - len(data)
    for number, (_, fits) in enumerate(study.cases):
        whole = [*of_case(fits, detail), *to_rerun(study, fits)]
        case = {"verdict": verdict(fits), "sections": []}
        room = left * len(fits) / count - len(encoded(case))
        data = encoded(case | {"sections": _fitted(whole, room)})
        yield f"case-{number}", data
        left, count = left - len(data), count - len(fits)


def _fitted(whole: Iterable[Section], room: float) -> list[Section]:
    """Tables and text stay. Sections keep their charts, the smallest first, while there is room."""
    sections = list(whole)
    bare = [
        replace(s, parts=[part for part in s.parts if not isinstance(part, Chart | Panels)])
        for s in sections
    ]
    full = [replace(section, parts=plain(section.parts)) for section in sections]
    extra = [
        len(encoded(f)) - len(encoded(b)) * bool(b.parts) for f, b in zip(full, bare, strict=True)
    ]
    room -= len(encoded([*(section for section in bare if section.parts), _left_out(sections)]))
    dropped = []
    for place in sorted(range(len(sections)), key=extra.__getitem__):
        if len(bare[place].parts) < len(full[place].parts) and (room := room - extra[place]) < 0:
            dropped.append(place)
    kept = [bare[i] if i in dropped else section for i, section in enumerate(full)]
    kept = [section for i, section in enumerate(kept) if section.parts or i not in dropped]
    return kept + [_left_out(sections[place] for place in sorted(dropped))] * bool(dropped)


def _left_out(sections: Iterable[Section]) -> Section:
    return Section("Left out", [], _LEFT_OUT.format(", ".join(one.title for one in sections)))
