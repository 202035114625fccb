"""The exported tables, through LaTeX itself."""

from tests.report.reading import edited

_LABEL = "[a]*_#$%&{b}~^\\`<|>\"' --é"


def test_every_table_compiles(compiles, normal, sweep, all_failed, cli, tmp_path):
    def awkward(rows):
        loo = {"lpd": -1.0, "se": 0.1, "units": 8, "khat_max": 0.9, "unreliable": 1}
        return [rows[0] | {"label": _LABEL, "loo": loo, "khat": 0.3}, *rows[1:]]

    runs = edited(normal.folder, tmp_path / "run", awkward), sweep.folder, all_failed.folder
    assert cli("report", *runs, "--out", "out", "--export", "tex").status == 0
    tables = sorted(tmp_path.glob("out/**/*.tex"))
    kinds = {"ranks", "repeats", "leaderboard", "estimates", "metrics", "checks", "versions"}
    assert {table.stem.partition("-")[0] for table in tables} == kinds
    done = compiles(tables)
    assert done.returncode == 0, done.stdout[-2000:].decode(errors="replace")

    tables[0].write_text(tables[0].read_text().replace(r"\midrule", r"\midrule a_b"))
    assert compiles(tables[:1]).returncode  # An unescaped label would be noticed.
