"""Rewrites the tables of docs/results.md from the runs of configs/poster/.

Usage: python benchmarks/poster.py [FOLDER]. It holds each spec's run under the spec's name, and is
outputs/poster by default. The page's table `NAME` stands between two lines `<!-- NAME -->`.
"""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

import pplbench
from pplbench.records.result import Result
from pplbench.report.sentences.verdict import REASONS
from pplbench.report.study import best_first
from pplbench.report.text import number
from pplbench.scoring.standings import results_in
from pplbench.store.folder import RunFolder

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "results.md"
CONSTANT_TOPICS = "noisy_or_constant_topics"


class Published(NamedTuple):
    seconds: str
    rates: str
    """Least, median and most n_eff per second."""


# From arXiv:2010.08886, by spec and by the entry that stands for the poster's.
POSTER = {
    "logistic_20k": {
        "beanmachine.graph-nmc": Published("298.64", "21.74, 232.85, 416.98"),
        "stan-nuts": Published("47.06", "21.62, 25.78, 108.63"),
        "jags-gibbs": Published("491.22", "0.17, 0.18, 4.04"),
        "pymc-nuts": Published("48.37", "23.65, 27.10, 67.27"),
    },
    "logistic_200k": {
        "beanmachine.graph-nmc": Published("1167.13", "0.003, 0.004, 0.01"),
        "stan-nuts": Published("10119.02", "0.06, 0.06, 0.34"),
    },
    "noisy_or_300_30": {
        "stan-nuts": Published("37.58", "17.50, 79.83, 80.39"),
        "jags-gibbs": Published("0.17", "15028.96, 17350.35, 18032.36"),
        "pymc-gibbs": Published("38.05", "39.50, 78.83, 79.33"),
    },
    "noisy_or_3000_100": {
        "stan-nuts": Published("438.74", "2.27, 6.84, 7.00"),
        "jags-gibbs": Published("0.68", "3773.66, 4403.28, 4504.26"),
        "pymc-gibbs": Published("298.79", "3.96, 10.04, 14.72"),
    },
    "crowd_annotation": {
        "stan-nuts": Published("484.59", "2.14, 4.22, 10.45"),
        "stan-meanfield": Published("15.23", "0.48, 7.86, 216.35"),
        "stan-fullrank": Published("35.79", "0.12, 0.20, 84.16"),
    },
}


def main(folder: str = "outputs/poster") -> None:
    specs = sorted((ROOT / "configs" / "poster").glob("*.json"))
    runs = {spec.stem: pplbench.load(Path(folder, spec.stem)) for spec in specs}
    tables = {"versions": versions([fit for run in runs.values() for fit in _results(run)])}
    tables[CONSTANT_TOPICS] = constant_topics(runs.pop(CONSTANT_TOPICS))
    tables |= {name: beside_poster(run, POSTER.get(name, {})) for name, run in runs.items()}
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8"), tables), encoding="utf-8")


def filled(page: str, tables: Mapping[str, str]) -> str:
    for name, table in tables.items():
        pieces = re.split(f"(?m)^<!-- {name} -->$", page)
        if len(pieces) != 3:
            sys.exit(f"{PAGE.name} has no place for {name}. Add two lines `<!-- {name} -->`.")
        page = f"<!-- {name} -->".join([pieces[0], f"\n\n{table}\n\n", pieces[2]])
    return page


def _results(run: pplbench.Run) -> list[Result]:
    return results_in(RunFolder(run.folder))


def beside_poster(run: pplbench.Run, published: Mapping[str, Published]) -> str:
    fits = best_first(_results(run))
    measured = {fit.label for fit in fits if fit.status in ("ok", "timeout")}
    if missing := (published.keys() | {fit.label for fit in fits}) - measured:
        sys.exit(
            f"{run.folder} has no result or timeout for {sorted(missing)}. Run its spec again."
        )
    return markdown([_cells(run, fit, published.get(fit.label)) for fit in fits])


def _cells(run: pplbench.Run, fit: Result, published: Published | None) -> dict[str, str]:
    cells = {"entry": fit.label, "rank": str(fit.rank or REASONS[fit.why_unranked or ""])}
    cells |= dict.fromkeys(["s to accuracy", "error", "s a trial", "ESS/s", "R-hat"], "")
    if fit.status == "timeout":
        done = list(_finished_trials(run, fit))
        cells["rank"] = f"timeout, after {len(done)} of {fit.trials} trials"
        cells["s a trial"] = number(fmean(done)) if done else ""
    else:
        cells["s a trial"] = number(fmean(fit.trial_s))
        cells["ESS/s"] = ", ".join(map(number, astuple(fit.ess_per_s)))
        cells["R-hat"] = number(fit.rhat_max, 4)
        if fit.error is not None:
            cells["s to accuracy"] = number(fit.time_to_accuracy_s)
            cells["error"] = number(fit.error, 2)
    seconds, rates = published or ("", "")
    return cells | {"poster: s": seconds, "poster: n_eff/s": rates}


def _finished_trials(run: pplbench.Run, fit: Result) -> Iterator[float]:
    folder, trials = RunFolder(run.folder).fit(fit.fit), range(fit.trials)
    for trial in set(trials) - set(folder.missing_trials(trials)):
        yield folder.read(f"trial-{trial}")["infer_s"]


def constant_topics(run: pplbench.Run) -> str:
    """The poster gave a topic that never changes all the draws, and divided by one trial's time."""
    lines = []
    for fit in _results(run):
        args, draws = fit.case["model.args"], fit.trials * fit.num_draws
        diagnostics = run.diagnostics(fit.label, fit.case)
        ess = diagnostics["active"].sel(metric="ess_bulk").to_numpy()[1:]  # Without the leak
        credited = np.nan_to_num(ess, nan=draws)
        lines.append(
            {
                "words": f"{args['num_words']:,}",
                "topics": str(args["num_topics"]),
                "fan-out": str(args["avg_fanout"]),
                "never change": str(fit.constants),
                "their share of n_eff": f"{credited[np.isnan(ess)].sum() / credited.sum():.0%}",
                "median n_eff/s, as the poster counts": number(
                    np.median(credited) / fmean(fit.trial_s)
                ),
                "median ESS/s": number(fit.ess_per_s.median),
            }
        )
    return markdown(lines)


def versions(fits: Sequence[Result]) -> str:
    lines = {
        (fit.ppl, fit.backend or ""): ", ".join(
            f"{name} {version}" for name, version in fit.versions.items() if name != "numpy"
        )
        for fit in fits
        if fit.status == "ok"
    }
    table = markdown([{"PPL": ppl, "versions": text} for (ppl, _), text in sorted(lines.items())])
    hardware = "; ".join(sorted({fit.hardware for fit in fits if fit.hardware}))
    return f"Hardware: {hardware}.\n\n{table}"


def markdown(lines: Sequence[Mapping[str, str]]) -> str:
    """Empty columns are left out."""
    columns = [column for column in lines[0] if any(line[column] for line in lines)]
    grid = [columns, ["---"] * len(columns), *([line[c] for c in columns] for line in lines)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in grid)


if __name__ == "__main__":
    main(*sys.argv[1:])
