"""The known mistakes of lesson 00, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

COUNT_PAIRS = {
    "rows and columns swapped": Mistake(
        "The row is the character that comes first.",
        ("counts[first, second]", "counts[second, first]"),
    ),
    "repeated pairs counted once": Mistake(
        "No count is above 1. Either `=` stands where you meant to add, or you wrote "
        "`counts[rows, columns] += 1` with arrays, which adds only once to a repeated place.",
        ("+= 1", "= 1"),
    ),
    "last pair left out": Mistake(
        "A text of n characters has n − 1 pairs. Where does your loop stop?",
        ("len(ids) - 1", "len(ids) - 2"),
    ),
    "end joined to the start": Mistake(
        "One pair too many: at position 0, `ids[t - 1]` is the last character of the text.",
        ("range(", "range(-1, "),
    ),
    "pairs do not overlap": Mistake(
        "In `abc` there are two pairs, `ab` and `bc`.",
        ("range(len(ids) - 1)", "range(len(ids) - 1)[::2]"),
    ),
}

TO_PROBABILITIES = {
    "extra left out": Mistake(
        "A pair that was never seen still has probability 0.", ("counts + extra", "counts")
    ),
    "extra missing from the total": Mistake(
        "Your rows add up to more than 1. Look at the totals.", ("padded.sum", "counts.sum")
    ),
    "extra added once to the total": Mistake(
        "Every entry of the row gets the extra, not just one.", ("padded.sum", "extra + counts.sum")
    ),
    "columns add up to 1": Mistake(
        "It is each row that answers one question: what comes next?", ("axis=1", "axis=0")
    ),
    "whole table adds up to 1": Mistake(
        "Each row must add up to 1 by itself.", ("axis=1", "axis=None")
    ),
    "totals lined up with the columns": Mistake(
        "Your row totals are right, but NumPy lays a flat array along a row, so column b is "
        "divided by the total of row b. Keep the totals as a column, with `keepdims`.",
        (", keepdims=True", ""),
    ),
}

AVERAGE_SURPRISE = {
    "natural logarithm": Mistake("`np.log` has base e. Bits need base 2.", ("np.log2", "np.log")),
    "minus sign missing": Mistake(
        "The logarithm of a probability is negative. A surprise is not.", ("= -np", "= np")
    ),
    "summed, not averaged": Mistake(
        "A longer text should not get a worse score for being longer.", (" / len(surprises)", "")
    ),
    "divided by the number of characters": Mistake(
        "The first character is given, not guessed.", ("len(surprises)", "len(ids)")
    ),
    "rows and columns swapped": Mistake(
        "The row is the character that comes first.", ("ids[:-1], ids[1:]", "ids[1:], ids[:-1]")
    ),
    "averaged before the logarithm": Mistake(
        "Turn each probability into a surprise, then average.",
        ("(probabilities)", "(np.full_like(probabilities, probabilities.mean()))"),
    ),
}

REPLAY_MEMORY = {
    "memory not carried": Mistake(
        "Each step must start from the cell that the step before it left.", ("* cell", "* 0")
    ),
    "forget gate turned round": Mistake(
        "Despite its name, the forget gate is the share that is kept.",
        ("forget[t]", "(1 - forget[t])"),
    ),
    "forgetting after writing": Mistake(
        "The forget gate scales the old cell, not what is being added.",
        ("cell + written", "(cell + written)"),
    ),
    "input gate left out": Mistake(
        "Only a share of the candidate is written.", ("input[t] * ", "")
    ),
    "recorded before the update": Mistake(
        "Entry t is the cell after step t, so entry 0 is not zero.",
        ("np.array(cells)", "np.array([0.0, *cells[:-1]])"),
    ),
}
