"""Exercises, their checks, learner copies of the lessons, and grading.

A notebook needs only `Lesson`. The other names are for declaring exercises.
"""

from rnn_teach.coursework.claims import stated
from rnn_teach.coursework.declaring import Exercise, Slips, exercise
from rnn_teach.coursework.draw import Draw
from rnn_teach.coursework.lesson import Lesson
from rnn_teach.coursework.planting import Mistake
from rnn_teach.coursework.verdict import Status, Verdict

__all__ = [
    "Draw",
    "Exercise",
    "Lesson",
    "Mistake",
    "Slips",
    "Status",
    "Verdict",
    "exercise",
    "stated",
]
