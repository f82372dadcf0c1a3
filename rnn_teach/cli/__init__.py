"""The rnn-teach command. Each module here is one subcommand, with `describe` and `run`."""

import argparse
import io
import sys
from collections.abc import Sequence

from rnn_teach.cli import assign, grade, gradescope, init, lab, refresh, seeds
from rnn_teach.coursework.errors import CourseworkError

COMMANDS = {
    "lab": lab,
    "init": init,
    "grade": grade,
    "assign": assign,
    "gradescope": gradescope,
    "refresh": refresh,
    "seeds": seeds,
}
USAGE_ERROR = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="rnn-teach", description="A JupyterLab course on recurrent networks."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        command.describe(
            commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        )
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A student's name must not stop the report on a terminal that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return COMMANDS[options.command].run(options)
    except (CourseworkError, OSError) as error:
        print(f"rnn-teach {options.command}: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
