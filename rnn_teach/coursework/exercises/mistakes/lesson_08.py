"""The known mistakes of lesson 08, as edits to its solutions."""

from rnn_teach.coursework.exercises.mistakes.lesson_04 import FORWARDS, OVERWRITTEN
from rnn_teach.coursework.planting import Mistake, inherited

CELL_DROPPED = (
    "The cell is used twice, by this step's hidden state and by the next step's cell. The "
    "gradient from the next step is not reaching it."
)
GATE_ORDER = "The four blocks of columns must be in the order input, candidate, forget, output."

IN_THE_UPDATE = {
    "path from hidden to cell dropped": Mistake(
        "The cell is used twice, but only the gradient from the next step is reaching it. How "
        "does it affect this step's hidden state?",
        (" + through_hidden", " + 0 * through_hidden"),
    ),
    "output gate missing from the cell's gradient": Mistake(
        "Something multiplies tanh(cell) on its way to the hidden state, so it multiplies the "
        "gradient on the way back.",
        (" * gates.output", ""),
    ),
    "tanh's derivative missing": Mistake(
        "A tanh lies between the cell and the hidden state.", (" * (1 - squashed**2)", "")
    ),
    "tanh's derivative taken at the wrong value": Mistake(
        "1 − y² needs the result of the tanh. The cell is what went into it.",
        ("squashed**2", "cell**2"),
    ),
    "forget gate missing from the carry": Mistake(
        "The previous cell was not kept whole, so its gradient does not go back whole.",
        (" * gates.forget", ""),
    ),
    "this step's state used for the previous one": Mistake(
        "Which cell did the forget gate multiply?", ("* previous_cell", "* cell")
    ),
    "tanh missing from the output gate's gradient": Mistake(
        "The output gate did not multiply the cell itself.",
        ("d_hidden * squashed", "d_hidden * cell"),
    ),
    "input and candidate swapped": Mistake(
        "In a product, each factor's gradient uses the other factor.",
        ("input=d_cell * gates.candidate", "input=d_cell * gates.input"),
        ("candidate=d_cell * gates.input", "candidate=d_cell * gates.candidate"),
    ),
}

UPDATE_PULLBACK = {
    "carried cell gradient dropped": Mistake(CELL_DROPPED, ("cell_carry +", "0 +")),
    **IN_THE_UPDATE,
}

IN_THE_GATES = {
    "gates swapped": Mistake(
        f"The candidate and the forget gate have changed places. {GATE_ORDER}",
        ("d_candidate, d_forget", "d_forget, d_candidate"),
    ),
    "sigmoid's derivative missing": Mistake(
        "The three gates' gradients reach their totals unchanged.",
        ("y * (1 - y)", "1"),
        inside="sigmoid_slope",
    ),
    "sigmoid's derivative taken at the wrong value": Mistake(
        "The gates have already been through the sigmoid, and this code puts them through again.",
        ("return", "y = rt.sigmoid(y)\nreturn"),
        inside="sigmoid_slope",
    ),
    "sigmoid's derivative used for tanh": Mistake(
        "One of the four did not go through a sigmoid.",
        ("(1 - gates.candidate**2)", "gates.candidate * (1 - gates.candidate)"),
    ),
    "candidate's derivative missing": Mistake(
        "The candidate went through a nonlinearity too.", (" * (1 - gates.candidate**2)", "")
    ),
    "bias gradient averaged": Mistake(
        "Every row of the batch used the whole bias.", ("d_total.sum", "d_total.mean")
    ),
}

GATES_PULLBACK = {
    **IN_THE_GATES,
    "bias gradient not summed": Mistake(
        "There is one row for each example, but they share one bias.", (".sum(axis=0)", "")
    ),
}

LSTM_BACKPROPAGATE = {
    "carried hidden gradient dropped": Mistake(
        "The hidden state is used twice, as an output and by the next step's gates. Only the "
        "output's gradient is reaching it.",
        (" + hidden_carry", ""),
    ),
    "carried cell gradient dropped": Mistake(
        CELL_DROPPED, ("d_hidden, cell_carry)", "d_hidden, 0 * cell_carry)")
    ),
    "cell carry never replaced": Mistake(
        "Every step is given the final cell's gradient. Each should get what the step after it "
        "handed back.",
        ("d_gates, cell_carry =", "d_gates, _ ="),
    ),
    "final state's gradient ignored": Mistake(
        "The carries start at zero, but the final state may be in the loss too.",
        ("= d_final", "= [0 * d for d in d_final]"),
    ),
    "the two carries swapped": Mistake(
        "`d_final` is a pair in the order (hidden, cell).",
        ("hidden_carry, cell_carry =", "cell_carry, hidden_carry ="),
    ),
    "= for +=": Mistake(OVERWRITTEN, ("d_weight +=", "d_weight ="), ("d_bias +=", "d_bias =")),
    "loop run forwards": Mistake(FORWARDS, ("reversed(range(len(tape)))", "range(len(tape))")),
    "steps left in reverse order": Mistake(
        "`d_inputs` holds the right arrays, last step first.",
        ("xp.stack(d_inputs)", "xp.stack(d_inputs[::-1])"),
    ),
    **inherited("update_pullback", IN_THE_UPDATE, "Look at `update_pullback`."),
    **inherited("gates_pullback", IN_THE_GATES, "Look at `gates_pullback`."),
}

CHRONO_BIAS = {
    "gates swapped": Mistake(
        f"The forget gate's biases are in the candidate's place. {GATE_ORDER}",
        ("candidate, forget", "forget, candidate"),
    ),
    "sign reversed": Mistake(
        "These units forget almost everything. The forget gate is the share kept.",
        ("np.log", "-np.log"),
    ),
    "input gate left half open": Mistake(
        "A unit that keeps nearly everything and writes half of each candidate soon saturates. "
        "The input gate needs a bias too.",
        ("[input,", "[0 * input,"),
    ),
    "lifetime off by one": Mistake(
        "Close, but these lifetimes are τ + 1. Solve σ(b) = 1 − 1/τ for b.",
        ("lifetimes - 1", "lifetimes"),
    ),
    "gate's value used as its bias": Mistake(
        "A bias goes through the sigmoid before it is a gate.",
        ("np.log(lifetimes - 1)", "1 - 1 / lifetimes"),
        ("-forget", "1 / lifetimes"),
    ),
}
