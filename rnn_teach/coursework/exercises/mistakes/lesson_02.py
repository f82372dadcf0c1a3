"""The known mistakes of lesson 02, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

TOO_SMALL = (
    "The logic is right, but the units are not driven far enough along tanh, so each step hands "
    "on a weaker copy. What would move every total further from 0 and keep its sign?"
)

RUN_CELL = {
    "state not handed on": Mistake(
        "Every step is given the initial state, so nothing is remembered.",
        ("output, state =", "state = initial\noutput, state ="),
    ),
    "initial state ignored": Mistake(
        "The loop starts from 0, whatever `initial` is.",
        ("outputs = []", "outputs, initial = [], 0.0"),
    ),
    "output handed on as the state": Mistake(
        "The cell returns two things, and they need not be equal. Only one of them is for the "
        "next step.",
        ("outputs.append", "state = output\noutputs.append"),
    ),
    "states collected as the outputs": Mistake(
        "The list holds what the cell remembered, and not what it said.",
        ("append(output)", "append(state)"),
    ),
    "only the last output kept": Mistake(
        "There should be one output for every step.", ("return outputs", "return outputs[-1]")
    ),
    "input and state swapped": Mistake(
        "A cell takes the input first, and then the state.", ("cell(x, state)", "cell(state, x)")
    ),
}

BASIC_STEP = {
    "previous state ignored": Mistake(
        "Only the input reaches the total, so this cell has no memory.",
        (" + previous @ recurrent", ""),
    ),
    "input and state blocks swapped": Mistake(
        "The top rows of the weight belong to the input, and the rest to the state.",
        ("weight[:features], weight[features:]", "weight[-features:], weight[:-features]"),
    ),
    "recurrent block transposed": Mistake(
        "Row i holds what leaves old unit i, so the state multiplies the block just as it is "
        "stored.",
        ("total =", "recurrent = recurrent.T\ntotal ="),
    ),
    "bias missing": Mistake("The total has three terms.", (" + bias", "")),
    "bias added after tanh": Mistake(
        "The bias is part of the total. Added later, it lets the state leave the range from −1 to "
        "1.",
        (" + bias", ""),
        ("np.tanh(total)", "np.tanh(total) + bias"),
    ),
    "tanh missing": Mistake(
        "This is the total. One more thing happens to it.", ("np.tanh(total)", "total")
    ),
}

DELAY_WEIGHTS = {
    "nothing handed along": Mistake(
        "Unit 0 reads the bit, but the others stay at 0. The row says where a number comes from, "
        "and the column where it goes. Are yours the other way round?",
        ("range(delay)", "range(0)"),
    ),
    "the input's row not counted": Mistake(
        "Row 0 of `weight` is the input's, so old unit k does not own row k.",
        ("weight[1 + k,", "weight[k,"),
    ),
    "bias missing": Mistake(
        "A bit of 0 leaves unit 0 at 0, and not at −1. No weight can move it, since 0 times "
        "anything is 0.",
        ("bias[0] = -1", "bias[0] = 0"),
    ),
    "weights too small": Mistake(TOO_SMALL, ("strength = 3", "strength = 1")),
}

PARITY_WEIGHTS = {
    "previous answer not fed back": Mistake(
        "The answer is just the current bit. Both units need to hear the old answer too.",
        ("0.5 * np", "0 * np"),
    ),
    "OR in place of XOR": Mistake(
        "After the first 1, the answer stays odd for ever. When should unit 1 come on and cancel "
        "unit 0?",
        ("-1.5", "-2.5"),
    ),
    "old answer counted twice": Mistake(
        "An odd answer never lasts, even through a 0. The units are ±1, so their difference is 0 "
        "or 2.",
        ("0.5 * np", "1 * np"),
    ),
    "the answer never changes": Mistake(
        "The two units always agree, so their difference is 0. They should switch on at different "
        "counts.",
        ("-1.5", "-0.5"),
    ),
    "units swapped": Mistake(
        "Odd comes out as −1. The answer is unit 0 minus unit 1, halved.",
        (
            "weight = np.vstack",
            "recurrent, bias = recurrent[::-1, ::-1], bias[::-1]\nweight = np.vstack",
        ),
    ),
    "recurrent block transposed": Mistake(
        "Row 1 holds what leaves old unit 0, and row 2 what leaves old unit 1. Each column is one "
        "new unit.",
        ("recurrent])", "recurrent.T])"),
    ),
    "weights too small": Mistake(TOO_SMALL, ("strength = 10", "strength = 1")),
}
