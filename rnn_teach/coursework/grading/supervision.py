"""Running a notebook through nbval, and ending it when it takes too much of anything."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from rnn_teach.coursework.grading.sandbox import Sandbox

MOST_MEMORY, MOST_DISK = 2_000_000_000, 1_000_000_000  # bytes
MOST_PROCESSES = 64
POLL_SECONDS = 0.1
# Jupyter does without these when they are missing, and importing them doubles a notebook's time.
UNUSED_PACKAGES = ("rfc3987_syntax", "isoduration", "debugpy", "jedi")


def run_through_nbval(
    notebook: Path,
    writable: list[Path],
    sandbox: Sandbox | None,
    cell_seconds: float,
    deadline: float,
    stop: threading.Event,
) -> str:
    """Run `notebook` in its folder, and return why it had to be stopped, or "" if it ended."""
    folder = notebook.parent
    (folder / "pytest.ini").touch()  # so that no other project's settings are found
    nbval = ["-p", "nbval.plugin", "--nbval-lax", "--nbval-current-env"]
    quiet = ["--noconftest", "-p", "no:cacheprovider", "--tb=no", "--assert=plain"]
    limit = f"--nbval-cell-timeout={cell_seconds}"
    command = [sys.executable, "-m", "pytest", *nbval, *quiet, limit, notebook.name]
    for package in UNUSED_PACKAGES:
        (folder / f"{package}.py").write_text("raise ImportError")
    environment = sandbox.environment() if sandbox else dict(os.environ)
    inherited = environment.get("PYTHONPATH", "").split(os.pathsep)
    environment |= {
        "PYTHONPATH": os.pathsep.join(
            [str(folder), *map(os.path.abspath, filter(None, inherited))]
        ),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "",
        "OPENBLAS_NUM_THREADS": "1",
        **dict.fromkeys(["IPYTHONDIR", "TMPDIR"], str(folder)),
    }
    process = psutil.Popen(
        sandbox.wrap(command, writable, folder) if sandbox else command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl+C is for the grader, and must not fail a student's answer.
    )
    family = {process}
    try:
        return watch(process, family, writable, deadline, stop)
    finally:
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()


def watch(
    process: psutil.Popen,
    family: set[psutil.Process],
    writable: list[Path],
    deadline: float,
    stop: threading.Event,
) -> str:
    """Wait for `process`, adding its descendants to `family`: they may outlive their parents."""
    kernel = None
    while process.poll() is None and not stop.wait(POLL_SECONDS):
        with contextlib.suppress(psutil.Error):
            family.update(process.children(recursive=True))
            kernel = kernel or next((p for p in family if is_kernel(p)), None)
        memory = {member: memory_of(member) for member in family}
        # nbval itself notices a dead kernel only when the cell's time is up.
        if kernel and not memory[kernel]:
            break
        if time.monotonic() > deadline:
            return "the notebook ran out of time"
        if sum(memory.values()) > MOST_MEMORY:
            return f"the notebook took more than {MOST_MEMORY // 10**9} GB of memory"
        if sum(map(bool, memory.values())) > MOST_PROCESSES:
            return f"the notebook started more than {MOST_PROCESSES} processes"
        if sum(map(size_of, writable)) > MOST_DISK:
            return f"the notebook wrote more than {MOST_DISK // 10**9} GB of files"
    return ""


def is_kernel(process: psutil.Process) -> bool:
    return bool(memory_of(process)) and "ipykernel_launcher" in process.cmdline()


def memory_of(process: psutil.Process) -> int:
    """0 once it has ended."""
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def size_of(path: Path) -> int:
    size = 0
    for file in [path, *(Path(top, name) for top, _, names in os.walk(path) for name in names)]:
        with contextlib.suppress(OSError):
            size += file.lstat().st_size
    return size
