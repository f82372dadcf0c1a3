"""Open your copy of the lessons in JupyterLab, making the copy if need be."""

import secrets
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rnn_teach.cli.init import corrections_waiting, update_and_report
from rnn_teach.coursework.manual import START_PAGE
from rnn_teach.coursework.notebooks.copies import add_missing
from rnn_teach.coursework.notebooks.files import lesson_files
from rnn_teach.coursework.notebooks.home import set_up


def describe(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        default=Path("~/rnn-lessons"),
        metavar="FOLDER",
        help="where your work is kept (default: %(default)s)",
    )
    parser.add_argument(
        "--update", action="store_true", help="first bring in the lessons' corrections"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--port", type=int, default=8888, help="the first port to try")


def run(options: Namespace) -> int:
    folder = options.folder.expanduser().resolve()
    lessons = lesson_files()
    added = add_missing(lessons, folder)
    for lesson in lessons:
        if folder / lesson.name in added:
            print(f"added    {lesson.name}")
        elif options.update:
            update_and_report(lesson, folder / lesson.name)
    if waiting := set_up(folder, added):
        print(corrections_waiting(waiting))
    print(f"Your work is in {folder}")
    print("Starting JupyterLab. To stop it, press Ctrl-C twice in this window.", flush=True)
    serve(folder, port=options.port, browser=not options.no_browser)
    return 0


def serve(folder: Path, *, port: int, browser: bool) -> None:
    # Importing JupyterLab takes a second, which the other commands need not spend.
    from jupyterlab.labapp import LabApp

    from rnn_teach.coursework.notebooks import kernel

    token = secrets.token_hex(24)
    settings = {
        # Whoever reaches the server can run code as the learner, so these two override any
        # Jupyter configuration left on the machine. They never appear in the process list.
        "ServerApp.ip": "127.0.0.1",
        "IdentityProvider.token": token,
        "MappingKernelManager.transport_encryption": kernel.ENCRYPTION,
        "ServerApp.port": port,
        "ServerApp.root_dir": folder,
        "ServerApp.open_browser": browser,
        "LabApp.open_browser": browser,
        # Root is the only user in most containers, and Jupyter refuses root unless told.
        "ServerApp.allow_root": True,
        "ServerApp.log_level": "WARN",
        "ServerApp.kernel_spec_manager_class": f"{kernel.__name__}.OwnKernelOnly",
        "LabApp.default_url": f"/lab/tree/{START_PAGE}",
        # Its overrides.json opens Markdown files as pages to read, and not in the editor.
        "LabApp.app_settings_dir": Path(__file__).with_name("lab_settings"),
    }
    server = LabApp.initialize_server([f"--{name}={value}" for name, value in settings.items()])
    address = f"{server.connection_url}lab/tree/{START_PAGE}?token={token}"
    server.io_loop.add_callback(print, f"If no page opens, go to {address}", flush=True)
    server.start()
