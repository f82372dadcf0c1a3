"""The known mistakes of lesson 15, as edits to its solutions."""

from rnn_teach.coursework.planting import Mistake, inherited

COMBINE = {
    "steps in the wrong order": Mistake(
        "These steps have been applied in the other order. Which `add` gets scaled afterwards?",
        ("= first, second", "= second, first"),
    ),
    "earlier addition not scaled": Mistake(
        "What the earlier step added is part of the state by the time that the later one scales "
        "it.",
        ("second_keep * first_add", "first_add"),
    ),
}

DOUBLING_ROUND = {
    **inherited("combine", COMBINE),
    "span ignored": Mistake(
        "Every entry is joined to its neighbour, whatever `span` is.",
        ("earlier =", "span = 1\nearlier ="),
    ),
    "start wrapped round to the end": Mistake(
        "The first `span` entries have nothing that far before them. They have been joined to the "
        "last ones.",
        ("keep[:-span], add[:-span]", "xp.roll(keep, span, axis=0), xp.roll(add, span, axis=0)"),
        ("later =", "span = 0\nlater ="),
    ),
}

SCAN_PULLBACK = {
    "carried hidden gradient dropped": Mistake(
        "A state is also used by the step after it.",
        ("parallel_scan(next_keep", "parallel_scan(0 * next_keep"),
    ),
    "loop run forwards": Mistake(
        "A step's gradient needs that of the step after it, not before it.",
        ("[::-1], d_outputs[::-1]", ", d_outputs"),
        ("))[::-1]", "))"),
    ),
    "this step's gate used for the next one's": Mistake(
        "On its way back to step t, the gradient passes through the step that read h[t]. Which "
        "step is that?",
        ("xp.concatenate([keep[1:], xp.zeros_like(keep[:1])])", "keep"),
    ),
    "this step's state used for the previous one": Mistake(
        "`keep` multiplied the state that came into the step, not the one that came out.",
        ("d_hiddens * previous", "d_hiddens * hiddens"),
    ),
    "initial state ignored": Mistake(
        "Step 0's `keep` multiplied `initial`, which is not zero.",
        ("initial[None]", "0 * initial[None]"),
    ),
    "first gate missing from the initial gradient": Mistake(
        "`initial` was scaled on its way into step 0, like every other state.", ("keep[0] * ", "")
    ),
}

SIGNED_PULLBACK = {
    "gate's second use dropped": Mistake(
        "`keep` is a result, and it also goes into `add`.", (" - d_add * candidate", "")
    ),
    "sign of 1 − z lost": Mistake(
        "When `keep` goes up, what happens to 1 − keep?", ("d_keep - d_add", "d_keep + d_add")
    ),
    "tanh's derivative missing": Mistake(
        "The gradient has reached `keep`, but not yet `total`.", (" * (1 - keep**2)", "")
    ),
    "sigmoid's derivative used for tanh": Mistake(
        "This gate is no longer a sigmoid.", ("(1 - keep**2)", "keep * (1 - keep)")
    ),
}
