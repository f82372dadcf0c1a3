"""The course's exercises. Each lesson has three files, such as these for `Lesson("04")`:

lesson_04.py             the inputs, the oracles and the hints
solutions/lesson_04.py   the reference solutions
mistakes/lesson_04.py    the known mistakes, as edits to those solutions
"""
