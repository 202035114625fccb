"""A heat whose time went on starting its fits would finish none."""

from types import SimpleNamespace

import pytest

from pplbench.stats.race import Screening
from pplbench.workflows.race import rounds
from tests.support.made_up import results, row


@pytest.mark.parametrize(("start_s", "entered"), [(1, ["abcdefxy"]), (7, ["abcx"]), (15, [])])
def test_the_second_heat_enters_only_as_many_as_can_start(start_s, entered):
    heat, heats = results([row(label) for label in "abcdefg"]), []
    field = {label: SimpleNamespace(label=label, exact=True) for label in "abcdefgxy"}
    course = SimpleNamespace(
        left_s=150,
        start_s=start_s,
        fits=heat,
        speeds={},
        reference={},
        screening=Screening(heat, field),
        entrants={fit.label: field[fit.label] for fit in heat},
        lineup=SimpleNamespace(entrants=lambda fits: field.values()),
        paced=SimpleNamespace(slots=lambda: [()]),
        once=lambda name, step: step(),
        allow=lambda *times, **shares: None,
        screen=lambda name, picked, *keys: heats.append("".join(e.label for e in picked)) or [],
    )
    assert len(rounds._second_heat(course, heat)) == 3 and heats == entered
