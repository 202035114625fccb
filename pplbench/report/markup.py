"""Tables as Markdown and LaTeX, in which users' text stays text."""

import re

from pplbench.report.parts import Cell, Table
from pplbench.report.text import printable

_LATEX = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_{}"},
        # After `\\`, a bracket or a star would be read as its argument. The rest form ligatures.
        **{special: f"{{{special}}}" for special in "[]*-'\""},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "₁": "$_1$",
    }
)


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$@:!#]", r"\\\g<0>", printable(text))

    head, *body = ([escaped(text) for text in line] for line in _grid(table))
    rule = ["---", *["--:"] * (len(table.columns) - 1), *["---"] * (len(head) - len(table.columns))]
    lines = [f"| {' | '.join(cells)} |" for cells in (head, rule, *body)]
    return "\n".join([*lines, "", escaped(_note(table))]).strip() + "\n"


def latex(table: Table) -> str:
    """A bare tabular, for `\\input`. It needs the package booktabs."""
    grid = [[printable(text).translate(_LATEX) for text in line] for line in _grid(table)]
    head, *body = (" & ".join(line) + r" \\" for line in grid)
    columns = "l" + "r" * (len(table.columns) - 1) + "l" * (len(grid[0]) - len(table.columns))
    note = [f"% {printable(_note(table))}"] * bool(_note(table))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*note, *lines, r"\bottomrule", r"\end{tabular}", ""])


def _grid(table: Table) -> list[list[str]]:
    remarked = any(record.remarks for record in table.records)
    lines = [[*table.columns, *["remarks"] * remarked]]
    for record in table.records:
        terms = ", ".join(term for term, _ in record.remarks)
        lines.append([record.name, *map(_text, record.cells), *[terms] * remarked])
    return lines


def _text(cell: Cell) -> str:
    return f"{cell.text} ({cell.detail})" if cell.text and cell.detail else cell.text or cell.detail


def _note(table: Table) -> str:
    remarks = [f"{r.name}, {term}: {why}" for r in table.records for term, why in r.remarks]
    return " ".join([table.note, *remarks]).strip()
