"""The known mistakes of lesson 04, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

CARRY_DROPPED = (
    "Each state is used twice, as an output and by the next step, but only the output's gradient "
    "is reaching it. What should happen to the gradient that a step hands back?"
)
OVERWRITTEN = (
    "The parameters' gradients hold one step's share, that of step 0. Every step used them."
)
FORWARDS = "A step needs the gradient that the step after it hands back, so that one must go first."
NO_SLOPE = "The gradient goes from the hidden state to the total unchanged, but tanh lies between."
OWN_STATE = "The weights multiplied the state that came into the step, not the one that came out."

TOTAL_DERIVATIVES = {
    "carried hidden gradient dropped": Mistake(
        "These are the immediate derivatives. A state also changes the loss through the states "
        "after it.",
        (" + carry", ""),
    ),
    "carry goes back only one step": Mistake(
        "Each step receives the next one's immediate derivative. What about the steps beyond that?",
        ("* totals[t]", "* immediate[t]"),
    ),
    "weight missing from the carry": Mistake(
        "A nudge to one state does not arrive at the next at its full size.", ("w * ", "")
    ),
    "loop run forwards": Mistake(
        FORWARDS, ("reversed(range(len(immediate)))", "range(len(immediate))")
    ),
    "steps left in reverse order": Mistake(
        "The numbers are right, but the last step's comes first.",
        ("return totals", "return totals[::-1]"),
    ),
}

IN_ONE_STEP = {
    "tanh's derivative missing": Mistake(NO_SLOPE, ("d_hidden * slope", "d_hidden")),
    "tanh's derivative taken at the wrong value": Mistake(
        "`hidden` has already been through tanh, and this code puts it through again.",
        ("hidden**2", "xp.tanh(hidden) ** 2"),
    ),
    "tanh's derivative taken at the previous state": Mistake(
        "The slope belongs to the tanh of this step. Which array came out of that?",
        ("hidden**2", "previous**2"),
    ),
    "sigmoid's derivative used for tanh": Mistake(
        "y (1 − y) is the slope of a sigmoid. This is a tanh.",
        ("1 - hidden**2", "hidden * (1 - hidden)"),
    ),
    "missing transpose": Mistake(
        "The recurrent block is square, so the shapes let it pass either way round. Going back, a "
        "product uses its weight the other way round.",
        ("recurrent.T", "recurrent"),
    ),
    "bias gradient averaged": Mistake(
        "Every row of the batch used the whole bias. If the loss is a mean, the division is "
        "already in the gradient that arrives.",
        ("d_total.sum", "d_total.mean"),
    ),
    "input and state blocks swapped": Mistake(
        "The top rows of the weight belong to the input, and the rest to the state.",
        ("weight[:features], weight[features:]", "weight[-features:], weight[:-features]"),
        ("], axis=1", "][::-1], axis=1"),
    ),
}

STEP_PULLBACK = {
    **IN_ONE_STEP,
    "this step's state used for the previous one": Mistake(
        OWN_STATE, ("[x, previous]", "[x, hidden]")
    ),
    "bias gradient not summed": Mistake(
        "There is one row for each example, but they share one bias.", (".sum(axis=0)", "")
    ),
}

BACKPROPAGATE = {
    "carried hidden gradient dropped": Mistake(CARRY_DROPPED, (" + carry", "")),
    "carry accumulated": Mistake(
        "What a step hands back already includes everything after it. Adding the old carry to it "
        "counts the future twice.",
        ("carry = d_previous", "carry = carry + d_previous"),
    ),
    "only the last output's gradient used": Mistake(
        "Every step has an output, and each may be in the loss.",
        ("d_outputs[t]", "d_outputs[t] * (t == steps - 1)"),
    ),
    "= for +=": Mistake(OVERWRITTEN, ("d_weight +=", "d_weight ="), ("d_bias +=", "d_bias =")),
    "averaged over time": Mistake(
        "The steps' shares are divided by their number. If the loss is a mean, that division is "
        "already in `d_outputs`.",
        ("), carry, d_weight, d_bias", "), carry, d_weight / steps, d_bias / steps"),
    ),
    "loop run forwards": Mistake(FORWARDS, ("reversed(range(steps))", "range(steps)")),
    "steps left in reverse order": Mistake(
        "`d_inputs` holds the right arrays, last step first.",
        ("xp.stack(d_inputs)", "xp.stack(d_inputs[::-1])"),
    ),
    "initial state ignored": Mistake(
        "Step 0 is being given zeros as its previous state. What did it really read?",
        ("else initial", "else 0 * initial"),
    ),
    "index −1 wraps round": Mistake(
        "At step 0, `hiddens[t - 1]` is the last state of the sequence. What did step 0 really "
        "read?",
        (" if t > 0 else initial", ""),
    ),
    "this step's state used for the previous one": Mistake(
        OWN_STATE, ("[x, previous]", "[x, hidden]"), inside="step_pullback"
    ),
    **inherited("step_pullback", IN_ONE_STEP, "Look in `step_pullback`."),
}

LANGUAGE_MODEL_GRADIENTS = {
    "carried hidden gradient dropped": Mistake(CARRY_DROPPED, (" + carry", "")),
    "tanh's derivative missing": Mistake(NO_SLOPE, (" * (1 - hidden**2)", "")),
    "missing transpose": IN_ONE_STEP["missing transpose"],
    "this step's state used for the previous one": Mistake(OWN_STATE, ("previous.T", "hidden.T")),
    "initial state ignored": Mistake(
        "The forward loop starts from zeros, and not from `initial`.",
        ("[initial]", "[0 * initial]"),
    ),
    "repeated tokens counted once": Mistake(
        "`table[ids] += rows` writes only once to a row that `ids` names twice. Use `np.add.at`, "
        "or a product with one-hot rows.",
        (" += one_hot[tokens[t]].T @ d_total", "[tokens[t]] += d_total"),
    ),
    "the mean's division missing": Mistake(
        "These are the gradients of the sum of the losses, but the loss is their mean.",
        (" / targets.size", ""),
    ),
    "divided by the batch size only": Mistake(
        "The loss is a mean over the steps too.", ("targets.size", "targets.shape[1]")
    ),
}
