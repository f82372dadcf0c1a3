"""Lesson 11's checks and experiment, on mistakes made by editing the notebook's own solutions."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lesson_cells import mistakes_of, names_given, run_cells, verdicts

from rnn_teach.coursework.exercises.lesson_11 import ngram_probability

ANSWERS = ["imports", "ngram-probability", "make-chunks", "train", "with-temperature", "generate"]
STARTS, SUFFIX = "reversed(range(len(context) + 1))", "context[start:]"
CUT = "streams.T.reshape(count, length, batch_size)"
SCALED, FEED = "(logits - logits.max()) / temperature", "logits, state = step(written[-1], state)"

MISTAKES = {
    "ngram_probability": {
        "shortened from the wrong end": [(SUFFIX, "context[: len(context) - start]")],
        "longest context first": [(STARTS, "range(len(context) + 1)")],
        "shorter contexts not used": [(STARTS, "[0]")],
        "empty context skipped": [(STARTS, "reversed(range(len(context)))")],
        "slice from −0": [(STARTS, "range(len(context) + 1)"), (SUFFIX, "context[-start:]")],
    },
    "make_chunks": {
        "reshaped without a swap": [("streams.T", "streams")],
        "columns do not continue": [(CUT, "tokens.reshape(count, -1, length).swapaxes(1, 2)")],
        "batch first": [(CUT, f"{CUT}.swapaxes(1, 2)")],
        "targets equal the inputs": [("ids[1 : used + 1]", "ids[:used]")],
        "no token kept for the last target": [
            ("(len(ids) - 1)", "len(ids)"),
            ("ids[1 : used + 1]", "np.roll(ids, -1)[:used]"),
        ],
    },
    "train": {
        "state not carried": [("(value, state), gradients = diff", "(value, _), gradients = diff")],
        "optimizer's state not carried": [("model, optimizer_state = opt", "model, _ = opt")],
        "model not carried": [
            ("model, optimizer_state = opt", "new, optimizer_state = opt"),
            ("return model, losses", "return new, losses"),
        ],
    },
    "with_temperature": {
        "multiplied by the temperature": [("/ temperature", "* temperature")],
        "temperature has no effect": [(f"{SCALED})", "logits) / temperature")],
        "divided after the softmax": [(SCALED, "logits"), (".sum()", ".sum() / temperature")],
        "exp overflows": [(SCALED, "logits / temperature")],
    },
    "generate": {
        "only the prompt's last token read": [("in prompt:", "in prompt[-1:]:")],
        "prompt's last token read twice": [("in prompt:", "in [*prompt, prompt[-1]]:")],
        "state stuck after the prompt": [(FEED, "logits, _ = step(written[-1], state)")],
        "always the likeliest token": [("append(choose(logits))", "append(np.argmax(logits))")],
        "choice not fed back": [("step(written[-1], state)", "step(token, state)")],
        "prompt included": [("return written", "return list(prompt) + written")],
    },
}
OTHER_WAYS = {
    "ngram_probability": """
def ngram_probability(n, s, c, v, a):
    shorter = ngram_probability(n, s[1:], c, v, a) if s else 1 / v
    return (n[s + c] + a * shorter) / (n[s] + a)
""",
    "make_chunks": """
def make_chunks(ids, t, b):
    span = (len(ids) - 1) // b // t * t
    columns = np.stack([ids[k * span : (k + 1) * span + 1] for k in range(b)], axis=1)
    return np.split(columns[:-1], span // t), np.split(columns[1:], span // t)
""",
    "train": """
def train(m, optimizer, f, chunks):
    memory, reports = optimizer.init(m), [(None, None)]
    for chunk in chunks:
        report, g = f(m, reports[-1][1], *chunk)
        reports.append(report)
        m, memory = optimizer.update(m, g, memory)
    return m, [value for value, _ in reports[1:]]
""",
    "with_temperature": "def with_temperature(y, t): return rt.softmax(y / t)",
    "generate": """
def generate(step, prompt, length, choose):
    text, state = list(prompt), None
    for t in range(len(prompt) + length - 1):
        logits, state = step(text[t], state)
        if t == len(text) - 1:
            text.append(choose(logits))
    return np.array(text[-length:])
""",
}


@pytest.mark.parametrize(
    ("exercise", "name"), [(exercise, name) for exercise in MISTAKES for name in MISTAKES[exercise]]
)
def test_a_mistake_is_named(exercise, name):
    assert names_given(run_cells("11", ANSWERS, MISTAKES[exercise][name]), exercise) == {(name,)}


def test_every_known_mistake_is_planted_here():
    assert {name for names in MISTAKES.values() for name in names} == mistakes_of("11")


@pytest.mark.parametrize("exercise", OTHER_WAYS)
def test_another_right_solution_passes(exercise):
    for verdict in verdicts(run_cells("11", ANSWERS, **OTHER_WAYS), exercise):
        assert verdict.passed, verdict.diagnosis


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=40), st.text("abcz", max_size=4), st.floats(0.1, 30))
def test_the_ngram_baseline_is_a_distribution(text, context, strength):
    text += "."  # so that every context that is asked about has something after it
    counts = Counter(text[i:j] for i in range(len(text)) for j in range(i, len(text) + 1))
    chances = [ngram_probability(counts, context, c, 5, strength) for c in "abcz."]
    assert min(chances) > 0
    assert sum(chances) == pytest.approx(1)


def test_a_loop_that_drops_the_state_fails_to_echo():
    def accuracy(edits):
        found = run_cells("11", [*ANSWERS, "use-train", "differentiate", "echo-experiment"], edits)
        return found["echo_accuracy"](8, found["differentiate"])

    assert accuracy([]) > 0.8
    assert accuracy(MISTAKES["train"]["state not carried"]) < 0.65
