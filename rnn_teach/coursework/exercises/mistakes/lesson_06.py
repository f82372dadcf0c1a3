"""The known mistakes of lesson 06, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

WALL_GRADIENT = {
    "= for +=": Mistake(
        "These are the first step's shares alone. Every step used w and b.",
        ("d_w +=", "d_w ="),
        ("d_b +=", "d_b ="),
    ),
    "only the last step counted": Mistake(
        "The earlier steps used w and b too, and the carry is how the blame reaches them.",
        ("states[:-1]", "states[:-1][-1:]"),
    ),
    "weight missing from the carry": Mistake(
        "Between one state and the next lie a sigmoid and a product. Each gives the carry a "
        "factor.",
        ("carry * w", "carry"),
    ),
    "sigmoid's derivative missing from the carry": Mistake(
        "The carry is multiplied by w alone, but the state went through a sigmoid first.",
        (" * squashed * (1 - squashed)", ""),
    ),
    "sigmoid's derivative missing from the loss": Mistake(
        "The loss compares σ(x), and not x, with the target.", (" * output * (1 - output)", "")
    ),
    "this step's state used for the previous one": Mistake(
        "A step squashes the state that came into it, not the one that came out.",
        ("states[:-1]", "states[1:]"),
    ),
    "the square's 2 missing": Mistake(
        "Both gradients are exactly half of what they should be.", ("2 * ", "")
    ),
}

IN_THE_NORM = {
    "the arrays' norms added": Mistake(
        "Lengths at right angles do not add. Their squares do.",
        ("np.sqrt(total)", "total"),
        ("np.sum(part**2)", "np.sqrt(np.sum(part**2))"),
    ),
    "square root missing": Mistake(
        "This is the square of the length.", ("np.sqrt(total)", "total")
    ),
}

GLOBAL_NORM = {
    **IN_THE_NORM,
    "mean for sum": Mistake(
        "Each array's squares are averaged, so a large array counts for no more than a single "
        "number.",
        ("np.sum", "np.mean"),
    ),
    "summed before squaring": Mistake(
        "Positive and negative entries are cancelling each other.", ("part**2", "part.sum() ** 2")
    ),
    "= for +=": Mistake("This is the norm of the last array alone.", ("total +=", "total =")),
}

CLIP_GRADIENTS = {
    "clipping per tensor": Mistake(
        "Each array is held to the limit by its own norm. They shrink by different factors, which "
        "turns the gradient, and together they can still be too long.",
        (
            "norm =",
            "if len(gradients) > 1:\n"
            "    return [clip_gradients([part], limit)[0] for part in gradients]\n"
            "norm =",
        ),
    ),
    "clipping by value": Mistake(
        "Each number is cut back on its own. That turns the gradient, and leaves its length above "
        "the limit.",
        ("part * factor", "np.clip(part, -limit, limit)"),
    ),
    "short gradients stretched": Mistake(
        "A gradient that is already within the limit is being scaled up to it. Then the steps can "
        "never get small.",
        ("norm > limit", "norm > 0"),
    ),
    "limit missing from the factor": Mistake(
        "A long gradient comes out with length 1, whatever the limit.", ("limit / norm", "1 / norm")
    ),
    **inherited("global_norm", IN_THE_NORM, "Look at how you find the norm."),
    "division by a norm of zero": Mistake(
        "A gradient of all zeros should come back as it is.", ("else 1", "else norm / norm")
    ),
}

CAREFUL_STEP = {
    "gradient not clipped": Mistake(
        "The whole gradient goes into the velocity. `clip` returns a new list: is that the one "
        "you use?",
        ("clip(gradients)", "gradients"),
    ),
    "clipped after the momentum": Mistake(
        "By then a spike has swamped everything that the velocity remembered. It should never get "
        "in.",
        ("clip(gradients)", "gradients"),
        ("new_parameters =", "new_velocity = clip(new_velocity)\nnew_parameters ="),
    ),
    "old velocity used for the step": Mistake(
        "This batch's gradient does not move the parameters until the next step.",
        ("zip(parameters, new_velocity", "zip(parameters, velocity"),
    ),
    "old velocity not faded": Mistake(
        "The velocity keeps all that it ever had, so it only grows.", ("MOMENTUM * ", "")
    ),
    "step taken uphill": Mistake(
        "The gradient points towards a higher loss.", ("p - rate", "p + rate")
    ),
    "bad gradient not skipped": Mistake(
        "One NaN in the gradient gets into the parameters, and no later step can get it out.",
        ("return parameters, velocity", "pass"),
    ),
    "infinity not caught": Mistake(
        "NaN is skipped, but an infinite gradient is not, and clipping turns it into NaN.",
        ("not np.isfinite", "np.isnan"),
    ),
}
