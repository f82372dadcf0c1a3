"""The known mistakes of lesson 10, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

OFF_BY_ONE = "One step of padding is treated as real. Steps count from 0, so which is the last?"

MASKED_MEAN = {
    "padding not masked": Mistake(
        "This is the mean of every entry, so the model would be trained to predict the padding.",
        ("< lengths", "< lengths + len(losses)"),
    ),
    "mask one step too long": Mistake(OFF_BY_ONE, ("< lengths", "<= lengths")),
    "divided by the padded size": Mistake(
        "The padding adds nothing to the sum, but it is still being counted. More padding would "
        "make the loss look smaller.",
        ("is_real.sum()", "is_real.size"),
    ),
    "padding left in the sum": Mistake(
        "The count is right, but the sum includes the padding's losses.",
        ("xp.where(is_real, losses, 0)", "losses"),
    ),
}
MASKED_MEAN_CONVENTIONS = {
    "each sequence weighted equally": Mistake(
        "This is the mean of the sequences' own means. Here every real step counts the same, so a "
        "long sequence counts for more.",
        ("xp.sum(kept) / is_real.sum()", "xp.mean(xp.sum(kept, axis=0) / is_real.sum(axis=0))"),
    ),
}

IN_THE_PADDING = {
    "padding not masked": Mistake(
        "The cell reads the padding as if it were real, so a sequence's result depends on how "
        "long its neighbours in the batch are.",
        ("t < lengths", "t < lengths + len(inputs)"),
    ),
    "mask one step too long": Mistake(OFF_BY_ONE, ("t < lengths", "t <= lengths")),
    "outputs not zeroed": Mistake(
        "After a sequence has ended, its last output is repeated. The state should be held there, "
        "but the output should be zero.",
        ("xp.where(is_real, output, 0)", "state"),
    ),
}

RUN_PADDED = {
    **IN_THE_PADDING,
    "state not held": Mistake(
        "The outputs are masked, but the state goes on changing as the cell reads the padding.",
        ("xp.where(is_real, new_state, state)", "new_state"),
    ),
    "state zeroed by the padding": Mistake(
        "A short sequence ends with a state of zeros, having forgotten all that it read. What "
        "should a padded step do to the state?",
        ("new_state, state)", "new_state, 0)"),
    ),
}

BIDIRECTIONAL = {
    **inherited("run_padded", IN_THE_PADDING),
    "backward direction not reversed again": Mistake(
        "The backward cell's outputs are still in the order in which it made them, so step 0 is "
        "merged with its output for the last step.",
        ("backward = reverse(backward, lengths)", "pass"),
    ),
    "padding reversed with the sequence": Mistake(
        "Turning the whole array round puts a short sequence's padding first, where the mask "
        "takes it for real. Turn only the real steps.",
        ("x[source, np.arange(len(lengths))]", "x[::-1]"),
        inside="reverse",
    ),
    "outputs reversed with their padding": Mistake(
        "The backward cell reads the right things, but turning the whole array of outputs round "
        "moves a short sequence's outputs into its padding.",
        ("reverse(backward, lengths)", "backward[::-1]"),
    ),
    "backward cell reads forwards": Mistake(
        "Both cells read from left to right, so neither half of an output knows what comes later.",
        ("x[source, np.arange(len(lengths))]", "x"),
        inside="reverse",
    ),
    "one cell for both directions": Mistake(
        "The forward cell is doing both jobs. Use the other too.",
        ("run_padded(backward_cell", "run_padded(forward_cell"),
    ),
    "halves swapped": Mistake(
        "The forward half comes first, and the backward half second.",
        ("[forward, backward]", "[backward, forward]"),
    ),
}

# The mistakes of `bidirectional` that are worth looking for in a whole stack.
IN_A_LEVEL = {
    name: BIDIRECTIONAL[name]
    for name in (
        "padding not masked",
        "backward direction not reversed again",
        "padding reversed with the sequence",
    )
}

RUN_STACK = {
    "backward state taken at the last step": Mistake(
        "There the backward cell has read one input. At which step has it read them all?",
        ("backward[0]", "backward[last_steps]"),
    ),
    "forward state taken from the padding": Mistake(
        "The last row of the array is padding for every sequence but the longest.",
        ("forward[last_steps]", "forward[-1]"),
    ),
    "h_n grouped by direction": Mistake(
        "All the forward states come first. PyTorch keeps each level's two directions together.",
        ("return", "h_n = h_n[::2] + h_n[1::2]\nreturn"),
    ),
    "h_n starts at the top": Mistake(
        "The level that reads the inputs comes first.", ("h_n += [", "h_n[:0] = [")
    ),
    "h_n holds only the top level": Mistake(
        "Every level has two final states, and `h_n` has them all.", ("h_n += [", "h_n = [")
    ),
    "every level reads the inputs": Mistake(
        "Only the bottom level does. What do the others read?",
        ("outputs, lengths)", "inputs, lengths)"),
    ),
    **inherited("bidirectional", IN_A_LEVEL, "Look in your earlier answers."),
}
