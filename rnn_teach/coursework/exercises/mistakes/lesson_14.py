"""The known mistakes of lesson 14, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

LAST_ONLY = "An output's log-probability is that of all its tokens together, not of the last one."

GREEDY_DECODE = {
    "does not stop at the end token": Mistake(
        "Once `end` is written the output is over.", ("break", "pass")
    ),
    "one step too many": Mistake(
        "An output that never ends has exactly `max_steps` tokens.",
        ("range(max_steps)", "range(max_steps + 1)"),
    ),
    "only the last token given to predict": Mistake(
        "`predict` keeps no state. It needs everything written so far.",
        ("predict(tokens)", "predict(tokens[-1:])"),
    ),
    "only the last token's probability kept": Mistake(LAST_ONLY, ("total +=", "total =")),
    "log-probabilities multiplied": Mistake(
        "Probabilities multiply. What do their logarithms do?", ("total +=", "total *=")
    ),
}
GREEDY_DECODE_CONVENTIONS = {
    "end token left off": Mistake(
        "Here `end` stays in the list, as its last token.", ("break", "tokens.pop()\nbreak")
    ),
}

ATTEND = {
    "padding not masked": Mistake(
        "The padding is getting a share of the weight.", ("softmax(masked", "softmax(scores")
    ),
    "padded scores set to zero": Mistake(
        "A score of zero is an ordinary score: exp(0) is 1. Which score gets no weight at all?",
        ("-np.inf", "0"),
    ),
    "masked after the softmax": Mistake(
        "The padding gets no weight, but the rest no longer adds up to 1.",
        ("softmax(masked", "softmax(scores"),
        ("context =", "weights = weights * mask[:, None, :]\ncontext ="),
    ),
    "softmax over the wrong axis": Mistake(
        "The weights add up to 1 over the queries. It is each query that shares out its weight, "
        "among the source's steps.",
        ("axis=2", "axis=1"),
    ),
    "divided by H, not its square root": Mistake(
        "A sum of H random products is about √H in size.", (" ** 0.5", "")
    ),
}
ATTEND_CONVENTIONS = {
    "scores not scaled": Mistake(
        "Luong's attention is so. Here, divide the scores by √H.", (" / scale", "")
    ),
}

ATTEND_PULLBACK = {
    "the memory's use in the scores forgotten": Mistake(
        "`memory` appears twice in `attend`. Only the gradient from the average is here.",
        (" + through_scores", ""),
    ),
    "the memory's use in the average forgotten": Mistake(
        "`memory` appears twice in `attend`. Only the gradient from the scores is here, so the "
        "short path is missing.",
        ("through_context + ", ""),
    ),
    "softmax's pullback missing": Mistake(
        "`d_weights` is being used as the scores' gradient, but the softmax lies between them.",
        ("weights * (d_weights - average)", "d_weights"),
    ),
    "softmax treated as a sigmoid": Mistake(
        "α (1 − α) says how a score moves its own weight. It moves all the other weights too.",
        ("(d_weights - average)", "(1 - weights) * d_weights"),
    ),
    "softmax's average not subtracted": Mistake(
        "The weights add up to 1, so they cannot all rise. Compare each one's gradient with the "
        "row's weighted average.",
        (" - average", ""),
    ),
    "softmax's average taken over the wrong axis": Mistake(
        "A softmax couples the source's steps, which lie along the last axis.", ("axis=2", "axis=1")
    ),
    "scale missing from the pullback": Mistake(
        "Going forwards the scores were divided by √H.", (" / scale", "")
    ),
}

BEAM_SEARCH = {
    "only the last token's probability kept": Mistake(
        LAST_ONLY, ("total + log_probability", "log_probability")
    ),
    "ended hypotheses extended": Mistake(
        "Tokens are being written after `end`.", ("tokens and tokens[-1] == end", "False")
    ),
    "ended hypotheses dropped": Mistake(
        "A hypothesis that has ended is still a candidate in the next round, as it is.",
        ("candidates.append((tokens, total))", "pass"),
    ),
    "one child for each hypothesis": Mistake(
        "Each hypothesis offers only its likeliest token, so the beam never branches. Two of the "
        "best candidates may share a parent.",
        (
            "enumerate(predict(tokens))",
            "[max(enumerate(predict(tokens)), key=lambda pair: pair[1])]",
        ),
    ),
    "least likely kept": Mistake(
        "Log-probabilities are negative, and the likeliest is the largest.", (", reverse=True", "")
    ),
}
BEAM_SEARCH_CONVENTIONS = {
    "ranked by log-probability per token": Mistake(
        "That corrects for length, as translation systems do. Here, rank by the plain total.",
        ("output[1]", "output[1] / len(output[0])"),
    ),
}
