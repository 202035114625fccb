"""Writes `report.html`: our scripts, Plotly's, and the study as JSON, one case at a time."""

import html
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from pplbench.errors import InputError
from pplbench.report.drafts import Drafts
from pplbench.report.page_data import encoded
from pplbench.report.parts import PALETTE, Chart, Panels, Section, colours
from pplbench.report.sections import across_cases, closing, of_case, to_rerun
from pplbench.report.sentences.title import title
from pplbench.report.sentences.verdict import headline, verdict
from pplbench.report.study import SavedFit, Study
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


def write_page(study: Study, path: Path, drafts: Drafts | None = None) -> None:
    library, sentences = _plotly(), headline(study)
    opening = Template((_ASSETS / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(printable(title(study))),
        subtitle=html.escape(_subtitle(study)),
        verdict="".join(f"<p>{html.escape(printable(text))}</p>" for text in sentences),
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
    )
    with replacing(path, durable=False) as partial, partial.open("wb") as page:
        page.write(opening.encode())
        for name, data in _data(study, drafts or Drafts()):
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


class _Encoded(NamedTuple):
    """A section's JSON."""

    title: str
    full: str
    bare: str
    """Without its charts. Empty if nothing is left."""
    has_charts: bool


def case_sections(fits: Sequence[SavedFit], among: int, drafts: Drafts) -> list[_Encoded]:
    """Of one case, in a report of so many fits."""
    made = drafts.of("page", fits, among, lambda: _encoded(of_case(fits, _detail(among))))
    return [_Encoded(*section) for section in made]


def _detail(fits: int) -> float:
    return min(1, _FITS_IN_FULL_DETAIL / fits)


def _data(study: Study, drafts: Drafts) -> Iterator[tuple[str, str]]:
    """Each case gets its share of the bytes that are left."""
    count = total = len(study.fits)
    about = {
        "entries": list(colours(study.fits).items()),
        "palette": PALETTE,
        "cases": [name for name, _ in study.cases],
        "closing": list(closing(study)),
    }
    overview = _encoded(across_cases(study, _detail(total)))
    data = _with(about, "overview", _fitted(overview, _DATA_BYTES * _OVERVIEW_SHARE))
    yield "study", data
    left = _DATA_BYTES - len(data)
    for number, (_, fits) in enumerate(study.cases):
        whole = [*case_sections(fits, total, drafts), *_encoded(to_rerun(study, fits))]
        case = {"verdict": verdict(fits)}
        room = left * len(fits) / count - len(_with(case, "sections", []))
        data = _with(case, "sections", _fitted(whole, room))
        yield f"case-{number}", data
        left, count = left - len(data), count - len(fits)


def _with(others: Mapping[str, Any], key: str, sections: Iterable[str]) -> str:
    return f'{encoded(others)[:-1]},"{key}":[{",".join(sections)}]}}'


def _encoded(sections: Iterable[Section]) -> list[_Encoded]:
    def both(section: Section) -> _Encoded:
        others = [part for part in section.parts if not isinstance(part, Chart | Panels)]
        full, has_charts = encoded(section), len(others) < len(section.parts)
        bare = encoded(replace(section, parts=others)) * bool(others) if has_charts else full
        return _Encoded(section.title, full, bare, has_charts)

    return [both(section) for section in sections]


def _fitted(sections: Sequence[_Encoded], room: float) -> list[str]:
    """Tables and text stay. Sections keep their charts, the smallest first, while there is room."""
    room -= sum(len(section.bare) + 1 for section in sections) + len(_left_out(sections))
    dropped = []
    for section in sorted(sections, key=lambda each: len(each.full) - len(each.bare)):
        if section.has_charts and (room := room - len(section.full) + len(section.bare)) < 0:
            dropped.append(section)
    kept = [section.bare if section in dropped else section.full for section in sections]
    note = _left_out(section for section in sections if section in dropped)
    return [*filter(None, kept), *[note] * bool(dropped)]


def _left_out(sections: Iterable[_Encoded]) -> str:
    titles = ", ".join(section.title for section in sections)
    return encoded(Section("Left out", [], _LEFT_OUT.format(titles)))
