"""Each task against its rule, written a second way: as a regular expression or a plain loop."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rnn_teach as rt
from rnn_teach import data

TASKS = [
    data.Reber(),
    data.EmbeddedReber(),
    data.LongEmbeddedReber(),
    data.ContinualReber(40),
    data.Adding(9),
    data.Copy(),
    data.Counting(),
    data.FlipFlop(),
    data.Parity(),
    data.Delay(),
    data.TemporalXOR(),
]
REBER = "B(?:TS*X(?:XT*VP)*(?:S|XT*VV)|PT*V(?:PXT*V)*(?:V|PS))E"
EMBEDDED = f"B(?:T{REBER}T|P{REBER}P)E"

every_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
quick = settings(max_examples=15, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def strings(task, batch):
    """Each sequence's inputs, with its last target on the end. Targets must be the next inputs."""
    found = []
    for inputs, targets, weights in zip(*(part.swapaxes(0, 1) for part in batch), strict=True):
        read = "".join(task.labels(inputs))
        asked = "".join(task.output_names[i] for i in targets[weights > 0])
        assert read[1:] == asked[:-1]
        found.append(read + asked[-1])
    return found


def perfect_outputs(task, batch):
    is_symbols = isinstance(task, data.SymbolTask)
    return 30 * np.eye(task.output_size)[batch.targets] if is_symbols else batch.targets


@every_task
def test_batches_are_seeded_fresh_and_of_one_shape(task):
    batches = task.batches(3, batch_size=5, seed=1)
    first, again, other = list(batches), list(batches), list(task.batches(3, 5, seed=2))
    assert len(first) == 3
    assert all(map(np.array_equal, first[2], again[2]))
    assert not np.array_equal(first[0].inputs, first[1].inputs)
    assert not np.array_equal(first[0].inputs, other[0].inputs)
    assert len({tuple(part.shape for part in batch) for batch in first + other}) == 1
    assert first[0].inputs.shape[1:] == (5, task.input_size)
    assert not np.array_equal(task.held_out(32).inputs, task.batch(32, seed=0).inputs)


@every_task
def test_the_loss_is_the_weighted_mean_of_each_steps(task):
    _, targets, weights = task.batch(3)
    outputs = np.random.default_rng(0).normal(size=(*weights.shape, task.output_size))
    total = 0
    for at in np.ndindex(weights.shape):
        if isinstance(task, data.SymbolTask):
            loss = math.log(np.exp(outputs[at]).sum()) - outputs[at][targets[at]]
        else:
            loss = np.mean((outputs[at] - targets[at]) ** 2)
        total += weights[at] * loss
    assert float(task.loss_of(outputs, targets, weights)) == pytest.approx(total / weights.sum())


@every_task
def test_right_answers_score_full_marks_and_the_baseline_does_not(task):
    batch = task.held_out(100)
    outputs = perfect_outputs(task, batch)
    assert task.accuracy(lambda _: outputs, *batch) == 1
    assert float(task.loss(lambda _: outputs, *batch)) < 1e-6
    assert task.accuracy(task.baseline, *batch) < 0.7


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (data.Adding(9), 1 / 6),
        (data.Copy(letters=5), math.log(5)),
        (data.Parity(), 1 / 4),
        (data.FlipFlop(length=50, pulse_probability=0.1), 0.9 * 49 / 50),
        # With n = 2, the symbol after an a or a b is a coin toss: four of the five steps.
        (data.Counting(2, 2), 4 / 5 * math.log(2)),
    ],
)
def test_baselines_reach_their_known_loss(task, expected):
    assert task.baseline_loss == pytest.approx(expected, rel=0.04)


@quick
@given(seeds, st.integers(1, 30), st.integers(0, 10), st.sampled_from([0.2, 0.5, 0.8]))
def test_reber_strings_are_grammatical_and_of_the_lengths_asked(seed, shortest, spread, loop):
    for kind, pattern in (data.Reber, REBER), (data.EmbeddedReber, EMBEDDED):
        task = kind(shortest, max(shortest + spread, 9), loop)
        for string in strings(task, task.batch(6, seed)):
            assert re.fullmatch(pattern, string)
            assert task.shortest <= len(string) <= task.longest


def test_limiting_the_length_keeps_the_strings_relative_chances():
    # Each string's chance, multiplied out from the grammar's arcs with self-loops at 0.8.
    chances = {"BTXSE": 0.05, "BPVVE": 0.05, "BTSXSE": 0.04, "BPTVVE": 0.04, "BPVPSE": 0.025}
    task = data.Reber(5, 6, loop=0.8)
    counts = Counter(strings(task, task.batch(6000)))
    shares = {string: count / 6000 for string, count in counts.items()}
    assert shares == pytest.approx({s: p / 0.205 for s, p in chances.items()}, abs=0.02)


def test_the_grammar_allows_what_can_follow():
    task = data.Reber()
    allowed = task.allowed(task.encode("BTXXVPSE"))[:, 0]
    follow = ["".join(np.array(task.output_names)[step]) for step in allowed]
    assert follow == ["TP", "SX", "SX", "TV", "PV", "SX", "E", ""]


