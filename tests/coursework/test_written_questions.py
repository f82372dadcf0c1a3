"""A model answer in a text cell never reaches a handout, and a student's answer is found."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from rnn_teach.coursework.errors import CourseworkError
from rnn_teach.coursework.grading.written import answer_to, questions_in
from rnn_teach.coursework.notebooks.copies import learner_copy

QUESTION = "Why?\n### BEGIN SOLUTION (2.5 points)\nSECRET\n### END SOLUTION\nBe brief."


@pytest.mark.parametrize("new_cell", [new_markdown_cell, new_raw_cell])
def test_a_model_answer_becomes_a_space_for_the_students(new_cell):
    pictures = {"task.png": {"image/png": "AAAA"}, "answer.png": {"image/png": "SECRET"}}
    drawn = "![](attachment:task.png)\n### BEGIN SOLUTION\n![](attachment:answer.png)\n"
    source = new_notebook(
        cells=[
            new_cell(QUESTION),
            new_cell(drawn + "### END SOLUTION", attachments=pictures),
            new_cell("# Source only\nSECRET"),
        ]
    )
    copy = learner_copy(source)
    assert "SECRET" not in nbformat.writes(copy)
    assert copy.cells[0].source == (
        "Why?\n\n**Your answer to question 1 (2.5 points):**\n\nYOUR ANSWER HERE\nBe brief."
    )
    assert "question 2 (1 point)" in copy.cells[1].source
    assert list(copy.cells[1].attachments) == ["task.png"]
    assert learner_copy(source, solutions=True).cells[0].source == QUESTION


@pytest.mark.parametrize(
    "cell",
    [
        new_markdown_cell("### BEGIN SOLUTION\nSECRET"),
        new_markdown_cell("<!-- BEGIN SOLUTION -->\nSECRET\n<!-- END SOLUTION -->"),
        new_markdown_cell("### Begin solution\nSECRET\n### End solution"),
        new_markdown_cell("=== BEGIN MARK SCHEME ===\nSECRET\n=== END MARK SCHEME ==="),
        new_markdown_cell("SECRET", metadata={"nbgrader": {"solution": True}}),
        new_code_cell("### BEGIN HIDDEN TESTS\nSECRET\n### END HIDDEN TESTS"),
        new_code_cell("# begin solution\nSECRET\n# end solution"),
    ],
)
def test_a_solution_that_is_marked_in_another_way_stops_the_handout(cell):
    with pytest.raises(CourseworkError, match="would be handed out"):
        learner_copy(new_notebook(cells=[cell]))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda text: [text], ""),
        (lambda text: [text.replace("YOUR ANSWER HERE", "Mine.")], "Mine."),
        (lambda text: [text, "Mine.", "More."], "Mine.\nMore."),
        (lambda text: ["Mine."], "Mine."),
        (lambda text: [text.replace("Why?", "Why? Mine.")], None),
        (lambda text: [], None),
    ],
    ids=["untouched", "in place", "below", "over the question", "above", "deleted"],
)
def test_an_answer_is_found_or_left_for_a_person_to_find(edit, expected):
    second = new_markdown_cell(QUESTION.replace("Why?", "How?"))
    handout = learner_copy(new_notebook(cells=[new_markdown_cell(QUESTION), second]))
    cells = list(map(new_markdown_cell, edit(handout.cells[0].source)))
    for cell in cells[:1]:
        cell.id = handout.cells[0].id
    worked = new_notebook(cells=[*cells, handout.cells[1]])
    assert answer_to(questions_in(handout)[0], worked, handout) == expected
