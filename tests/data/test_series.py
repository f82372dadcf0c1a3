"""Series against slicing by hand, and users' columns as they really arrive."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt
from rnn_teach.data import Series, padded_batches
from rnn_teach.data.measurements import FOLDER

VALUES = np.random.default_rng(0).normal(300, 5, 40).round(1)
DAYS = pd.date_range("2020-01-01", periods=40)


def with_entry(entry, row=7):
    return [*VALUES[:row], entry, *VALUES[row + 1 :]]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 3), st.sets(st.integers(8, 32)))
def test_the_examples_are_every_gapless_slice_on_one_side_of_the_cut(
    window, horizon, features, gaps
):
    values = np.random.default_rng(1).normal(300, 5, (40, features))
    values[list(gaps), -1] = np.nan
    series = Series(values, window, horizon, held_out=0.25, skip_gaps=True)
    parts = [
        (series.training(), series.training_starts, range(window, 31 - horizon)),
        (series.held_out(), series.held_out_starts, range(30, 41 - horizon)),
    ]
    for (past, future), starts, possible in parts:
        whole = [t for t in possible if not gaps & set(range(t - window, t + horizon))]
        assert starts.tolist() == whole
        for example, t in enumerate(whole):
            assert np.allclose(series.unscale(past[:, example]), values[t - window : t])
            assert np.allclose(series.unscale(future[:, example]), values[t : t + horizon])


def test_nothing_held_out_reaches_training_or_scaling():
    tampered = np.concatenate([VALUES[:32], VALUES[32:] * 1000])
    honest, other = Series(VALUES, 5, 3), Series(tampered, 5, 3, allow_outliers=True)
    assert rt.equal(honest.training(), other.training())
    assert rt.equal(list(honest.batches(50)), list(other.batches(50)))
    assert np.allclose(other.scale(VALUES), (VALUES - VALUES[:32].mean()) / VALUES[:32].std())
    assert not rt.equal(honest.held_out(), other.held_out())


def test_batches_are_seeded_training_examples():
    series = Series(np.arange(40), 3, 2)
    batches = series.batches(20, batch_size=16, seed=1)
    assert len(batches) == 20 and rt.equal(list(batches), list(batches))
    assert not rt.equal(list(batches), list(series.batches(20, batch_size=16, seed=2)))
    frames = np.hstack([series.unscale(np.concatenate(batch))[..., 0] for batch in batches])
    assert {tuple(frame) for frame in frames.T.round()} == {
        tuple(range(start, start + 5)) for start in range(28)
    }


def test_a_constant_feature_and_a_large_offset_keep_their_meaning():
    series = Series(np.stack([np.full(40, 0.1), 1e9 + VALUES], axis=1), 3)
    past, _ = series.training()
    assert np.abs(past[..., 0]).max() < 1e-6
    assert np.allclose(series.unscale(past)[0, :, 1] - 1e9, VALUES[:29], atol=1e-4)


@pytest.mark.parametrize(
    "values",
    [
        VALUES.tolist(),
        VALUES[:, None],
        [f" {value}" for value in VALUES],
        pd.Series(VALUES, index=range(500, 540)),
        pd.Series(VALUES, index=DAYS, dtype="Float64"),
        pd.DataFrame({"level": VALUES}, index=DAYS.to_period()),
    ],
)
def test_any_container_gives_the_same_examples(values):
    assert rt.equal(Series(values, 4).held_out(), Series(VALUES, 4).held_out())


@pytest.mark.parametrize(
    "values",
    [
        with_entry(None),
        with_entry(""),
        with_entry(np.nan),
        pd.Series(with_entry(pd.NA), dtype="Float64"),
        pd.Series(with_entry(None), dtype="string"),
        np.ma.masked_equal(with_entry(-99.0), -99),
    ],
)
def test_any_way_of_marking_a_gap_is_refused_or_skipped(values):
    with pytest.raises(ValueError, match=r"missing 1 of .* position 7\.\nPass skip_gaps"):
        Series(values, 4)
    assert Series(values, 4, skip_gaps=True).training_starts.tolist() == [4, 5, 6, *range(12, 32)]


def spreadsheet():
    rows = "".join(f"{value};x\n".replace(".", ",") for value in VALUES)
    return pd.read_csv(io.StringIO("level;note\n" + rows), sep=";")["level"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Series(with_entry("n/a"), 4), "'n/a', at position 7, is not a number"),
        (lambda: Series(spreadsheet(), 4), r"position 0, is not a number\.\n.*decimal="),
        (lambda: Series(pd.Series(with_entry(None), DAYS), 4), r"7 \(index 2020-01-08"),
        (lambda: Series(pd.DataFrame({"x": VALUES, "day": DAYS}), 4), "0 of column day"),
        (lambda: Series(with_entry(np.inf), 4), "position 7 is infinite"),
        (lambda: Series(with_entry(1j), 4), "is not a number"),
        (lambda: Series(DAYS, 4), "dates or times"),
        (lambda: Series(pd.Series(VALUES, DAYS[::-1]), 4), "position 1 .* oldest first"),
        (lambda: Series("co2.csv", 4), "read_csv"),
        (lambda: Series([[1, 2], [3]], 1), "rows differ in length"),
        (lambda: Series(np.zeros((9, 2, 1)), 1), r"\(time, features\)"),
        (lambda: Series([], 1), r"shaped \(0,\)"),
        (lambda: Series(VALUES, 32), "training part has 32 of the 40 values: too few"),
        (lambda: Series(VALUES, 4, 9), "held-out part has 8 of the 40 values: too few"),
        (lambda: Series(with_entry(None, 31), 9, skip_gaps=True), "Every held-out example"),
        (lambda: Series(VALUES, 0), "window"),
        (lambda: padded_batches([[1], with_entry(np.nan)], [0, 1], 2), "Sequence 1 .* at step 7"),
        (lambda: padded_batches([[1], [2]], pd.Series([0, None]), 2), "Target 1 is missing"),
        (lambda: Series(VALUES, 4).scale(with_entry(None)), "missing value at position 7"),
        (lambda: Series(np.c_[VALUES, VALUES], 4).unscale(np.ones((3, 1))), "has 2 features"),
        (lambda: rt.Vocabulary(pd.Series(["a", None], [5, 9])), r"position 1 \(index 9\)"),
        (lambda: rt.Vocabulary(["a"], unknown="?").encode(["a", np.nan]), "value at position 1"),
        (lambda: rt.Vocabulary("ab").encode(np.nan), "keep_default_na"),
        (lambda: rt.Vocabulary(pd.DataFrame({"words": ["a"]})), "Pick a column"),
    ],
)
def test_bad_data_gets_a_message_that_says_where_and_what_to_do(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("load", "name", "rows", "gaps"),
    [(rt.data.el_nino, "elnino_monthly.csv", 732, 0), (rt.data.co2, "co2_weekly.csv", 2284, 59)],
)
def test_the_bundled_series_are_read_as_pandas_reads_them(load, name, rows, gaps):
    dates, values = load()
    table = pd.read_csv(FOLDER / name)
    assert (len(values), np.isnan(values).sum()) == (rows, gaps)
    assert np.allclose(values, table.iloc[:, 1], equal_nan=True)
    assert dates.astype(str).tolist() == table.iloc[:, 0].tolist()


def test_the_library_does_not_import_pandas():
    code = (
        "import sys, rnn_teach as rt; rt.data.Series(range(9), 2); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("frequency", ["D", "B", "W", "MS", "ME", "QS", "YE", "h", "15min"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Tokyo"])
def test_a_missing_date_counts_as_a_missing_value_in_any_calendar(frequency, zone):
    dates = pd.date_range("2020-03-20", periods=40, freq=frequency, tz=zone)  # clocks change
    whole = pd.Series(VALUES, dates)
    assert rt.equal(Series(whole, 4).training(), Series(VALUES, 4).training())
    short = whole.drop(dates[7])
    with pytest.raises(ValueError, match="Dates are missing before position 7"):
        Series(short, 4)
    with pytest.raises(ValueError, match="Dates are missing before position 7"):
        Series(whole, 4).scale(short)
    skipped = Series(short, 4, held_out=8 / 39, skip_gaps=True)
    assert rt.equal(skipped.training(), Series(with_entry(None), 4, skip_gaps=True).training())


@pytest.mark.parametrize(
    "index",
    [
        DAYS.date,
        DAYS.to_period(),
        DAYS - DAYS[0],
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%d/%m/%Y"),
        DAYS.strftime("%m/%d/%Y"),
        DAYS.strftime("%d %b %Y"),
        pd.date_range("2020", periods=40, freq="MS").strftime("%d/%m/%Y"),
        pd.Index(range(1980, 2020), name="Year"),
        pd.Index(DAYS.strftime("%Y%m%d").astype(int), name="date"),
    ],
)
def test_dates_are_checked_however_the_index_spells_them(index):
    column = pd.Series(VALUES, index)
    assert rt.equal(Series(column, 4).training(), Series(VALUES, 4).training())
    for call in (lambda x: Series(x, 4), Series(column, 4).scale):
        with pytest.raises(ValueError, match="oldest first"):
            call(column.iloc[::-1])
        with pytest.raises(ValueError, match="Dates are missing"):
            call(column.drop(column.index[20:23]))


def test_an_index_of_names_or_row_numbers_says_nothing_about_time():
    for index in ([f"run {n}" for n in range(40)], range(40, 0, -1)):
        assert rt.equal(
            Series(pd.Series(VALUES, index), 4).training(), Series(VALUES, 4).training()
        )


def test_dates_may_be_a_little_late_but_not_uneven():
    late = DAYS + pd.to_timedelta(np.random.default_rng(0).uniform(0, 3, 40), "h")
    assert len(Series(pd.Series(VALUES, late), 4).training_starts) == 28
    extra = DAYS[:-1].insert(5, DAYS[4] + pd.Timedelta("1h"))
    with pytest.raises(ValueError, match="unevenly spaced: the one at position 5"):
        Series(pd.Series(VALUES, extra), 4, skip_gaps=True)


@pytest.mark.parametrize("code", [-999.99, -99.99, -99, -9999, 9999, 999.9, -32768, 1e20, -8888])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_code_for_a_missing_value_is_not_taken_for_a_measurement(code, dtype):
    levels = rt.data.co2()[1]
    coded = np.where(np.isnan(levels), code, levels).astype(dtype)
    for values in (coded, np.diff(coded)):
        with pytest.raises(ValueError, match=r"at position [56], is far from"):
            Series(values, 52, skip_gaps=True)
    clean = Series(levels, 52, skip_gaps=True)
    with pytest.raises(ValueError, match="at position 6, is far from"):
        clean.scale(coded[:9])
    masked = Series(np.ma.masked_values(coded, code), 52, skip_gaps=True)
    assert np.allclose(masked.std, clean.std)
    assert np.allclose(Series(coded, 52, allow_outliers=True).mean, coded[:1827].mean(), 1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_real_spikes_and_trends_pass(seed):
    generator = np.random.default_rng(seed)
    rain = (generator.exponential(20, 500) * (generator.random(500) < 0.1)).round(1)
    for values in [
        rain,
        generator.lognormal(0, 2, 500),
        generator.standard_t(2, 500),
        generator.integers(0, 101, 500),  # 99 is among them
        generator.random(500) < 0.02,
        1.05 ** np.arange(500),
    ]:
        assert np.allclose(Series(values, 4).mean, np.mean(values[:400]))
    rain[seed] = -99
    with pytest.raises(ValueError, match=f"-99, at position {seed},"):
        Series(rain, 4)


def test_columns_are_found_by_name():
    table = pd.DataFrame({"a": VALUES, "b": 1000 + 10 * VALUES[::-1]})
    series, swapped = Series(table, 3), table[["b", "a"]]
    expected = ((table - table[:32].mean()) / table[:32].std(ddof=0)).to_numpy()
    assert np.allclose(series.scale(swapped.assign(note="x")), expected)
    assert np.allclose(series.scale(swapped.iloc[-1]), expected[-1])
    assert np.allclose(series.unscale(pd.DataFrame(expected[:, ::-1], columns=["b", "a"])), table)
    with pytest.raises(ValueError, match=r"\['b'\] are not among"):
        series.scale(table.rename(columns={"b": "c"}))
    assert np.array_equal(rt.data.pad([table, swapped])[0][:, 1], table)


def test_what_a_masked_array_hides_is_missing_everywhere():
    hidden = np.ma.masked_equal([300, 301, 302, 303], 301)
    for call in [
        lambda: Series(VALUES, 3).scale(hidden),
        lambda: Series([np.ma.masked_equal([n, 1], 5) for n in range(20)], 3),
        lambda: padded_batches([hidden], [0], 1),
        lambda: padded_batches([[1]] * 4, hidden, 1),
        lambda: rt.data.text_chunks(hidden, 1, 1),
        lambda: rt.Vocabulary(hidden),
    ]:
        with pytest.raises(ValueError, match="missing"):
            call()
    assert np.isnan(rt.data.pad([hidden])[0][1, 0])


def test_columns_shuffled_apart_are_not_paired_by_position():
    table = pd.DataFrame({"ids": [[1], [2, 3], [4]], "label": [0, 1, 2]})
    with pytest.raises(ValueError, match="different orders"):
        padded_batches(table.ids[::-1], table.label, 2)
