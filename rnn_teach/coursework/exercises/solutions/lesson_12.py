"""Solutions to lesson 12, forecasting."""

import numpy as np

import rnn_teach as rt
from rnn_teach import Tensor, xp


def remove_seasons(values: np.ndarray, cut: int, period: int) -> tuple[np.ndarray, np.ndarray]:
    """How far each value is from its season's mean, and those means."""
    training = values[:cut]  # the means must know nothing of the held-out values
    climatology = np.array([training[season::period].mean() for season in range(period)])
    steps = np.arange(len(values))
    anomalies = values - climatology[steps % period]
    return anomalies, climatology


def make_windows(values: np.ndarray, window: int, horizon: int) -> tuple[np.ndarray, np.ndarray]:
    """Every stretch of `window` values and the `horizon` values after it, as (time, batch, 1)."""
    count = len(values) - window - horizon + 1
    starts = np.arange(count)
    past = values[starts + np.arange(window)[:, None]]
    future = values[starts + window + np.arange(horizon)[:, None]]
    return past[..., None], future[..., None]


def forecast(model: rt.Sequential, past: Tensor, horizon: int) -> Tensor:
    """Forecast many steps, by giving the model each forecast as its next input."""
    outputs, state = model.run(past)
    forecasts = [outputs[-1:]]  # the output for the last known value is the first forecast
    for _ in range(horizon - 1):
        x = forecasts[-1]
        outputs, state = model.run(x, state)
        forecasts.append(outputs)
    return xp.concatenate(forecasts)


def guided_forecast(model: rt.Sequential, past: Tensor, future: Tensor, forced: Tensor) -> Tensor:
    """Teacher forcing: where `forced` is true, the model reads the truth and not its forecast."""
    horizon = len(future)
    outputs, state = model.run(past)
    forecasts = [outputs[-1:]]
    for t in range(horizon - 1):
        # Step t has already been forecast, so its true value may now be shown.
        is_forced = forced[t][:, None]
        x = xp.where(is_forced, future[t], forecasts[-1])
        outputs, state = model.run(x, state)
        forecasts.append(outputs)
    return xp.concatenate(forecasts)
