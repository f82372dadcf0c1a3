"""Time rnn_teach beside PyTorch, and print the tables of docs/benchmarks.md.

    python benchmarks/training.py [--rounds N] [SECTION ...]

It needs PyTorch and JAX, which use a GPU if they have one. Each engine has its own process, and
the engines take turns, so that a busy moment slows all of them.
"""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

from cases import CELLS, LARGE_SIZES, LESSON_SIZES, OTHER_SIZES, Case

ENGINES = {
    "torch.nn": ("with_pytorch", "nn"),
    "PyTorch loop": ("with_pytorch", "scratch"),
    "default": ("with_rnn_teach", "autograd"),
    "JAX": ("with_rnn_teach", "jax"),
}
OURS = ("default", "JAX")
LANGUAGE_MODEL = LESSON_SIZES[-1]


def run_case(engine: str, case: Case) -> float:
    module, style = ENGINES[engine]
    return importlib.import_module(module).seconds(case, style)


def peak_megabytes(engine: str, case: Case) -> float:
    import resource  # not on Windows

    run_case(engine, case)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@cache
def process_of(engine: str) -> ProcessPoolExecutor:
    return new_process()


def in_new_process(function: Callable[..., float], *arguments: Any) -> float:
    with new_process() as process:
        return process.submit(function, *arguments).result()


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def table(title: str, cases: Iterable[Case], engines: Sequence[str], rounds: int) -> None:
    """The first engine's milliseconds, and the others' speed as a multiple of it."""
    baseline, *others = engines
    heading(title, "cell", "size", f"{baseline}, ms", *others)
    ratios = []
    for case in cases:
        timings: dict[str, list[float]] = {engine: [] for engine in engines}
        for engine in [*engines] * rounds:
            time.sleep(0.1)  # the last engine's threads spin for a moment before they sleep
            timings[engine].append(process_of(engine).submit(run_case, engine, case).result())
        seconds = {engine: statistics.median(found) for engine, found in timings.items()}
        ratios.append([seconds[baseline] / seconds[engine] for engine in others])
        name = ", ".join(filter(None, [case.cell, case.variant]))
        row(name, case.size, f"{1000 * seconds[baseline]:.3g}", *[f"{r:.2f}" for r in ratios[-1]])
    for name, summary in (("geometric mean", statistics.geometric_mean), ("worst", min)):
        if len(ratios) > 1:
            row(
                f"**{name}**", "", "", *[f"**{summary(c):.2f}**" for c in zip(*ratios, strict=True)]
            )


def grid(job: str, sizes: Iterable[Any]) -> list[Case]:
    return [Case(job, cell, size) for size in sizes for cell in CELLS]


def start_up() -> None:
    heading("Starting", "what", "seconds")
    code = "import time; t = time.perf_counter(); import rnn_teach; print(time.perf_counter() - t)"
    imports = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)]
    row("import rnn_teach", f"{statistics.median(imports):.2f}")
    for case in grid("compile", [LANGUAGE_MODEL]):
        row(f"first {case.cell} step on JAX", f"{in_new_process(run_case, 'JAX', case):.2f}")


def memory() -> None:
    engines = ("torch.nn", *OURS)
    heading("Peak memory of the whole process, MB", "job", "size", *engines)
    jobs = [("train", LANGUAGE_MODEL), *[("train", size) for size in LARGE_SIZES]]
    for job, size in [*jobs, ("infer", LARGE_SIZES[-1])]:
        peaks = [in_new_process(peak_megabytes, e, Case(job, "LSTM", size)) for e in engines]
        row(f"{job} LSTM", size, *[f"{peak:.0f}" for peak in peaks])


def main() -> None:
    def timed(title: str, cases: list[Case], *engines: str) -> Callable[[], None]:
        return lambda: table(title, cases, engines or ("torch.nn", *OURS), options.rounds)

    variants = [
        Case("train", "LSTM", LANGUAGE_MODEL, v) for v in ("padded", "stacked", "bidirectional")
    ]
    learners = [Case("train", "learner's", size) for size in LESSON_SIZES]
    pullbacks = [Case("train", "learner's", size, "own pullback") for size in LESSON_SIZES]
    long_min_gru = [Case("train", "MinGRU", (2048, batch, 65, 128)) for batch in (8, 64)]
    sections = {
        "lesson": timed("Training at lesson sizes", grid("train", LESSON_SIZES), *ENGINES),
        "large": timed("Training at large sizes", grid("train", LARGE_SIZES), *ENGINES),
        "other": timed("Training at sizes never tuned for", grid("train", OTHER_SIZES)),
        "layers": timed("Training other layers", variants),
        "learner": timed("Training a learner's cell", learners, "PyTorch loop", *OURS),
        "pullback": timed("The same cell with its own pullback", pullbacks, "PyTorch loop", *OURS),
        "inference": timed("Inference", grid("infer", LESSON_SIZES[::3])),
        "sampling": timed("Sampling one token", grid("sample", [(1, 1, 65, 128)])),
        "trace": timed("rt.trace", grid("trace", [(100, 1, 65, 128)]), *OURS),
        "start": start_up,
        "memory": memory,
    }
    on_gpu = {
        "gpu": timed(
            "Training", grid("train", LESSON_SIZES + LARGE_SIZES), "torch.nn", "PyTorch loop", "JAX"
        ),
        "gpu-mingru": timed("minGRU beside torch.nn.GRU", long_min_gru, "torch.nn", "JAX"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections | on_gpu)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.sections) - {*sections, *on_gpu}:
        parser.error(f"There is no section {unknown.pop()!r}.")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the engines share one GPU
    print("Sizes are (time, batch, vocabulary, hidden). Ratios above 1 are faster.")
    for name in options.sections or sections:
        (sections | on_gpu)[name]()


if __name__ == "__main__":
    main()
