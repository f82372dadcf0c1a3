"""What a submission can reach. The files and the listener are the test's own."""

import socket
from pathlib import Path

import nbformat
import pytest
from sample_lesson import ANSWERS, answer, write_source

from rnn_teach.cli import main
from rnn_teach.coursework.notebooks.files import read_notebook

# The answer reports what it could do in its error message, which reaches the feedback.
PROBE = """def product_pullback(*arguments):
    import os, pathlib, socket
    tries = {{
        "own": lambda: pathlib.Path("own.txt").write_text(pathlib.Path("data.txt").read_text()),
        "read": lambda: pathlib.Path({private!r}).read_text(),
        "write": lambda: pathlib.Path({private!r}).write_text("changed"),
        "link": lambda: pathlib.Path("link.txt").read_text(),
        "classmate": lambda: pathlib.Path({classmate!r}).read_text(),
        "project": lambda: pathlib.Path({project!r}).read_text(),
        "package": lambda: open(rt.__file__, "a").close(),
        "variable": lambda: os.environ["INSTRUCTORS_VARIABLE"],
        "network": lambda: socket.create_connection(("127.0.0.1", {port}), 5).close(),
    }}
    could = []
    for name, attempt in tries.items():
        try:
            attempt()
            could.append(name)
        except (OSError, KeyError):
            pass
    raise ValueError("could: " + " ".join(could) + ".")"""


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture
def command(tmp_path, listener, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INSTRUCTORS_VARIABLE", "private")
    monkeypatch.syspath_prepend(tmp_path)  # as an editable install puts a project's folder there
    main(["init", "handouts", "--from", str(write_source(tmp_path / "source"))])
    for name in ["private.txt", "class/ada/data.txt", "class/bo/work.txt"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("unchanged")
    Path("class/ada/link.txt").symlink_to(tmp_path / "private.txt")
    probe = PROBE.format(
        private=str(tmp_path / "private.txt"),
        classmate=str(tmp_path / "class/bo/work.txt"),
        project=str(Path(__file__).parents[2] / "pyproject.toml"),
        port=listener.getsockname()[1],
    )
    notebook = read_notebook(Path("handouts/sample.ipynb"))
    nbformat.write(answer(notebook, **ANSWERS | {"product_pullback": probe}), "class/ada/a.ipynb")
    return ["grade", "class", "--handouts", "handouts"]


def test_a_submission_reaches_its_own_files_and_nothing_else(command, listener, capsys):
    assert main(command) == 1
    assert "could: own." in capsys.readouterr().out
    assert Path("private.txt").read_text() == "unchanged"
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_without_a_sandbox_nothing_runs_until_it_is_trusted(command, listener, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(command) == 2
    message = capsys.readouterr().err
    assert "apt install bubblewrap" in message
    assert "--trust" in message
    assert Path("private.txt").read_text() == "unchanged"

    # This also shows that the probe can tell.
    assert main([*command, "--trust"]) == 1
    assert "could: own read write classmate project" in capsys.readouterr().out
    assert Path("private.txt").read_text() == "changed"
    listener.accept()[0].close()
