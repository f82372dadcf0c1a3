"""The known mistakes of lesson 05, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

STEP_JACOBIAN = {
    "missing transpose": Mistake(
        "`recurrent[j, i]` leads from old unit j to new unit i. Going back, a product uses its "
        "weight the other way round.",
        ("recurrent.T", "recurrent"),
    ),
    "slopes on the wrong axis": Mistake(
        "Each slope belongs to a new unit, and the new units are the rows. Broadcasting lines a "
        "vector up with the columns.",
        ("slopes @ recurrent.T", "recurrent.T @ slopes"),
    ),
    "tanh's derivative missing": Mistake(
        "This is the Jacobian of the total. A tanh comes after it.",
        ("np.diag(1 - hidden**2)", "np.eye(len(hidden))"),
    ),
    "tanh's derivative taken at the wrong value": Mistake(
        "`hidden` has already been through tanh, and this code puts it through again.",
        ("hidden**2", "np.tanh(hidden) ** 2"),
    ),
    "* for @": Mistake(
        "Multiplying entry by entry with a diagonal matrix wipes out all but the diagonal.",
        (" @ ", " * "),
    ),
}
STEP_JACOBIAN_CONVENTIONS = {
    "the transposed Jacobian": Mistake(
        "It carries a nudge forwards. Here row i is new unit i, so that `d_hidden @ jacobian` is "
        "the carry.",
        ("slopes @ recurrent.T", "(slopes @ recurrent.T).T"),
    ),
}

JACOBIAN_PRODUCTS = {
    "factors in the wrong order": Mistake(
        "Order matters for matrices. The gradient is a row, so it meets the leftmost factor "
        "first. Which step's should that be?",
        ("product @ jacobian", "jacobian @ product"),
    ),
    "* for @": Mistake(
        "These are products entry by entry, and not products of matrices.", (" @ ", " * ")
    ),
    "one factor too many": Mistake(
        "The last step's gradient has crossed no step yet, so its product has no factors at all.",
        ("products[t] = product", "pass"),
        ("product @ jacobian", "products[t] = product @ jacobian"),
    ),
    "each Jacobian one step early": Mistake(
        "`jacobians[t]` leads from step t back to t − 1. Which one brings the gradient to step t?",
        ("jacobians[t]", "jacobians[t - 1]"),
    ),
    "product not carried on": Mistake(
        "Each entry is a single Jacobian. The gradient has crossed all the later steps too.",
        ("product @ jacobian", "jacobian"),
    ),
    "steps left in reverse order": Mistake(
        "The matrices are right, but the last step's comes first.",
        ("return products", "return products[::-1]"),
    ),
}

EQUALIZE = {
    "only the largest singular value set": Mistake(
        "Scaling a matrix scales all its singular values together. The small ones are still small.",
        ("u @ vt", "matrix / np.linalg.norm(matrix, 2)"),
    ),
    "the largest eigenvalue set": Mistake(
        "This scales the matrix to a spectral radius. It still stretches some directions far more "
        "than others.",
        ("u @ vt", "matrix / np.abs(np.linalg.eigvals(matrix)).max()"),
    ),
    "the old singular values kept": Mistake(
        "This puts the matrix back together as it was, times the gain.", ("u @ vt", "matrix")
    ),
    "gain missing": Mistake("Every singular value is 1, whatever `gain` is.", ("gain * ", "")),
    "* for @": Mistake("The two turns are multiplied entry by entry.", ("u @ vt", "u * vt")),
    "the last factor transposed again": Mistake(
        "The singular values are right, but the second turn goes the wrong way. `np.linalg.svd` "
        "returns it already transposed.",
        ("orthogonal =", "vt = vt.T\northogonal ="),
    ),
}
EQUALIZE_CONVENTIONS = {
    "orthogonal by QR": Mistake(
        "Its singular values are right, but it does not keep the two turns.",
        ("u @ vt", "np.linalg.qr(matrix).Q"),
    ),
}

MEND = {
    "units saturated": Mistake(
        "Most states lie on the flat ends of tanh, where hardly any gradient passes. Which of the "
        "total's three terms is putting them there?",
        ("np.zeros_like(bias)", "bias"),
    ),
    "gradient still vanishes": Mistake(
        "The units are free to move, but less than a hundredth of the gradient reaches step 0. "
        "Look at both factors of the Jacobian, and at all the singular values.",
        ("equalize(recurrent, gain=1)", "recurrent"),
    ),
    "gradient explodes": Mistake(
        "The gradient now grows more than a hundredfold on its way to step 0.", ("gain=1", "gain=4")
    ),
    "a healthy part changed": Mistake(
        "You have altered an array that had nothing wrong with it. Find the evidence against each "
        "one first.",
        ("return input_weight", "return input_weight / 2"),
    ),
}
