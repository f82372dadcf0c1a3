"""For instructors: make a Gradescope autograder for the notebooks in a folder of handouts."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rnn_teach.cli.grade import add_timeout
from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.assignment import Assignment
from rnn_teach.coursework.grading.gradescope import autograder
from rnn_teach.storage.atomic import write_whole


def describe(parser: ArgumentParser) -> None:
    parser.add_argument(
        "handouts", type=Path, metavar="HANDOUTS", help="the folder that `assign` or `init` wrote"
    )
    parser.add_argument("zip", type=Path, metavar="ZIP", help="the new file, to upload")
    add_timeout(parser)


def run(options: Namespace) -> int:
    if os.path.lexists(options.zip):
        raise CourseworkError(f"{options.zip} is already there. Name a new file.")
    write_whole(options.zip, autograder(options.handouts, options.timeout))
    assignment = Assignment(options.handouts)
    checked = sum(sum(part.points.values()) for part in assignment.parts)
    print(f"Upload {options.zip} to a programming assignment worth {checked:g} autograder points.")
    if written := assignment.possible - checked:
        print(
            f"Turn on manual grading for the written questions, which are worth {written:g} more."
        )
    return 0
