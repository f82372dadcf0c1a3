"""Grading submitted notebooks.

Whose is it? `uploads` opens folders and zips, `senders` reads the platforms' file names, and
`students` matches them with the `roster`. `assignment` says which handout a notebook is.

What is it worth? A `job` runs the statements that `selection` picks under nbval, in a `sandbox`
and under `supervision`. There, `recorder` notes what each solution returns. The `marks` are reached
out here, from those numbers alone. `grader` does this for many notebooks at once, and `written`
collects the answers that a person marks.

Where does it go? `results` adds up each student's marks and `flags` what deserves a look. `reports`
and `platforms` make the files, which `output` keeps. `gradescope` does it all for one student.
"""
