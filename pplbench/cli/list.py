"""`pplbench list`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from pplbench.execution.runtime import missing_by_method
from pplbench.records.plugins import PPL, Method, ModelInfo, Sampler, Unsupported
from pplbench.registry.catalogue import Catalogue
from pplbench.registry.discovery import discover
from pplbench.report.text import printable, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("plugins", metavar="FILE", nargs="*", help="local plugin files to include")


def execute(args: Namespace) -> int:
    catalogue, console = discover(args.plugins), terminal()
    missing = {ppl.name: missing_by_method(ppl) for ppl in catalogue.ppls}
    methods = [
        (ppl, ", ".join(f"({name})" if why else name for name, why in by_method.items()))
        for ppl, by_method in missing.items()
    ]
    console.print(_table(["model", ""], [(m.name, m.summary) for m in catalogue.models]), "")
    console.print(_table(["PPL", "methods (in brackets: not installed)"], methods), "")
    lacking = _lacking_samplers(catalogue)
    samplers = [f"({name})" if why else name for name, why in lacking.items()]
    targets = ", ".join(ppl.name for ppl in catalogue.ppls if ppl.target)
    if samplers:
        console.print(_table([f"samplers for {targets}"], [[", ".join(samplers)]]), "")
    if suites := [(suite.name, suite.summary) for suite in catalogue.suites]:
        console.print(_table(["suite", ""], suites), "")
    pairs = [
        [model.name, *(_cell(catalogue, model, ppl) for ppl in catalogue.ppls)]
        for model in catalogue.models
    ]
    console.print(_table(["programs", *(name.replace(".", "\n.") for name in missing)], pairs))
    console.print("+ has a program   ~ declares a different model   * takes yours   - has none")
    sections = {
        "Unsupported": [
            f"{record.model} in {record.ppl}: {record.reason}"
            for _, record in catalogue.records
            if isinstance(record, Unsupported)
        ],
        "To get what is missing": [
            f"{ppl}: {why}"
            for ppl, by_method in missing.items()
            for why in dict.fromkeys(filter(None, by_method.values()))
        ]
        + [f"{name}: {why}" for name, why in lacking.items() if why],
        "Plugin problems": [*map(str, catalogue.broken), *catalogue.conflicts()],
    }
    for title, lines in sections.items():
        if lines:
            console.print(Text(f"\n{title}", style="bold"))
            console.print("\n".join(f"  {printable(line)}" for line in lines), soft_wrap=True)
    return 0


def _lacking_samplers(catalogue: Catalogue) -> dict[str, str | None]:
    found = [record for _, record in catalogue.records if isinstance(record, Sampler)]
    methods = [Method(sampler.name, sampler.code, packages=sampler.packages) for sampler in found]
    return missing_by_method(PPL("", methods))


def _cell(catalogue: Catalogue, model: ModelInfo, ppl: PPL) -> str:
    programs = [program for _, program in catalogue.programs(model.name, ppl.name)]
    if not programs:
        return "*" if model.defined_by and ppl.language else "-"
    return "~" if all(program.different_model for program in programs) else "+"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for number, header in enumerate(headers):
        table.add_column(Text(printable(header, lines=True)), overflow="fold", no_wrap=number == 0)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
