"""The known mistakes of lesson 03, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

AVERAGED = (
    "Each copy changes the loss by its own amount, and a nudge to the original moves every copy. "
    "If the loss is a mean, that division is already in the gradient that arrives."
)
NO_TRANSPOSE = (
    "Write the shape of each factor under it. Going back, a product uses its weight the other way "
    "round, even when the weight is square and the shapes would let it pass."
)
SQUASHED_TWICE = "The slope is being taken from a value that has been through tanh twice."

ESTIMATE_GRADIENT = {
    "divided by the wrong width": Mistake(
        "How far apart are the two points at which f is measured?", ("(2 * nudge)", "nudge")
    ),
    "nudges left in place": Mistake(
        "Each entry is measured with the earlier entries still nudged.",
        ("gradient[index] =", "x = x - move\ngradient[index] ="),
    ),
    "sign reversed": Mistake(
        "A slope is the rise in f as x goes up.", ("return gradient", "return -gradient")
    ),
}
ESTIMATE_GRADIENT_CONVENTIONS = {
    "one-sided difference": Mistake(
        "Nudge both ways. The error is then of the order of the nudge's square, and not of the "
        "nudge.",
        ("f(x - move)", "f(x)"),
        ("(2 * nudge)", "nudge"),
    ),
}

TANH_PULLBACK = {
    "tanh's derivative missing": Mistake(
        "The gradient goes through unchanged, but tanh has a slope.", ("d_y * slope", "d_y")
    ),
    "tanh's derivative taken at the wrong value": Mistake(
        f"{SQUASHED_TWICE} `y` is the result.", ("slope =", "y = np.tanh(y)\nslope =")
    ),
    "sigmoid's derivative used for tanh": Mistake(
        "y (1 − y) is the slope of a sigmoid.", ("1 - y**2", "y * (1 - y)")
    ),
    "incoming gradient ignored": Mistake(
        "This is tanh's own slope. A pullback returns the slope of the loss, so it must use what "
        "arrived from above.",
        ("d_y * slope", "slope"),
    ),
}

MATMUL_PULLBACK = {
    "missing transpose": Mistake(NO_TRANSPOSE, ("weight.T", "weight")),
    "missing transpose of x": Mistake(
        "The weight's gradient is a sum over the batch, so the batch must be the axis at which "
        "the two factors meet.",
        ("x.T", "x"),
    ),
    "weight's gradient transposed": Mistake(
        "The numbers are right, with rows and columns exchanged. That is the formula for `weight "
        "@ x`; here examples are rows.",
        ("return", "d_weight = d_weight.T\nreturn"),
    ),
    "weight's gradient averaged": Mistake(AVERAGED, ("@ d_y", "@ d_y / len(x)")),
    "results swapped": Mistake(
        "Return the gradients in the order of the arguments.", ("d_x, d_weight", "d_weight, d_x")
    ),
}

BROADCAST_PULLBACK = {
    "bias gradient averaged": Mistake(AVERAGED, ("d_y.sum", "d_y.mean"), ("d_x.sum", "d_x.mean")),
    "bias gradient not summed": Mistake(
        "There is still a gradient for every copy. How do they combine into one for the original?",
        ("return d_x.sum(axis=stretched, keepdims=True)", "return d_y"),
    ),
    "only the first axis summed": Mistake(
        "That suits a bias added to a matrix. Here any number of axes may have been added, and "
        "any axis of size 1 stretched.",
        ("axis=added", "axis=0"),
        ("axis=stretched", "axis=()"),
    ),
    "stretched axes not summed": Mistake(
        "Broadcasting also copies along each axis of size 1.", ("axis=stretched", "axis=()")
    ),
    "stretched axes dropped": Mistake(
        "The sums are right, but the axes of size 1 have gone. A gradient has the shape of its "
        "value.",
        (", keepdims=True", ""),
    ),
}

CROSS_ENTROPY_PULLBACK = {
    "the mean's division missing": Mistake(
        "This is the gradient of the sum of the rows' losses.", (" / batch", "")
    ),
    "divided by the number of logits": Mistake(
        "The loss is a mean over the rows only.", ("/ batch", "/ logits.size")
    ),
    "d_loss ignored": Mistake(
        "`d_loss` is 1 when this is the whole loss, but not always.", ("d_loss * ", "")
    ),
    "sign reversed": Mistake(
        "This points downhill. A gradient points uphill: the minus sign belongs to the update.",
        ("probabilities - one_hot", "one_hot - probabilities"),
    ),
    "softmax missing": Mistake(
        "The one-hot labels are being subtracted from the logits themselves.",
        ("rt.softmax(logits, axis=1)", "logits"),
    ),
    "softmax over the batch": Mistake(
        "The probabilities add up to 1 down each column. Which axis holds the classes?",
        ("axis=1", "axis=0"),
    ),
}

NETWORK_WITH_PULLBACK = {
    "= for +=": Mistake(
        "`hidden` is used twice, but only the gradient that comes through the second layer is "
        "reaching it.",
        ("d_features + ", ""),
    ),
    "second layer's gradient not handed back": Mistake(
        "`hidden` is used twice, but only the gradient that comes along the shortcut is reaching "
        "it.",
        (" + through_layer", ""),
    ),
    "fan-out averaged": Mistake(AVERAGED, ("(hidden, d_hidden)", "(hidden, d_hidden / 2)")),
    "tanh's derivative missing": Mistake(
        "The gradient goes through both tanhs unchanged.",
        ("d_y * slope", "d_y"),
        inside="tanh_pullback",
    ),
    "tanh's derivative taken at the wrong value": Mistake(
        SQUASHED_TWICE, ("y**2", "np.tanh(y) ** 2"), inside="tanh_pullback"
    ),
    "missing transpose": Mistake(NO_TRANSPOSE, ("weight.T", "weight"), inside="matmul_pullback"),
    "bias gradient averaged": Mistake(
        AVERAGED, ("d_y.sum", "d_y.mean"), inside="broadcast_pullback"
    ),
    "d_loss ignored": Mistake(
        "`d_loss` should scale every gradient.", ("labels, d_loss)", "labels, 1)")
    ),
}
