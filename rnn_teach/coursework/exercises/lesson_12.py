"""Lesson 12: preparing a series with no leak, forecasting many steps, and teacher forcing."""

from collections.abc import Callable
from typing import Any

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp
from rnn_teach.coursework import Draw, Exercise
from rnn_teach.coursework.exercises.mistakes import lesson_12 as mistakes
from rnn_teach.coursework.exercises.solutions import lesson_12 as solutions


def seasonal_inputs(draw: Draw) -> dict[str, Any]:
    # The first case has whole cycles only, so a solution that reshapes runs and can be judged.
    period, odd = draw.size("period"), min(draw.case, 2)
    cut = period * draw.size("cycles") + odd
    return {"values": 20 + draw.normal(cut + 2 * period), "cut": cut, "period": period}


def by_regression(values: np.ndarray, cut: int, period: int) -> tuple[np.ndarray, np.ndarray]:
    seasons = np.eye(period)[np.arange(len(values)) % period]
    climatology = np.linalg.lstsq(seasons[:cut], values[:cut])[0]
    return values - seasons @ climatology, climatology


remove_seasons = Exercise(
    solutions.remove_seasons,
    seasonal_inputs,
    returns=("anomalies", "climatology"),
    oracle=by_regression,
    timed=["anomalies"],
    backwards=False,
    mistakes=mistakes.REMOVE_SEASONS,
    hints=[
        "Step t belongs to season `t % period`. Which values may the means be taken from?",
        "`values[k:cut:period]` holds season k's training values.",
        "Index `climatology` with every step's season, to get an array as long as `values`.",
    ],
)


def window_inputs(draw: Draw) -> dict[str, Any]:
    window, horizon = draw.size("window"), draw.size("horizon")
    values = draw.normal(window + horizon + draw.size("examples") + 12)
    return {"values": values, "window": window, "horizon": horizon}


def by_sliding(values: np.ndarray, window: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    steps = np.lib.stride_tricks.sliding_window_view(values, window + horizon).T[..., None]
    return steps[:window], steps[window:]


make_windows = Exercise(
    solutions.make_windows,
    window_inputs,
    returns=("past", "future"),
    oracle=by_sliding,
    forbid=[rt.data.Series],
    mistakes=mistakes.MAKE_WINDOWS,
    hints=[
        "Example i is the `window + horizon` values that start at i, cut in two.",
        "Try it on paper with 6 values, a window of 3 and a horizon of 2. How many examples fit?",
        "Stack the examples with `axis=1`, so that time comes first, and add an axis with "
        "`[..., None]`.",
    ],
    points=2,
)


def forecaster_inputs(draw: Draw) -> dict[str, Any]:
    # Only the horizon varies, since JAX compiles the model again for each new shape.
    model = rt.Sequential(rt.LSTM(1, 4, seed=0), rt.Dense(4, 1, seed=0))
    model = rt.tree.map(lambda old: draw.normal(*old.shape, scale=1), model)
    return {"model": model, "past": draw.normal(5, 2, 1), "horizon": 3 + 3 * draw.case}


def guided_inputs(draw: Draw) -> dict[str, Any]:
    model, past, horizon = forecaster_inputs(draw).values()
    forced = draw.random.random((horizon, 2)) < 0.5
    forced[:2] = [[True, False], [False, True]]
    return {"model": model, "past": past, "future": draw.normal(horizon, 2, 1), "forced": forced}


def by_cell(model: rt.Sequential, past: Tensor, future: Tensor, forced: np.ndarray) -> Tensor:
    """One loop over the bare cell, which weighs the truth against its own last forecast."""
    (cell,), dense = model[0].cells, model[1]
    state, outputs = cell.zero_state(past[0]), [0 * past[0]]
    trust = np.concatenate([np.ones(past.shape), forced[..., None]])
    for truth, share in zip([*past, *future], trust, strict=True):
        hidden, state = cell(share * truth + (1 - share) * outputs[-1], state)
        outputs.append(dense(hidden))
    return xp.stack(outputs[len(past) : -1])


def unguided(past: Tensor, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """A future of which nothing is shown."""
    future = np.zeros((horizon, *past.shape[1:]), past.dtype)
    return future, np.zeros((horizon, past.shape[1]), bool)


forecast = Exercise(
    solutions.forecast,
    forecaster_inputs,
    returns="forecasts",
    oracle=lambda model, past, horizon: by_cell(model, past, *unguided(past, horizon)),
    timed=["forecasts"],
    backwards=False,
    cases=2,
    mistakes=mistakes.FORECAST,
    conventions=mistakes.FORECAST_CONVENTIONS,
    hints=[
        "Run the model over the whole past, and keep the state. Which output is about the future?",
        "`outputs[-1:]` is the first forecast, and is shaped like an input of one step.",
        "Repeat `horizon - 1` times: run the model on the latest forecast, from the latest state.",
    ],
    points=2,
)


def with_gradient(solution: Callable[..., Any], model: rt.Sequential, **inputs: Any) -> Any:
    """The lesson trains through this function, so its gradient must be right too."""

    def loss(model: rt.Sequential) -> tuple[Tensor, Tensor]:
        forecasts = solution(model, *inputs.values())
        return xp.sum(rt.as_tensor(forecasts) ** 2), forecasts

    if solution(model, *inputs.values()) is None:
        return None
    try:
        (_, forecasts), gradient = rt.value_and_grad(loss, has_aux=True)(model)
    except (TypeError, ValueError):
        raise TypeError(
            "This runs, but autograd cannot follow it. Use `xp.where` and `xp.concatenate` in "
            "place of NumPy's, and do not write into an array."
        ) from None
    return forecasts, rt.tree.to_vector(gradient)


guided_forecast = Exercise(
    solutions.guided_forecast,
    guided_inputs,
    returns=("forecasts", "their gradient"),
    oracle=lambda **inputs: with_gradient(by_cell, **inputs),
    run=with_gradient,
    by_hand=False,
    timed=["forecasts"],
    backwards=False,
    cases=2,
    mistakes=mistakes.GUIDED_FORECAST,
    conventions=mistakes.FORECAST_CONVENTIONS,
    hints=[
        "Start from your `forecast`. Only the choice of each next input changes.",
        "Forecast t is made first. Only then may the model read `future[t]`, to make forecast "
        "t + 1. So the last row of `future` is never read.",
        "`xp.where(forced[t][:, None], future[t], latest)` chooses for each example. Collect the "
        "forecasts in a list and join them with `xp.concatenate`.",
    ],
    points=3,
)
