"""The known mistakes of lesson 09, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

FLIPPED = (
    "Many texts, after Chung and others (2014), let the update gate be the share that is "
    "replaced. Here, as in PyTorch, it is the share of the old state that is kept."
)
RESET_FIRST = (
    "Cho and others (2014) scale the state and then multiply it by the weights. Here, as in "
    "PyTorch, the reset gate scales the result of that product."
)

GRU_STEP = {
    "gates swapped": Mistake(
        "The first block of columns is the update gate's, and the second the reset gate's.",
        ("candidate = xp.tanh", "update, reset = reset, update\ncandidate = xp.tanh"),
    ),
    "reset gate unused": Mistake(
        "The gate is worked out, but the candidate sees all of the state.",
        ("reset * state_candidate", "state_candidate"),
    ),
    "reset scales the input too": Mistake(
        "A shut reset gate should hide the past, and leave the present input in view.",
        ("(input_candidate +", "(reset * input_candidate +"),
    ),
    "candidate's tanh missing": Mistake(
        "The candidate is still a total, with nothing to bound it.", ("xp.tanh", "")
    ),
    "bias left out": Mistake("Each of the three totals has its block of `bias`.", (" + bias", "")),
    "candidate added in full": Mistake(
        "The two shares, kept and new, should add up to 1.",
        ("+ (1 - update) * candidate", "+ candidate"),
    ),
}
GRU_STEP_CONVENTIONS = {
    "z for 1 − z": Mistake(
        FLIPPED,
        ("hidden =", "update = 1 - update\nhidden ="),
        ("return update", "return 1 - update"),
    ),
    "reset before the product": Mistake(
        RESET_FIRST,
        ("reset * state_candidate", "xp.split((reset * previous) @ state_weight, 3, axis=1)[2]"),
    ),
}

IN_THE_MIX = {
    "update gate's second use forgotten": Mistake(
        "The gate appears twice in the mix. Opening it lets more of the old state through, and "
        "also less of the candidate.",
        ("previous - candidate", "previous"),
    ),
    "minus sign lost": Mistake(
        "Both uses of the update gate are counted, but what is the slope of 1 − z?",
        ("previous - candidate", "previous + candidate"),
    ),
}

MIX_PULLBACK = {
    **IN_THE_MIX,
    "sigmoid's derivative applied too early": Mistake(
        "This is the gradient for the gate's total. Stop at the gate itself: the sigmoid belongs "
        "to the next exercise.",
        ("d_update =", "d_update = update * (1 - update) *"),
    ),
}
MIX_PULLBACK_CONVENTIONS = {
    "z for 1 − z": Mistake(
        FLIPPED,
        ("d_update =", "update, previous, candidate = 1 - update, candidate, previous\nd_update ="),
    ),
}

GRU_PULLBACK = {
    "direct path dropped": Mistake(
        "The previous state was used twice, by the product and by the mix, but only the product's "
        "gradient reaches it.",
        ("through_mix +", "0 +"),
    ),
    "path through the weights dropped": Mistake(
        "The previous state was used twice, by the product and by the mix, but only the mix's "
        "gradient reaches it.",
        ("+ through_weights", "+ 0 * through_weights"),
    ),
    "one gradient for both products": Mistake(
        "In an LSTM the two products are just added, and share a gradient. Here one block of one "
        "product is scaled first.",
        ("d_candidate_total * reset]", "d_candidate_total]"),
    ),
    "reset scales the input too": Mistake(
        "The reset gate never touched the input's product.",
        ("d_candidate_total]", "reset * d_candidate_total]"),
    ),
    "reset's gradient uses the state": Mistake(
        "The reset gate's other factor is not `previous`, but a block of its product with the "
        "weights.",
        ("(previous @ candidate_weight)", "previous"),
    ),
    "sigmoid's derivative missing": Mistake(
        "The gates' gradients go to their totals unchanged.",
        (" * update * (1 - update)", ""),
        (" * reset * (1 - reset)", ""),
    ),
    "tanh's derivative missing": Mistake(
        "The candidate's gradient goes to its total unchanged.", (" * (1 - candidate**2)", "")
    ),
    "gates swapped": Mistake(
        "The blocks must be joined in the order in which they were split.",
        ("d_from_input =", "d_gate_totals.reverse()\nd_from_input ="),
    ),
    "bias gradient taken from the state's side": Mistake(
        "Which of the two products was the bias added to?",
        ("d_bias = d_from_input", "d_bias = d_from_state"),
    ),
    "bias gradient averaged": Mistake(
        "Every row of the batch used the whole bias.", (".sum(", ".mean(")
    ),
    "bias gradient not summed": Mistake(
        "There is one row for each example, but they share one bias.", (".sum(axis=0)", "")
    ),
    **inherited("mix_pullback", IN_THE_MIX, "Look in `mix_pullback`."),
}
GRU_PULLBACK_CONVENTIONS = {
    **inherited("mix_pullback", MIX_PULLBACK_CONVENTIONS),
    "reset before the product": Mistake(
        RESET_FIRST,
        (
            "d_reset = d_candidate_total * (previous @ candidate_weight)",
            "d_scaled = d_candidate_total @ candidate_weight.T\nd_reset = d_scaled * previous",
        ),
        ("d_candidate_total * reset]", "d_candidate_total]"),
        ("@ state_weight.T", "@ state_weight.T - d_scaled * (1 - reset)"),
        (
            "d_state_weight = previous.T @ d_from_state",
            "blocks = [previous.T @ d_total for d_total in d_gate_totals]\n"
            "blocks.append((reset * previous).T @ d_candidate_total)\n"
            "d_state_weight = xp.concatenate(blocks, axis=1)",
        ),
    ),
}

LSTM_COUNTER = {
    "b counts up": Mistake(
        "The candidate is the same for a and for b.", ("[+1, -1, +1, +1]", "[+1, +1, +1, +1]")
    ),
    "full stop does not clear": Mistake(
        "Clearing takes two things: the old count must be dropped, and nothing new written.",
        ("[-1, 0, -1, +1]", "[-1, 0, +1, +1]"),
    ),
    "output gate not open": Mistake(
        "A total of 0 leaves a gate half shut.",
        ("np.array(signs)", "np.array(signs) * [1, 1, 1, 0]"),
    ),
    "not saturated": Mistake(
        "It goes the right way, but drifts over a long string. σ(5) is 0.993, and at a count of "
        "100 that loses 0.7 a step. How large must each total be?",
        ("20.0", "5.0"),
    ),
}
