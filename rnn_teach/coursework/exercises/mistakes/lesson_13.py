"""The known mistakes of lesson 13, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

JACOBIAN_AT = {
    "Jacobian transposed": Mistake(
        "Row i should belong to the new unit i, and column j to the old unit j.",
        ("slopes[:, None] * recurrent.T", "(slopes[:, None] * recurrent.T).T"),
    ),
    "missing transpose": Mistake(
        "The slopes are in the right rows. But which entry of `recurrent` leads from old unit j "
        "to new unit i?",
        ("recurrent.T", "recurrent"),
    ),
    "slopes scale the columns": Mistake(
        "A vector times a matrix broadcasts along the rows, and so scales each column. Each slope "
        "belongs to a new unit.",
        ("slopes[:, None]", "slopes"),
    ),
    "tanh's derivative missing": Mistake(
        "This is the Jacobian of the total, the same at every state.",
        ("1 - following**2", "np.ones_like(following)"),
    ),
    "tanh's derivative taken at the previous state": Mistake(
        "tanh's slope is one minus the square of its result. That equals `hidden` only at a fixed "
        "point.",
        ("following**2", "hidden**2"),
    ),
}

GROWTH_RATES = {
    "singular values for eigenvalues": Mistake(
        "These bound what one step can do to a nudge. The same matrix acts again and again here, "
        "and a nudge may swell for a while and still die out.",
        ("np.abs(eigenvalues)", "np.linalg.svd(jacobian).S"),
    ),
    "real parts for sizes": Mistake(
        "A nudge that is multiplied by −1.5 at each step grows too, and so does one that spirals "
        "outwards.",
        ("np.abs(eigenvalues)", "eigenvalues.real"),
    ),
    "imaginary parts dropped": Mistake(
        "A complex eigenvalue's size comes from both its parts.",
        ("np.abs(eigenvalues)", "np.abs(eigenvalues.real)"),
    ),
    "smallest first": Mistake(
        "The sizes are right, but the largest should come first.", ("[::-1]", "")
    ),
}
GROWTH_RATES_CONVENTIONS = {
    "the test for continuous time": Mistake(
        "A positive real part means growth in a differential equation. A network takes whole "
        "steps, each of which multiplies a nudge by the eigenvalue.",
        ("sizes > 1", "eigenvalues.real > 0"),
    ),
}

FIND_FIXED_POINT = {
    "the network just run": Mistake(
        "These are ordinary steps, which can reach only a stable point.",
        ("np.linalg.solve(identity - jacobian, move)", "move"),
    ),
    "correction has the wrong sign": Mistake(
        "Each correction takes the guess away from the point. Is it I − J or J − I, and is the "
        "correction added or subtracted?",
        ("hidden + correction", "hidden - correction"),
    ),
    "1 for the identity matrix": Mistake(
        "NumPy subtracts from 1 in every entry, but I has ones only on its diagonal.",
        ("identity - jacobian", "1 - jacobian"),
    ),
    "identity missing": Mistake(
        "Moving the guess moves both F(h) and h itself.", ("identity - jacobian", "-jacobian")
    ),
    "Jacobian not updated": Mistake(
        "Every correction uses the Jacobian at `start`, though the guess has moved on.",
        ("jacobian_at(hidden", "jacobian_at(start"),
    ),
    **inherited(
        "jacobian_at", JACOBIAN_AT, "Look at what `jacobian_at` returns, and how you use it."
    ),
}

RUN_WITHOUT = {
    "direction not normalised": Mistake(
        "The formula needs a direction of length 1.", (" / np.linalg.norm(direction)", "")
    ),
    "removed from the outputs only": Mistake(
        "The next step still reads the whole state. That hides the direction from the readout, "
        "but leaves the memory intact.",
        ("remove(np.tanh(total))", "np.tanh(total)"),
        ("append(hidden)", "append(remove(hidden))"),
    ),
    "removed from the carried state only": Mistake(
        "The stored states still have the direction in them, so the readout would see it.",
        ("append(hidden)", "append(np.tanh(total))"),
    ),
    "removed before tanh": Mistake(
        "tanh bends each unit separately, and brings some of it back.",
        ("remove(np.tanh(total))", "np.tanh(remove(total))"),
    ),
    "direction kept, the rest removed": Mistake(
        "This is the part along the direction. Subtract it.", ("states - np.outer", "np.outer")
    ),
}
