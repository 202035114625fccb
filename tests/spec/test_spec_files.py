"""Spec files as editors save them, and the limits on what they may ask."""

import codecs
import contextlib
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pplbench import InputError
from pplbench.plan.plan import MAX_FITS, make_plan
from pplbench.spec.reading import MAX_BYTES, MAX_DEPTH, read_spec
from tests.support.harness import spec_of

ENCODINGS = {
    "utf-8": b"",
    "utf-8-sig": b"",
    "utf-16": b"",
    "utf-16-be": codecs.BOM_UTF16_BE,
    "UTF-16LE": b"",
    "UTF-16BE": b"",
    "utf-32": b"",
}
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXT
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("specs") / "spec.json"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", [*ENCODINGS, "windows-1252"])
def test_a_spec_means_the_same_however_it_is_saved(file, encoding, newline):
    spec = spec_of({"Müller’s €": {}})
    text = f"\n{json.dumps(spec, indent=chr(9), ensure_ascii=False)} \n\n".replace("\n", newline)
    file.write_bytes(ENCODINGS.get(encoding, b"") + text.encode(encoding))
    assert read_spec(file) == spec


@given(st.dictionaries(TEXT, VALUES), st.sampled_from(list(ENCODINGS)), st.booleans())
def test_any_json_is_read_as_written(file, args, encoding, escaped):
    spec = spec_of({"a": args})
    text = json.dumps(spec, indent=1, ensure_ascii=escaped).replace("\n", "\r\n")
    file.write_bytes(ENCODINGS[encoding] + text.encode(encoding))
    assert read_spec(file) == spec


@given(st.sampled_from(list(ENCODINGS)), st.data())
def test_a_file_that_is_cut_short_or_spoilt_gives_no_traceback(file, encoding, data):
    whole = json.dumps(spec_of()).encode(encoding)
    at = data.draw(st.integers(0, len(whole) - 1))
    file.write_bytes(whole[:at])
    with pytest.raises(InputError, match=r"spec\.json"):
        read_spec(file)
    file.write_bytes(whole[:at] + data.draw(st.binary(max_size=4)) + whole[at + 1 :])
    with contextlib.suppress(InputError):
        assert isinstance(read_spec(file), dict)


def places(node, place=()):
    yield place
    items = (
        node.items()
        if isinstance(node, dict)
        else enumerate(node)
        if isinstance(node, list)
        else ()
    )
    for key, item in items:
        yield from places(item, (*place, key))


FULL = spec_of(seed=1, repeats=1, threads=1, timeout=9, num_warmup=5, sweep={"trials": [2]})
EXTREMES = st.sampled_from([-1, 0, 0.5, 1e308, 10**400, "", "~x/y", "a" * 5000, [[]], {"": {}}])


@given(st.sampled_from(list(places(FULL))[1:]), EXTREMES | VALUES)
def test_any_value_anywhere_is_planned_or_refused_in_words(place, value):
    spec = node = json.loads(json.dumps(FULL))
    for key in place[:-1]:
        node = node[key]
    node[place[-1]] = value
    if place[:2] == ("model", "args") and isinstance(value, int | float) and 1e3 < value < 1e13:
        return  # Data that may well fit, and would take long to make.
    if place == ("repeats",) and isinstance(value, int | float) and 100 < value <= MAX_FITS:
        return
    with contextlib.suppress(InputError):
        assert make_plan(spec).cases


def with_text(text):
    return json.dumps(spec_of({"a": {"x": "HERE"}})).replace('"HERE"', text)


REFUSED = {
    "duplicate key": (with_text('1, "x": 2'), "'x' appears twice"),
    "escaped duplicate": (with_text('1, "\\u0078": 2'), "'x' appears twice"),
    "NaN": (with_text("NaN"), "infer_args.x: NaN"),
    "infinity": (with_text("-Infinity"), "infer_args.x: NaN and infinity"),
    "overflow": (with_text("1e999"), "infer_args.x: NaN and infinity"),
    "half a character": (with_text('"\\ud800"'), "invalid character"),
    "empty": ("", "line 1"),
    "a list": ("[]", "Give a JSON object"),
    "size": (with_text(f'"{"x" * MAX_BYTES}"'), "at most 5 MB"),
    "depth": (with_text("[" * MAX_DEPTH + "]" * MAX_DEPTH), "deeper than 50"),
    "great depth": ("[" * 10**6, "deeper than 50"),
    "deep sweep": (spec_of(sweep={"a." * 5000: [1]}), "deeper than 50"),
    "repeats": (spec_of(repeats=MAX_FITS + 1), "100,001 fits"),
    "grid": (spec_of(sweep={f"a{n}": [1, 2] for n in range(15_000)}), "limit is 100,000"),
    "long sweep": (spec_of(sweep={"a": [{}] * (MAX_FITS + 1)}), "limit is 100,000"),
    "many errors": (spec_of(plugins=[1] * 50_000), "wrong type"),
    "draws": (spec_of(iterations=10**12), "Lower `iterations`"),
    "absurd draws": (spec_of(iterations=10**400), "Lower `iterations`"),
    "swept draws": (spec_of(sweep={"iterations": [40, 10**12, 50]}), "Lower `iterations`"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_in_a_line_before_any_work(cli, name):
    spec, words = REFUSED[name]
    Path("spec.json").write_text(spec if isinstance(spec, str) else json.dumps(spec))
    result = cli("spec.json")
    assert result.status == 2
    assert words in result.err
    assert len(result.err) < 400
    assert not Path("outputs").exists()


def test_a_huge_file_is_not_read_into_memory(file):
    with file.open("wb") as sparse:
        sparse.truncate(2**34)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="at most"):
            read_spec(file)
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_BYTES
    finally:
        tracemalloc.stop()
        file.unlink()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (" \n", "it is empty"),
        ('// mine\n{"trials": 2}', "line 1, column 1: JSON has no comments"),
        ('{"trials": 2, /* few */ "seed": 1}', "no comments"),
        ('{"trials": 2 # few\n}', "no comments"),
        ('{"trials": 2}\n// the end', "no comments"),
        ("{'trials': 2}", "straight double quotes"),
        ('{"save_samples": True}', "true, false and null"),
        ('{"path": "a//b" "seed": 1}', "missing or extra comma"),
    ],
)
def test_text_that_is_not_json_gets_its_own_cause(tmp_path, text, cause):
    (tmp_path / "spec.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_spec(tmp_path / "spec.json")


def test_no_key_of_a_legend_is_ignored_in_silence(caplog):
    def plan_with(**legend):
        return make_plan(spec_of() | {"ppls": [spec_of()["ppls"][0] | {"legend": legend}]})

    for key, meant in {"colour": "color", "nmae": "name", "label": "name"}.items():
        with pytest.raises(
            InputError, match=f"legend: unknown key '{key}'. Did you mean '{meant}'"
        ):
            plan_with(**{key: "red"})
    plan_with(linestyle="--")
    assert "'linestyle' is ignored" in caplog.text
