"""The known mistakes of lesson 12, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake

REMOVE_SEASONS = {
    "held-out data in the means": Mistake(
        "The means are taken over the whole series, so every training anomaly knows a little "
        "about the future.",
        ("values[:cut]", "values"),
    ),
    "cut one step late": Mistake(
        "`values[cut]` is the first held-out value, and it is in a mean.",
        ("values[:cut]", "values[: cut + 1]"),
    ),
    "one mean for all seasons": Mistake(
        "The cycle is still there. Each season needs its own mean.",
        ("training[season::period]", "training"),
    ),
    "seasons restart at the cut": Mistake(
        "The first held-out value is treated as season 0, but the cut may fall in the middle of a "
        "cycle.",
        ("anomalies =", "steps[cut:] -= cut\nanomalies ="),
    ),
    "sign reversed": Mistake(
        "An anomaly is positive when the value is above what is usual.",
        ("return anomalies", "return -anomalies"),
    ),
}

MAKE_WINDOWS = {
    "future overlaps the past": Mistake(
        "Each future starts with the last value of its past. A model could score perfectly by "
        "copying, and forecast nothing.",
        ("starts + window", "starts + window - 1"),
    ),
    "a step skipped": Mistake(
        "One value lies between each past and its future, and is in neither.",
        ("starts + window", "starts + window + 1"),
        ("np.arange(count)", "np.arange(count - 1)"),
    ),
    "last example dropped": Mistake(
        "There is room for one more, which ends on the very last value.", ("horizon + 1", "horizon")
    ),
    "examples on the first axis": Mistake(
        "Sequences have time first here: (time, examples, 1).",
        ("return", "past, future = past.T, future.T\nreturn"),
    ),
    "feature axis missing": Mistake(
        "A model reads (time, batch, features), even with one feature.",
        ("past[..., None], future[..., None]", "past, future"),
    ),
}

FORECAST = {
    "state not carried": Mistake(
        "Each later step starts from a state of zeros, so the model forgets the past. Hand `run` "
        "the state that it last returned.",
        (", state)", ")"),
    ),
    "state not updated": Mistake(
        "Every later step starts from the state at the end of the past. `run` returns a new one "
        "each time.",
        ("state = model.run(x", "_ = model.run(x"),
    ),
    "last value read twice": Mistake(
        "After reading the past, the model has already made its first forecast. It is being given "
        "the last value a second time.",
        ("forecasts = [", "outputs, state = model.run(past[-1:], state)\nforecasts = ["),
    ),
    "past not read": Mistake(
        "The model sees only the last value. Its state should come from all of them.",
        ("model.run(past)", "model.run(past[-1:])"),
    ),
    "first forecast dropped": Mistake(
        "These start one step late. The first forecast is the model's last output on the past.",
        ("horizon - 1", "horizon"),
        ("concatenate(forecasts)", "concatenate(forecasts[1:])"),
    ),
    "forecast not fed back": Mistake(
        "The model is given the past's last value again and again. What is the best guess at the "
        "value that comes next?",
        ("forecasts[-1]", "past[-1:]"),
    ),
}
FORECAST_CONVENTIONS = {
    "window slid along": Mistake(
        "Each step starts afresh on the latest values. That works too, at the cost of a whole "
        "window for each step. Here, carry the state.",
        (
            "outputs, state = model.run(x, state)",
            "past = xp.concatenate([past[1:], x])\noutputs, state = model.run(past)",
        ),
        ("append(outputs)", "append(outputs[-1:])"),
    ),
}

GUIDED_FORECAST = {
    "target shown before it is forecast": Mistake(
        "The model reads `future[t]` and then forecasts it. That is a leak: training would teach "
        "it to copy.",
        ("future[t]", "future[t + 1]"),
    ),
    "mask read one step ahead": Mistake(
        "`forced[t]` decides about `future[t]`, which is read after forecast t has been made.",
        ("forced[t]", "forced[t + 1]"),
    ),
    "mask inverted": Mistake(
        "Where `forced` is true, the model should read the truth.", ("is_forced =", "is_forced = ~")
    ),
    "always forced": Mistake(
        "The model reads the truth at every step, whatever `forced` says.",
        ("where(is_forced", "where(True"),
    ),
    "never forced": Mistake(
        "The model reads its own forecast at every step, whatever `forced` says.",
        ("where(is_forced", "where(False"),
    ),
    **FORECAST,
}
