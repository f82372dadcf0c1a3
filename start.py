"""Set up the course and open it. Needs Python 3.11 or newer, and nothing else.

    python start.py                  open the course in JupyterLab
    python start.py --update         the same, after bringing in the lessons' corrections
    python start.py test [ARGS]      run the tests; ARGS go to pytest
    python start.py install [EXTRA]  only install, with extras such as jax or instructor
    python start.py COMMAND [ARGS]   any rnn-teach command, such as `lab FOLDER` or `grade FILE`

The environment is kept in ~/.rnn-teach, or in the folder that RNN_TEACH_HOME names.
"""

import contextlib
import hashlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be the one that runs this file)
    sys.exit(
        f"The course needs Python 3.11 or newer, and this is {sys.version.split()[0]}.\n"
        "Install one from python.org, then run start.py with it."
    )

PROJECT = Path(__file__).resolve().parent
# Not inside the project: JupyterLab's own paths take 170 of the 260 characters that Windows allows.
HOME = Path(os.environ.get("RNN_TEACH_HOME") or Path.home() / ".rnn-teach").resolve()
ENVIRONMENT = HOME / f"py{sys.version_info.major}{sys.version_info.minor}"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Written last and removed before any change, so an environment with a receipt is a whole one.
RECEIPT = ENVIRONMENT / "installed.json"


def say(message: str) -> None:
    print(message, flush=True)


def fingerprint() -> str:
    """Changes when the dependencies do, or when the project moves."""
    described = os.fsencode(PROJECT) + (PROJECT / "pyproject.toml").read_bytes()
    return hashlib.sha256(described).hexdigest()


def read_receipt() -> dict:
    """What the last finished install put in the environment; empty if it cannot be relied on."""
    try:
        # The environment's Python is a link, which breaks if the real one is uninstalled.
        return json.loads(RECEIPT.read_bytes()) if PYTHON.exists() else {}
    except (FileNotFoundError, ValueError):
        return {}


@contextlib.contextmanager
def one_install_at_a_time() -> Iterator[None]:
    """Wait for any other start.py. SQLite has the standard library's one portable file lock."""
    HOME.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(HOME / "lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            say("Waiting for another start.py to finish installing...")
            lock.execute("PRAGMA busy_timeout = 3600000")
            lock.execute("BEGIN EXCLUSIVE")
        yield


def create_environment() -> None:
    if ENVIRONMENT.exists():
        say("The last install did not finish, so it starts afresh. Your lessons are not affected.")
    say(f"Creating a Python environment in {ENVIRONMENT}")
    if subprocess.call([sys.executable, "-m", "venv", "--clear", str(ENVIRONMENT)]):
        sys.exit("Could not create it. On Debian or Ubuntu, first: sudo apt install python3-venv")


def pip_install(extras: set[str], *options: str) -> None:
    target = f".[{','.join(sorted(extras))}]" if extras else "."
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *options]
    if subprocess.call([*command, "--editable", target], cwd=PROJECT):
        sys.exit(
            "The install failed; pip says why above. Check your connection and your free disk\n"
            "space, then run start.py again."
        )


def link_project() -> None:
    """Respell pip's link to the project in ASCII.

    Python 3.11 reads the link in the system's encoding, which on Windows garbles a folder with
    an accent in its name.
    """
    folders = [str(PROJECT), str(PROJECT / "widgets")]
    for link in ENVIRONMENT.glob("[Ll]ib/**/site-packages/*rnn_teach*.pth"):
        link.write_text(f"import sys; sys.path += {folders!a}\n", encoding="ascii")


def install(extras: set[str]) -> None:
    """Bring the environment up to date, which usually means doing nothing."""
    with one_install_at_a_time():
        receipt = read_receipt()
        wanted = {"project": fingerprint(), "extras": sorted({*extras, *receipt.get("extras", [])})}
        if receipt == wanted:
            return
        extras = set(wanted["extras"])
        if receipt:
            say("What the course needs has changed. Looking for the packages...")
            # A rehearsal, so that being offline does not cost a working environment its receipt.
            pip_install(extras, "--dry-run", "--quiet")
            RECEIPT.unlink()
        else:
            create_environment()
        say("Installing the course. This needs the internet and can take a few minutes.")
        pip_install(extras)
        link_project()
        RECEIPT.write_text(json.dumps(wanted), encoding="ascii")


def run(*arguments: str, folder: Path | None = None, **variables: str) -> int:
    """Run the environment's Python as if the environment were activated."""
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    variables = {**os.environ, "PATH": path, "PYTHONUTF8": "1", **variables}
    # -P: a learner's own numpy.py in the current folder must not stand in for the real one.
    child = subprocess.Popen([str(PYTHON), "-P", *arguments], cwd=folder, env=variables)
    # Ctrl-C reaches the child too, and JupyterLab asks before it stops: leave the decision to it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    return child.wait()


def known_extras() -> set[str]:
    import tomllib

    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return set(project["optional-dependencies"])


def main(command: str = "lab", *arguments: str) -> int:
    # Settings meant for the machine's own Python would mix its packages into the course's.
    os.environ.pop("PYTHONPATH", None)
    os.environ["PIP_USER"] = "no"
    if command in ("-h", "--help"):
        say(__doc__)
        return 0
    if command == "install":
        unknown = set(arguments) - known_extras()
        if unknown:
            choices = ", ".join(sorted(known_extras()))
            sys.exit(f"There is no extra called {min(unknown)}. Choose from: {choices}.")
        install(set(arguments))
        say(f"Installed. The course's Python is {PYTHON}")
        return 0
    if command == "test":
        install({"test"})
        # A notebook's cells share a kernel, so each file stays with one worker (loadscope).
        workers = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope"]
        return run("-m", "pytest", *workers, *arguments, folder=PROJECT, OPENBLAS_NUM_THREADS="1")
    install(set())
    if command.startswith("-"):
        return run("-m", "rnn_teach.cli", "lab", command, *arguments)
    return run("-m", "rnn_teach.cli", command, *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run start.py again to finish the install.")
    except OSError as error:
        sys.exit(f"{error}\nTo keep the environment somewhere else, set RNN_TEACH_HOME.")
