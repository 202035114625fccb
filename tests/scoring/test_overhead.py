import re

import pytest

from pplbench.report.sentences.verdict import verdict
from pplbench.stats.ranks import ranked
from tests.support.made_up import results, row


@pytest.mark.parametrize(
    ("seconds", "overhead_s", "decides"), [(3, 2.1, True), (3, 0.5, False), (1.05, 0.09, False)]
)
def test_the_verdict_says_if_an_interface_decides_the_order(seconds, overhead_s, decides):
    rows = [row("bare", 1), row("wrapped", seconds, overhead_s=overhead_s)]
    said = " ".join(verdict(ranked(results(rows))))
    assert (
        "interface of wrapped, and not its sampler, that puts it behind bare" in said
    ) == decides


def test_a_large_overhead_is_shown(cli, toy_spec):
    spec = toy_spec(wrapped={"wait": 0.2, "sampler_s": 0.05}, bare={})
    assert re.search(r"not the sampler: \d\d% for wrapped\.", cli(spec, "--out", "out").out)
    shown = cli(spec, "--out", "out", "--verbose").out
    assert "wrapped: overhead" in shown and "bare: overhead" not in shown
