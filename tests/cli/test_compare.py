import json
from pathlib import Path

from tests.support.made_up import row


def summary(name, *rows):
    Path(name).write_text(json.dumps({"format": 1, "results": rows}))
    return name


def test_the_command_writes_markdown_and_warns(cli):
    label = "a|b `@team` <img>"
    base = summary("base.json", row(label, 1), row("gone"))
    new = summary("new.json", row(label, 2, hardware="other", data="e"), row("added"))
    result = cli("compare", base, new)
    assert result.status == 1 and result.out.startswith("### pplbench: 2 of 3 entries regressed")
    assert "differ in hardware (`h`, then `other`)" in result.out and "differ in data" in result.out
    table = [line for line in result.out.splitlines() if line.startswith("|")]
    assert {line.count("|") for line in table} == {8}
    assert table[2].startswith("| `a¦b '@team' <img>` | 1.00 → 2.00 | 2.00 (")
    assert "**slower**" in table[2] and "**missing**" in table[3]
    unchanged = cli("compare", base, base)
    assert unchanged.status == 0 and "Warning" not in unchanged.out


def test_the_heading_says_what_was_shown(cli):
    for trials, heading, strict in [
        (3, "unresolved: a slowdown of up to", 1),
        (20, "no regression", 0),
    ]:
        base, new = (
            summary(f"{version}.json", row("a", trial_s=[1] * trials, versions={"jax": version}))
            for version in ("0.9", "0.10")
        )
        result = cli("compare", base, new)
        assert result.status == 0 and result.out.startswith(f"### pplbench: {heading}")
        assert ("trials would tell" in result.out) == strict and "`jax 0.9 → 0.10`" in result.out
        assert cli("compare", base, new, "--strict").status == strict


def test_bad_input(cli):
    base = summary("base.json", row("a"))
    Path("text.json").write_text("{")
    for arguments, message in [
        ([base, "nowhere"], "not a run folder"),
        ([base, "text.json"], "not a run's summary.json"),
        ([base, summary("thin.json", {"label": "a"})], "lacks figures"),
        ([base, summary("other.json", row("b"))], "run the same spec twice"),
        ([base, base, "--max-slowdown", "0.25"], "write 1.25"),
        ([base, base, "--max-error", "0"], "not above 0"),
        ([base], "Name two runs"),
        ([base, base, "--base", "a", "--new", "a"], "Name two runs"),
        ([base, "--base", "a", "--new", "a"], "Name two entries"),
        ([base, "--base", "a", "--new", "aa"], "has no entry 'aa'"),
        ([summary("two.json", row("a"), row("b")), "--base", "a", "--new", "b"], "interleave"),
    ]:
        result = cli("compare", *arguments)
        assert result.status == 2 and message in result.err
