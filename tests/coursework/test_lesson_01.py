"""Lesson 01's checks and experiment, on mistakes made by editing the notebook's own solutions."""

import pytest
from lesson_cells import mistakes_of, names_given, run_cells, verdicts

ANSWERS = ["imports", "next-token-batch", "one-hot-code", "softmax-code", "cross-entropy-code"]
ANSWERS += ["bigram-gradient"]
POSITIONS, NEXT = "np.arange(length)[:, None] + starts", "ids[positions + 1]"
BY_ROW, HOT = "(starts[:, None] + np.arange(length))", "(ids[..., None] == np.arange(size))"
MAX, SUM = "logits.max(axis=-1, keepdims=True)", "powers.sum(axis=-1, keepdims=True)"
PRODUCT = "return one_hot(inputs, size).reshape(-1, size).T @ errors.reshape(-1, size)"
ERRORS = "softmax(weight[inputs]) - one_hot(targets, size)"


def along(axis):
    return [(call, call.replace("-1", axis)) for call in (MAX, SUM)]


MISTAKES = {
    "next_token_batch": {
        "reshaped instead of swapped": [(POSITIONS, f"{BY_ROW}.reshape(length, -1)")],
        "batch first": [(POSITIONS, BY_ROW)],
        "positions returned": [("ids[positions], ids[positions + 1]", "positions, positions + 1")],
        "targets equal the inputs": [(NEXT, "ids[positions]")],
        "targets one step behind": [(NEXT, "ids[positions - 1]")],
        "last target wrapped round": [(NEXT, "np.roll(ids[positions], -1, axis=0)")],
    },
    "one_hot": {
        "new axis first": [(HOT, "np.array([ids == k for k in range(size)])")],
        "time and batch merged": [("ids[..., None]", "ids.reshape(-1, 1)")],
        "size taken from the ids": [("np.arange(size)", "np.arange(ids.max() + 1)")],
        "a one for every id in the batch": [
            (f"return {HOT}", "v = np.zeros((*ids.shape, size)); v[:, :, ids] = 1; return v")
        ],
    },
    "softmax": {
        "exp overflows": [(MAX, "0")],
        "one maximum for the whole tensor": [(MAX, "logits.max()")],
        "normalised over time": along("0"),
        "normalised over the batch": along("1"),
        "normalised over everything": along("None"),
    },
    "cross_entropy": {
        "minus sign missing": [("-np.log", "np.log")],
        "summed, not averaged": [(".mean()", ".sum()")],
        "averaged over the batch only": [(".mean()", ".sum(0).mean()")],
        "averaged over the vocabulary too": [(".mean()", ".sum() / probabilities.size")],
        "averaged before the logarithm": [("(given).mean()", "(given.mean())")],
        "measured in bits": [("np.log", "np.log2")],
    },
    "bigram_gradient": {
        "sign reversed": [(ERRORS, f"-({ERRORS})")],
        "summed, not averaged": [(" / inputs.size", "")],
        "averaged over the batch only": [("inputs.size", "inputs.shape[1]")],
        "rows and columns swapped": [
            (PRODUCT, "return np.einsum('tba,tbk->ka', one_hot(inputs, size), errors)")
        ],
        "repeated inputs counted once": [
            (PRODUCT, "d = 0 * weight; d[inputs] += errors; return d")
        ],
        "softmax left out": [("softmax(weight[inputs])", "weight[inputs]")],
    },
}
OTHER_WAYS = {
    "next_token_batch": """
def next_token_batch(ids, starts, n):
    windows = np.stack([ids[s : s + n + 1] for s in starts], axis=1)
    return windows[:-1], windows[1:]
""",
    "one_hot": "def one_hot(ids, size): return np.eye(size)[ids]",
    "softmax": "def softmax(y): return 1 / np.exp(y[..., None, :] - y[..., None]).sum(-1)",
    "cross_entropy": """
def cross_entropy(p, targets):
    return np.mean([-math.log(p[t, b, k]) for (t, b), k in np.ndenumerate(targets)])
""",
    "bigram_gradient": """
def bigram_gradient(w, inputs, targets):
    d = np.zeros_like(w)
    for a, k in zip(inputs.flat, targets.flat):
        d[a] += softmax(w[a])
        d[a, k] -= 1
    return d / targets.size
""",
}


@pytest.mark.parametrize(
    ("exercise", "name"), [(exercise, name) for exercise in MISTAKES for name in MISTAKES[exercise]]
)
def test_a_mistake_is_named(exercise, name):
    assert names_given(run_cells("01", ANSWERS, MISTAKES[exercise][name]), exercise) == {(name,)}


def test_every_known_mistake_is_planted_here():
    assert {name for names in MISTAKES.values() for name in names} == mistakes_of("01")


@pytest.mark.parametrize("exercise", OTHER_WAYS)
def test_another_right_solution_passes(exercise):
    for verdict in verdicts(run_cells("01", ANSWERS, **OTHER_WAYS), exercise):
        assert verdict.passed, verdict.diagnosis


def test_the_learners_gradient_is_the_one_that_trains():
    def progress(edits):
        cells = [*ANSWERS, "use-bigram-gradient", "text", "exam", "train"]
        curve = run_cells("01", cells, [*edits, ("range(1, 801)", "range(1, 6)")])["curve"]
        return curve[0] - curve[5]

    assert progress([]) > 0.2
    assert progress(MISTAKES["bigram_gradient"]["sign reversed"]) < 0
