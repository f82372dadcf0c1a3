"""Ranking and surprise against the standard library; text properties against `tokenize`."""

import inspect
import io
import itertools
import keyword
import math
import statistics
import textwrap
import tokenize

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt

quick = settings(max_examples=50, deadline=None, derandomize=True)


@quick
@given(st.integers(0, 10**6), st.sampled_from([1e-200, 1.0, 1e200]))
def test_ranking_is_by_the_size_of_pearsons_correlation(seed, scale):
    random = np.random.default_rng(seed)
    values, labels = random.normal(size=(9, 2, 5)), random.normal(size=(9, 2))
    expected = [
        statistics.correlation(unit.ravel(), labels.ravel()) for unit in np.moveaxis(values, 2, 0)
    ]
    units, correlations = rt.rank_units(scale * values, labels)
    np.testing.assert_allclose(correlations, expected, atol=1e-12)
    assert units.tolist() == sorted(range(5), key=lambda unit: -abs(expected[unit]))


def test_constant_and_overflowed_units_come_last():
    values = [[0.1, np.inf, 3], [0.1, 1, 0], [0.1, 2, 3]]
    units, correlations = rt.rank_units(values, [False, True, False])
    assert (units[0], correlations.tolist()) == (2, [0, 0, pytest.approx(-1)])


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1, 1, 1], "same label"), ([0, 1], "a label for each"), ([0, 1, np.nan], "NaN")],
)
def test_useless_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        rt.rank_units(np.eye(3), labels)


def test_surprise_is_in_bits_and_survives_huge_logits():
    logits = [[math.log(1), math.log(7)], [2000.0, 0.0]]
    np.testing.assert_allclose(rt.surprise(logits, [0, 1]), [3, 2000 / math.log(2)])


def by_tokenize(source):
    starts = [0, *itertools.accumulate(map(len, io.StringIO(source)))]
    string, comment, is_keyword, changes = np.zeros((4, len(source) + 1), int)
    opened = []  # from Python 3.12, tokenize takes f-strings apart
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        span = slice(*(starts[row - 1] + column for row, column in (token.start, token.end)))
        if tokenize.tok_name[token.type] == "FSTRING_START":
            opened.append(span.start)
        if opened:
            string[opened[0] : span.stop] = True
            if tokenize.tok_name[token.type] == "FSTRING_END":
                opened.pop()
            continue
        if token.type == tokenize.OP:
            changes[span] = (token.string in "([{") - (token.string in ")]}")
        string[span], comment[span] = token.type == tokenize.STRING, token.type == tokenize.COMMENT
        is_keyword[span] = keyword.iskeyword(token.string)
    return {
        "inside a string": string[:-1],
        "inside a comment": comment[:-1],
        "inside a keyword": is_keyword[:-1],
        "bracket depth": changes[:-1].cumsum(),
    }


TRICKY = '''def f(a, b={1: [2]}):  # it's (open
    """A "doc" with ) and # in it.

    More prose, it's said.
    """
    return (a + rb'\\'(' + "#]\\\\", \'\'\'x"
\'\'\', '', "two \\
lines") if not b else f"{a[0] or b} is {{"
'''


@pytest.mark.parametrize(
    "source",
    [TRICKY, TRICKY.replace("\n", "\r\n"), inspect.getsource(textwrap.dedent)],
    ids=["tricky", "CRLF", "library"],
)
def test_properties_agree_with_pythons_tokenizer(source):
    found = rt.data.text_properties(source)
    for name, expected in by_tokenize(source).items():
        np.testing.assert_array_equal(found[name], expected, name)


def test_a_slice_that_starts_inside_a_docstring_is_not_read_inside_out():
    source = 2 * TRICKY
    cut = source.index("More prose")
    found, expected = rt.data.text_properties(source[cut:]), by_tokenize(source)
    np.testing.assert_array_equal(found["inside a string"], expected["inside a string"][cut:])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("inside brackets", ")a(b", "0011"),
        ("inside brackets", "it's (a) b", "0000011000"),
        ("inside a string", "x='a\nb", "001100"),
        ("position in the line", "ab\n\nc", "01200"),
        ("indentation", "a\n  b\nc", "0012220"),
    ],
)
def test_unfinished_code_and_prose(name, text, expected):
    assert "".join(str(int(label)) for label in rt.data.text_properties(text)[name]) == expected


@quick
@given(st.text("ab'\"#\\()[]\n \r\té", max_size=30))
def test_any_text_gets_a_label_for_each_character(text):
    found = rt.data.text_properties(text)
    assert {labels.shape for labels in found.values()} == {(len(text),)}
    assert (found["bracket depth"] >= 0).all()
    assert not (found["inside a string"] & found["inside a comment"]).any()


def test_surprise_does_not_take_probabilities_for_logits():
    with pytest.raises(ValueError, match="these are probabilities"):
        rt.surprise([[0.7, 0.2, 0.1]], [0])
