"""Time training and a widget alone, and on a machine that they have to share.

    python benchmarks/sharing.py

On more than two cores, run it under `taskset -c 0,1`. It needs no PyTorch.
"""

from __future__ import annotations

import multiprocessing
import statistics
import time
from collections.abc import Callable

import numpy as np
from training import heading, row

SECONDS = 2.0


def training(hidden: int = 128) -> Callable[[], object]:
    from with_rnn_teach import Case, loss, make_model, rt

    case = Case("train", "LSTM", (64, 32, 65, hidden))
    model, batch = make_model(case), (*case.ids(), None)
    return lambda: rt.fit(model, loss, [batch] * 3, clip_norm=1.0, progress=False)


def large_training() -> Callable[[], object]:
    return training(512)


def widget() -> Callable[[], object]:
    import rnn_widgets

    import rnn_teach as rt

    model, inputs = rt.LSTM(65, 128, seed=0), rt.random_normal((64, 32, 65), seed=1)
    return rnn_widgets.gradient_flow(model, inputs).refresh


def bare_loop() -> Callable[[], object]:
    from rnn_teach.coursework import Lesson

    gradients = Lesson("04").exercises["language_model_gradients"].reference
    generator, (tokens, units) = np.random.default_rng(0), (96, 64)
    shapes = {"embedding": (tokens, units), "recurrent": (units, units), "bias": units}
    shapes |= {"readout": (units, tokens), "readout_bias": tokens}
    parameters = {name: generator.normal(0, 0.1, shape) for name, shape in shapes.items()}
    ids = generator.integers(tokens, size=(16, 32))
    return lambda: gradients(parameters, ids, ids, np.zeros((32, units)))


def busy_process() -> Callable[[], object]:
    return lambda: sum(range(10_000))


def work(job: Callable[[], Callable[[], object]], start: object, results: object) -> None:
    call, calls = job(), 0
    call()
    start.wait()
    began = time.perf_counter()
    while time.perf_counter() < began + SECONDS:
        call()
        calls += 1
    results.put((job, (time.perf_counter() - began) / calls))


def seconds_per_call(*jobs: Callable[[], Callable[[], object]]) -> float:
    """Of the first job, while they all run at once."""
    context = multiprocessing.get_context("spawn")
    start, results = context.Barrier(len(jobs)), context.Queue()
    for job in jobs:
        context.Process(target=work, args=(job, start, results)).start()
    found = [results.get() for _ in jobs]
    return statistics.mean(seconds for job, seconds in found if job is jobs[0])


if __name__ == "__main__":
    heading("Sharing a machine", "job", "alone, ms", "beside a copy", "beside a busy process")
    for job in (training, widget, bare_loop, large_training):
        alone, *shared = (seconds_per_call(job, *other) for other in ([], [job], [busy_process]))
        row(
            job.__name__.replace("_", " "),
            f"{1000 * alone:.3g}",
            *[f"{s / alone:.2f}" for s in shared],
        )