def test_long_embedded_reber_weights_the_recall_which_its_baseline_guesses():
    task = data.LongEmbeddedReber()
    batch = task.batch(40)
    guesses = task.predictions(task.baseline(batch.inputs))
    for column, string in enumerate(strings(task, batch)):
        assert 20 <= len(string) <= 41
        assert batch.weights[: len(string) - 1, column].tolist() == [1] * (len(string) - 3) + [
            20,
            1,
        ]
        assert guesses[len(string) - 3, column, 1:3] == pytest.approx([0.5, 0.5])
        assert guesses[len(string) - 2, column, -1] == pytest.approx(1)


def test_continual_reber_joins_whole_strings():
    task = data.ContinualReber(200)
    batch = task.batch(5)
    for column, stream in enumerate(strings(task, batch)):
        whole = re.match(f"(?:{EMBEDDED})+", stream)[0]
        assert len(stream) == 201
        assert not re.search("E[TP]E", stream[len(whole) :])
        recalls = [match.start() for match in re.finditer("E[TP]", stream)]
        assert np.flatnonzero(task.recalls(batch)[:, column]).tolist() == recalls


@quick
@given(seeds, st.integers(2, 15))
def test_adding_marks_one_number_in_each_half(seed, length):
    inputs, targets, weights = data.Adding(length).batch(4, seed)
    for column in range(4):
        first, second = np.flatnonzero(inputs[:, column, 1])
        assert first < length // 2 <= second
        assert targets[-1, column, 0] == inputs[first, column, 0] + inputs[second, column, 0]
        assert np.flatnonzero(weights[:, column]).tolist() == [length - 1]


@quick
@given(seeds, st.integers(1, 5), st.integers(0, 6))
def test_copy_asks_for_the_letters_in_order(seed, length, delay):
    task = data.Copy(length, delay, letters=3)
    inputs, targets, weights = (part[:, 1] for part in task.batch(2, seed))
    answer = "".join(task.output_names[i] for i in targets[weights > 0])
    assert re.fullmatch(f"[ABC]{{{length}}}", answer)
    assert "".join(task.labels(inputs)) == answer + "." * delay + "?" * length


def test_counting_draws_every_n_and_marks_whole_strings():
    task = data.Counting(2, 4)
    batch = task.batch(40)
    assert set(strings(task, batch)) == {".aabb.", ".aaabbb.", ".aaaabbbb."}
    outputs = perfect_outputs(task, batch)
    outputs[1] = 0, 0, 30  # among the a's, which is not marked
    outputs[8] = 0, 30, 0  # one b too many, for n = 4
    short = [len(string) < 10 for string in strings(task, batch)]
    assert task.accuracy_of(outputs, batch) == np.mean(short)


@quick
@given(seeds)
def test_flip_flop_holds_the_latest_pulse(seed):
    inputs, targets, _ = data.FlipFlop(bits=2, length=20).batch(3, seed)
    held = np.zeros((3, 2))
    for pulses, wanted in zip(inputs, targets, strict=True):
        held[pulses != 0] = pulses[pulses != 0]
        assert (wanted == held).all() and (abs(held) == 1).all()


@quick
@given(seeds)
def test_bit_tasks_follow_their_rules(seed):
    def one(task):
        return [part[:, 1].ravel().tolist() for part in task.batch(2, seed)]

    bits, odd, _ = one(data.Parity(9))
    assert odd == [bits[: step + 1].count(1) % 2 for step in range(9)]
    bits, echo, weights = one(data.Delay(2, 9))
    assert (echo[2:], weights) == (bits[:-2], [0, 0] + [1] * 7)
    bits, following, _ = one(data.TemporalXOR(4))
    assert following[:-1] == bits[1:]
    assert bits[2::3] == [a != b for a, b in zip(bits[::3], bits[1::3], strict=True)]


def test_a_small_network_beats_the_baseline():
    task = data.Reber()
    model = rt.Sequential(rt.GRU(task.input_size, 8, seed=0), rt.Dense(8, 7, seed=1))
    model = rt.fit(model, task.loss, task.batches(80, 16), rt.Adam(0.05), progress=False).model
    assert task.loss(model, *task.held_out()) < 0.7 * task.baseline_loss
    assert task.accuracy(model, *task.held_out()) > 0.97


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: data.EmbeddedReber(5, 8), "no string of 5 to 8"),
        (lambda: data.Reber(loop=1), "between 0 and 1"),
        (lambda: data.Delay(5, 5), "length must be at least 6"),
        (lambda: data.Counting(9, 3), "largest must be at least 9"),
        (lambda: data.Reber().encode("BQ"), "'Q' is not a symbol"),
        (lambda: data.Adding(4).loss(lambda x: x[-1], *data.Adding(4).batch()), r"\(4, 32, 1\)"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_nan_is_never_a_right_answer(task):
    batch = task.held_out()
    outputs = np.full((*batch.weights.shape, task.output_size), np.nan, np.float32)
    assert task.accuracy_of(outputs, batch) == 0
