"""A trained model's own token ids, and tokens that `unknown` must not swallow."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text(), min_size=1, unique=True), st.randoms(use_true_random=False))
def test_given_ids_are_kept(tokens, random):
    pairs = random.sample(list(enumerate(tokens)), len(tokens))
    unknown = random.choice([None, *tokens])
    for vocabulary in [
        rt.Vocabulary(tokens, unknown, keep_order=True),
        rt.Vocabulary(dict(pairs), unknown),
        rt.Vocabulary({token: np.int64(number) for number, token in pairs}, unknown),
    ]:
        assert vocabulary.encode(tokens).tolist() == list(range(len(tokens)))
        assert vocabulary.decode(np.arange(len(tokens))) == tokens


def test_a_corpus_is_still_numbered_in_sorted_order():
    corpus = ["the", "cat", "sat", "the"]
    for tokens in (corpus, corpus[:3], set(corpus), Counter(corpus)):
        assert rt.Vocabulary(tokens).tokens == ("cat", "sat", "the")
    assert rt.Vocabulary(Counter(corpus), "?", min_count=2).tokens == ("?", "the")


def test_ids_may_start_at_one_and_the_unknown_token_keeps_its_own():
    vocabulary = rt.Vocabulary({"the": 1, "<unk>": 2, "cat": 3}, unknown="<unk>")
    assert vocabulary.encode(["cat", "dog", "the"]).tolist() == [3, 2, 1]
    assert len(vocabulary) == 4


def test_marks_among_characters_do_not_make_them_words():
    vocabulary = rt.Vocabulary(["<pad>", "[END]", "b", "a", " "], keep_order=True)
    assert vocabulary.encode("ab a[END]").tolist() == [3, 2, 4, 3, 1]


WORDS = rt.Vocabulary(["a", "cat", "sat"], unknown="<u>")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WORDS.encode(pd.Series(["a cat", "cat sat"])), "'a cat', at .*\n.*whole text"),
        (lambda: rt.Vocabulary("emma", unknown="?").encode(["ava"]), "whole text"),
        (lambda: WORDS.encode([1, 2]), "another kind"),
        (lambda: rt.Vocabulary({"a": 2, "b": 2}), "Counter"),
        (lambda: rt.Vocabulary({"a": 0, "b": 2}), "neither skip"),
        (lambda: rt.Vocabulary({"a": 10**9}), "count up from 0"),
        (lambda: rt.Vocabulary({0: "a", 1: "a"}), "'a' comes 2 times"),
        (lambda: rt.Vocabulary({"a", "b"}, keep_order=True), "no order"),
        (lambda: rt.Vocabulary({"a": 0}, unknown="?"), "has no id"),
        (lambda: rt.Vocabulary({"a": 0}, "a", min_count=2), "min_count"),
        (lambda: rt.Vocabulary({}), "at least one"),
    ],
)
def test_what_would_give_wrong_ids_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_new_label_of_several_words_is_unknown_among_such_labels():
    assert rt.Vocabulary(["New York", "York"], "?").encode(["Old York"]).tolist() == [0]
