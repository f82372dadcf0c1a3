"""The known mistakes of lesson 01, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

NEXT_TOKEN_BATCH = {
    "positions returned": Mistake(
        "These are places in the text. The batch needs the ids that are at those places.",
        ("return inputs, targets", "return positions, positions + 1"),
    ),
    "reshaped instead of swapped": Mistake(
        "The shape is right, but the sequences are scrambled: `reshape` keeps the order in which "
        "elements are stored, and it is that order which has to change.",
        (
            "return inputs, targets",
            "return inputs.T.reshape(length, -1), targets.T.reshape(length, -1)",
        ),
    ),
    "targets equal the inputs": Mistake(
        "A model could copy its input. A target is the token after it.",
        ("positions + 1", "positions"),
    ),
    "targets one step behind": Mistake(
        "The model has to guess the next token, not the one before.",
        ("positions + 1", "positions - 1"),
    ),
    "last target wrapped round": Mistake(
        "The last step's target is the next token of the text, not the window's first.",
        ("return", "targets[-1] = inputs[0]\nreturn"),
    ),
}
NEXT_TOKEN_BATCH_CONVENTIONS = {
    "batch first": Mistake(
        "In this course each sequence is a column, and time runs down.",
        ("return inputs, targets", "return inputs.T, targets.T"),
    ),
}

ONE_HOT = {
    "new axis first": Mistake(
        "Features are the last axis: (time, batch, size).",
        ("return vectors", "return np.moveaxis(vectors, -1, 0)"),
    ),
    "time and batch merged": Mistake(
        "Keep the axes of `ids`, and add one.", (".astype", ".reshape(ids.size, -1).astype")
    ),
    "size taken from the ids": Mistake(
        "A batch need not contain every token. Use `size`.",
        ("np.arange(size)", "np.arange(ids.max() + 1)"),
    ),
    "a one for every id in the batch": Mistake(
        "`vectors[:, :, ids] = 1` sets all those columns at every position. Each position needs a "
        "one at its own id only.",
        ("return", "vectors[..., ids] = 1\nreturn"),
    ),
}

SOFTMAX = {
    "exp overflows": Mistake(
        "It is right for small logits, but e¹⁰⁰⁰ is too large for a float.",
        ("logits - largest", "logits"),
    ),
    "one maximum for the whole tensor": Mistake(
        "At a position whose logits are all far below that maximum, you divide 0 by 0. Each "
        "position needs its own.",
        ("logits - largest", "logits - logits.max()"),
    ),
    "normalised over time": Mistake(
        "It is the choices of token that must add up to 1.",
        ("max(axis=-1", "max(axis=0"),
        ("sum(axis=-1", "sum(axis=0"),
    ),
    "normalised over the batch": Mistake(
        "Axis 1 is the batch here. The tokens are on the last axis.",
        ("max(axis=-1", "max(axis=1"),
        ("sum(axis=-1", "sum(axis=1"),
    ),
    "normalised over everything": Mistake(
        "Each position is a guess of its own, and adds up to 1.",
        ("max(axis=-1", "max(axis=None"),
        ("sum(axis=-1", "sum(axis=None"),
    ),
}

CROSS_ENTROPY = {
    "minus sign missing": Mistake(
        "The logarithm of a probability is negative. A loss is not.", ("-np.log", "np.log")
    ),
    "summed, not averaged": Mistake(
        "Divide by the number of guesses.", ("surprises.mean()", "surprises.mean() * targets.size")
    ),
    "averaged over the batch only": Mistake(
        "There is a guess at every step of every sequence.",
        ("surprises.mean()", "surprises.mean() * len(targets)"),
    ),
    "averaged over the vocabulary too": Mistake(
        "A position is one guess, however many tokens it chooses from. Sum over the last axis "
        "before you take the mean.",
        ("surprises.mean()", "surprises.mean() / size"),
    ),
    "averaged before the logarithm": Mistake(
        "Turn each probability into a surprise, then average.",
        ("(of_targets)", "(of_targets.mean())"),
    ),
}
CROSS_ENTROPY_CONVENTIONS = {
    "measured in bits": Mistake(
        "Here we use the natural logarithm, as the library does.", ("np.log", "np.log2")
    ),
}

BIGRAM_GRADIENT = {
    "sign reversed": Mistake(
        "The gradient points uphill. It is the update that subtracts it.", ("return ", "return -")
    ),
    "summed, not averaged": Mistake(
        "The loss is a mean over the guesses, so its gradient is too.", (" / inputs.size", "")
    ),
    "averaged over the batch only": Mistake(
        "There is a guess at every step of every sequence.", ("inputs.size", "inputs.shape[1]")
    ),
    "rows and columns swapped": Mistake(
        "Row a of the result belongs to the input token a.", ("d_weight /", "d_weight.T /")
    ),
    "repeated inputs counted once": Mistake(
        "A token that is read several times adds to its row each time. With an array of indices, "
        "`d_weight[inputs] += ...` keeps only the last.",
        ("np.add.at(d_weight, inputs, errors)", "d_weight[inputs] += errors"),
    ),
    "softmax left out": Mistake(
        "The error is a probability minus a one-hot vector, not a logit.",
        ("softmax(weight[inputs])", "weight[inputs]"),
    ),
}
