import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pplbench import InputError, read_table
from pplbench.tables import plain


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("'cat'", "cat"),
        (" 'Smith, J' ", "Smith, J"),
        ("'it''s'", "it's"),
        (r"'it\'s'", "it's"),
        ("'5\" nail'", '5" nail'),
        ("'t Hooft", "'t Hooft"),
        ("kids'", "kids'"),
        ("\"a,'b',c\"", "a,'b',c"),
        ("\"'kept'\"", "'kept'"),
    ],
)
def test_single_quotes_go_and_apostrophes_stay(tmp_path, written, meant):
    (path := tmp_path / "t.csv").write_text(f"'x','name'\n'1',{written}\n2,{written}\n")
    table = read_table(path)
    assert table.text("name").tolist() == [meant] * 2
    assert table.numbers("x").tolist() == [1, 2]


def test_a_feature_that_never_varies_gets_a_note(design):
    notes = design("a,off,on,y\n1,0,5,0\n3,0,5,1\n").notes
    assert [note.partition(" in every row")[0] for note in notes] == [
        "The feature 'off' is zero",
        "The feature 'on' is the same",
    ]


def test_apostrophes_join_no_two_cells(design):
    text = "year,height,x,y\n'98,5',1.5,0\n1999,6,1.6,1\n'97,6',1.7,1\n"
    assert design(text, features=["x"]).x.ravel().tolist() == [1.5, 1.6, 1.7]


def test_a_last_cell_may_be_left_off_only_if_it_is_optional(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y,remark\n1,0\n2,1,odd\n4,0\n")
    assert read_table(path, optional=["Remark"]).numbers("x").tolist() == [1, 2, 4]
    with pytest.raises(InputError, match="row 2 has 2 cells"):
        read_table(path, columns=["x", "y"])


CELLS = [
    "1",
    "-2.5",
    "1.234",
    "12.000",
    "0.125",
    "1e3",
    "1,5",
    "1,234",
    "",
    "NA",
    "cat",
    "1e999",
    "+4",
]
COLUMNS = st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), min_size=8, max_size=8)


@given(COLUMNS, st.sampled_from(",;\t"), st.sampled_from([{}, {"decimal": "."}, {"decimal": ","}]))
def test_wide_tables_read_as_long_ones_do(tmp_path_factory, columns, delimiter, options):
    path = tmp_path_factory.mktemp("wide") / "t.csv"
    rows = [list("abcdefgh"), *zip(*columns, strict=True)]
    path.write_text("\n".join(delimiter.join(f'"{cell}"' for cell in row) for row in rows))

    def outcomes():
        table = read_table(path, options | {"header_row": 1, "delimiter": delimiter})
        for name in table.columns:
            for allow_missing in (False, True):
                try:
                    yield table.is_numeric(name), table.numbers(name, None, allow_missing)
                except InputError as error:
                    yield str(error)
        yield table.notes

    together = list(outcomes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_FEWEST_TOGETHER", np.inf)
        np.testing.assert_equal(together, list(outcomes()))
