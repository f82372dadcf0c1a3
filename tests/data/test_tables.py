"""Tables as people and spreadsheets save them."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnn_teach.data import read_series, read_table

CLEAN = "date,co2_ppm\n2020-01-01,316.1\n2020-01-08,\n2020-01-15,317.25\n"
ROWS = CLEAN.splitlines()


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return write


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        ("CO2, by date\n# weekly\n\n" + CLEAN + ",\n\n", {}),
        (CLEAN.replace("date,co2_ppm", '"Date","CO2 ppm"'), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("08,", "08,N/A"), {}),
        ("\n".join([ROWS[0], *ROWS[:0:-1]]), {}),
        ("\n".join([*ROWS[:2], ROWS[0], *ROWS[2:]]), {}),
        ("\n".join(",".join(row.split(",")[::-1]) for row in ROWS), {}),
        (CLEAN.replace("08,", "08,-999.990"), {"missing": -999.99}),
        (CLEAN.replace("08,", "08,--"), {"missing": ["--", -1]}),
        (CLEAN.replace("2020-01-", "1/2020/"), {"date_format": "%m/%Y/%d"}),
    ],
)
def test_a_series_is_the_same_however_it_was_saved(text, options, file):
    series = read_series(file(text), "date", "co2_ppm", **options)
    assert list(series.index) == list(pd.date_range("2020-01-01", periods=3, freq="7D"))
    np.testing.assert_array_equal(series, [316.1, np.nan, 317.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("co2_ppm", "level"),
            r"no header with the columns \['co2_ppm'\].*date,level",
        ),
        ("", "no header"),
        (ROWS[0], "nothing below"),
        (CLEAN.replace("co2_ppm", "co2_ppm,CO2_ppm"), "exactly one column"),
        (CLEAN.replace("316.1", "316,1"), "line 2: there are 3 fields"),
        (CLEAN.replace("316.1", '"316.1'), "line 2: check the quotation marks"),
        ("Title\n" + CLEAN.replace("316.1", "high"), "line 3, column co2_ppm: 'high' is not"),
        (CLEAN.replace("316.1", '"1,316"'), "line 2.*two readings"),
        (CLEAN.replace("316.1", '"316,1"'), "line 4.*is not a number"),
        (CLEAN.replace("08,", "08,-999.99"), "line 3.*code for a missing value"),
        (CLEAN.replace("2020-01-08", "08/01/2020"), "line 3.*date_format="),
        (CLEAN.replace("-08", "-01"), "line 3.*came before"),
        (CLEAN + "Total,633\n", "line 5.*not a date"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line_and_cause(text, message, file):
    with pytest.raises(ValueError, match=message):
        read_series(file(text), "date", "co2_ppm")


@pytest.mark.parametrize(("decimal", "expected"), [(".", 1316), (",", 1.316)])
def test_the_decimal_mark_can_be_named(decimal, expected, file):
    path = file("day;x\n2020-01-01;1,316")
    assert read_series(path, "day", "x", decimal=decimal).item() == expected


def test_another_encoding_must_be_named(file):
    path = file("word\ncafé", "cp1252")
    with pytest.raises(ValueError, match="encoding="):
        read_table(path, ["word"])
    assert read_table(path, ["word"], encoding="cp1252").word.item() == "café"


def test_quotation_marks_and_null_are_words_and_a_blank_is_refused(file):
    text = 'intent\ttokens\nnull\t" play it "\nNA\t"12 inch\n'
    table = read_table(file(text), ["intent", "tokens"])
    assert table.to_numpy().tolist() == [["null", '" play it "'], ["NA", '"12 inch']]
    with pytest.raises(ValueError, match="line 4, column tokens: '' is blank"):
        read_table(file(text + "play\n"), ["intent", "tokens"])


FIELD = st.text('aé ,;|"', min_size=1).map(lambda field: field.strip() or "b")


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(FIELD, min_size=2, max_size=2), min_size=1, max_size=4),
    st.sampled_from("\t,;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pythons_writer_writes_is_read_back(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["x", "y"], *rows])
    assert read_table(path, ["x", "y"]).to_numpy().tolist() == rows
