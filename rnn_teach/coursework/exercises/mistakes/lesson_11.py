"""The known mistakes of lesson 11, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

NGRAM_PROBABILITY = {
    "shortened from the wrong end": Mistake(
        "The latest characters say most. Drop the oldest first.",
        ("context[len(context) - k :]", "context[:k]"),
    ),
    "longest context first": Mistake(
        "Each estimate leans on the shorter one, so that must come first.",
        ("range(len(context) + 1)", "reversed(range(len(context) + 1))"),
    ),
    "shorter contexts not used": Mistake(
        "A rare context leans on a shorter one, not on 1/V.",
        ("range(len(context) + 1)", "[len(context)]"),
    ),
    "empty context skipped": Mistake(
        "Before one character of context comes none: `counts['']`.", ("range(", "range(1, ")
    ),
    "slice from −0": Mistake(
        "`context[-0:]` is the whole context, not the empty string.",
        ("context[len(context) - k :]", "context[-k:]"),
    ),
}

MAKE_CHUNKS = {
    "reshaped without a swap": Mistake(
        "Your text runs across the batch, so one step down a column skips several tokens.",
        ("streams.T", "streams"),
    ),
    "columns do not continue": Mistake(
        "Each column reads well inside a chunk, but in the next chunk it jumps to another place, "
        "so the state that it carries belongs to other text. Cut the streams first.",
        (
            "streams.T.reshape(count, length, batch_size)",
            "tokens.reshape(count, batch_size, length).swapaxes(1, 2)",
        ),
    ),
    "targets equal the inputs": Mistake(
        "A target is the token after its input.", ("ids[1 : used + 1]", "ids[:used]")
    ),
    "no token kept for the last target": Mistake(
        "When the text fills the chunks exactly, the last input has nothing after it.",
        ("(len(ids) - 1)", "len(ids)"),
        ("used =", "ids = np.append(ids, ids[0])\nused ="),
    ),
}
MAKE_CHUNKS_CONVENTIONS = {
    "batch first": Mistake(
        "Here each chunk is shaped (time, batch).",
        ("cut(ids[:used])", "cut(ids[:used]).mT"),
        ("cut(ids[1 : used + 1])", "cut(ids[1 : used + 1]).mT"),
    ),
}

TRAIN = {
    "state not carried": Mistake(
        "Every chunk starts from `None`, as if the text began there.",
        ("(loss, state)", "(loss, _)"),
    ),
    "optimizer's state not carried": Mistake(
        "Adam keeps running averages of the gradient, and yours start afresh at each chunk.",
        ("gradients, optimizer_state)", "gradients, optimizer.init(model))"),
    ),
    "model not carried": Mistake(
        "Models do not change in place. Go on with the one that you got back.",
        ("model, optimizer_state =", "updated, optimizer_state ="),
        ("return model", "return updated"),
    ),
}

WITH_TEMPERATURE = {
    "multiplied by the temperature": Mistake(
        "A low temperature must pull the logits further apart.",
        ("logits / temperature", "logits * temperature"),
    ),
    "temperature has no effect": Mistake(
        "Scaling all the powers alike cancels when you normalise.",
        ("logits / temperature", "logits"),
    ),
    "divided after the softmax": Mistake(
        "These do not add up to 1. Temperature acts on the logits.",
        ("logits / temperature", "logits"),
        ("powers.sum()", "powers.sum() / temperature"),
    ),
    "exp overflows": Mistake(
        "At a very low temperature the scaled logits are huge. See lesson 01.",
        (" - scaled.max()", ""),
    ),
}

GENERATE = {
    "only the prompt's last token read": Mistake(
        "The model must read all of the prompt, in order.", ("in prompt:", "in prompt[-1:]:")
    ),
    "prompt's last token read twice": Mistake(
        "After the prompt you already hold the logits for the first new token.",
        ("for _ in", "logits, state = step(prompt[-1], state)\nfor _ in"),
    ),
    "state stuck after the prompt": Mistake(
        "Each step returns a new state. Keep it for the next.",
        ("logits, state = step(chosen", "logits, _ = step(chosen"),
    ),
    "always the likeliest token": Mistake(
        "How to pick a token is the caller's choice. Use the function that you are given.",
        ("choose(logits)", "int(np.argmax(logits))"),
    ),
    "choice not fed back": Mistake(
        "The token that you have just chosen is the next input.", ("step(chosen", "step(prompt[-1]")
    ),
}
GENERATE_CONVENTIONS = {
    "prompt included": Mistake(
        "Here, return only the new tokens.", ("return written", "return [*prompt, *written]")
    ),
}
