"""The known mistakes of lesson 07, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

IN_EITHER_STEP = {
    "gate reads the cell": Mistake(
        "The totals come from the input and the previous hidden state. The cell is never "
        "multiplied by weights.",
        ("previous_hidden]", "previous_cell]"),
    ),
    "input and state joined the other way round": Mistake(
        "The top rows of the weight belong to the input.", ("], axis=1", "][::-1], axis=1")
    ),
    "bias left out": Mistake("The totals are the product plus `bias`.", (" + bias", "")),
    "sigmoid for the candidate": Mistake(
        "A candidate that is always positive could only push the cell up.",
        ("xp.tanh(candidate_total)", "rt.sigmoid(candidate_total)"),
    ),
    "cell overwritten": Mistake(
        "The old cell is gone. What is written should be added to it.", ("previous_cell +", "0 +")
    ),
    "squashed cell carried on": Mistake(
        "The cell that is returned has been through tanh, so the memory is squashed again at "
        "every step. Only the hidden state should be.",
        ("return hidden, cell", "return hidden, xp.tanh(cell)"),
    ),
    "cell not squashed": Mistake(
        "The hidden state shows the cell as it is, with no bound on its size.",
        ("xp.tanh(cell)", "(cell)"),
    ),
    "old cell shown": Mistake(
        "The hidden state is made from the cell before this step's writing.",
        ("(cell)", "(previous_cell)"),
    ),
}

INPUT_GATED_STEP = {
    **IN_EITHER_STEP,
    "gate and candidate swapped": Mistake(
        "The gate's block of columns comes first.",
        ("input_total, candidate_total", "candidate_total, input_total"),
    ),
}

WORK_THE_GATES = {
    "never forgets": Mistake(
        "The first recall is right. By the second, the cell holds two candidates.",
        ("1 - stores", "np.ones(len(stores))"),
    ),
    "nothing is left to recall": Mistake(
        "The cell is empty when it is read. A forget gate of 1 keeps and one of 0 erases, and "
        "within a step it acts before the output gate does.",
        ("1 - stores", "stores"),
    ),
    "input gate always open": Mistake(
        "The candidates of the steps in between are added in too.",
        ("input = stores", "input = np.ones(len(stores))"),
    ),
    "output gate always open": Mistake(
        "The right value is there at each recall, but it also shows at steps where the hidden "
        "state should be 0.",
        ("output = recalls", "output = np.ones(len(recalls))"),
    ),
}

LSTM_STEP = {
    **IN_EITHER_STEP,
    "gates swapped": Mistake(
        "The forget gate's block comes before the output gate's.",
        ("forget_total, output_total", "output_total, forget_total"),
    ),
    "forget gate reversed": Mistake(
        "Despite its name, the forget gate is the share that is kept.",
        ("cell = forget", "forget = 1 - forget\ncell = forget"),
    ),
    "forget gate scales the writing": Mistake(
        "It should act on the old cell alone, before the adding.",
        ("input * candidate", "forget * input * candidate"),
    ),
    "output gate inside the tanh": Mistake(
        "Squash the cell first. The gate scales the result.",
        ("output * xp.tanh(cell)", "xp.tanh(output * (cell))"),
    ),
}
LSTM_STEP_CONVENTIONS = {
    "PyTorch's order of blocks": Mistake(
        "PyTorch has the forget gate second and the candidate third. Here they are the other way "
        "round.",
        ("candidate_total, forget_total", "forget_total, candidate_total"),
    ),
}

REPAIR = {
    "memory still fades": Mistake(
        "Less than nine tenths of the cell survives each step. Which row of the gate explorer "
        "says so?",
        ("forget, output]", "0 * forget, output]"),
    ),
    "input still drowned": Mistake(
        "The memory gets much the same whichever symbol comes in. Which row of the gate explorer "
        "fails to change along the string?",
        ("[input, candidate", "[input, forget"),
    ),
    "weights replaced": Mistake(
        "A new cell may well learn, but the task is to find this one's fault.",
        ("fused_bias=bias", "fused_bias=bias, fused_weight=-cell.fused_weight"),
    ),
}
