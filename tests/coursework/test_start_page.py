"""The learner's folder: its start page, progress, manual and links."""

import re
import shutil

import pytest
from lesson_cells import run_source
from nbformat.v4 import new_output

from rnn_teach.cli import main
from rnn_teach.coursework import Lesson
from rnn_teach.coursework.course import contents, lesson_folder
from rnn_teach.coursework.notebooks.files import lesson_files, read_notebook, write_notebook

FIRST, SECOND = "03_pullbacks.ipynb", "04_backpropagation_through_time.ipynb"
TANH = "def tanh_pullback(y, d_y):\n    return d_y * (1 - y**{})"


def init(folder, *options):
    return main(["init", str(folder), "--only", "3", "4", *options])


@pytest.fixture
def folder(tmp_path):
    assert init(tmp_path) == 0
    return tmp_path


def page(folder):
    return (folder / "START_HERE.md").read_text(encoding="utf-8")


def marks(folder):
    return re.findall(r"\| ([✓✗○]+) \|", page(folder))


def check(folder, power):
    Lesson("03", folder=folder).check(run_source(TANH.format(power), {})["tanh_pullback"])


def make_outdated(path):
    notebook = read_notebook(path)
    notebook.metadata.rnn_teach.cells["title"] = "another text"
    write_notebook(notebook, path)


def test_the_page_follows_the_checks_through_restarts_and_updates(folder, capsys):
    assert marks(folder) == ["○○○○○○", "○○○○"]
    assert f"Begin with [03 Pullbacks]({FIRST})" in page(folder)
    check(folder, 3)
    assert marks(folder)[0] == "○✗○○○○"
    check(folder, 2)
    assert "exercise 1 (`estimate_gradient`). You have passed 1 of 10" in page(folder)

    make_outdated(folder / FIRST)
    init(folder)
    assert "Corrected lessons are waiting: 03." in capsys.readouterr().out
    check(folder, 2)
    assert "Corrected lessons are waiting: 03." in page(folder)
    init(folder, "--update")
    assert "waiting" not in capsys.readouterr().out + page(folder)
    assert marks(folder) == ["○✓○○○○", "○○○○"]
    Lesson("03", folder=folder).progress()
    assert capsys.readouterr().out.startswith("1 of 6 exercises passed")

    (folder / FIRST).unlink()
    init(folder)
    assert marks(folder)[0] == "○○○○○○", "a fresh copy has no answers"


def test_progress_is_read_from_the_outputs_when_its_record_is_lost_or_damaged(folder):
    notebook = read_notebook(folder / SECOND)
    (cell,) = [cell for cell in notebook.cells if cell.source == "lesson.check(step_pullback)"]
    cell.outputs = [new_output("display_data", {"text/plain": "✓ step_pullback: passed"})]
    write_notebook(notebook, folder / SECOND)
    (folder / ".rnn-teach-progress/04.json").write_text('{"states": [1')
    init(folder)
    assert marks(folder)[1] == "○✓○○"
    assert f"Go on with [04 Backpropagation through time]({SECOND})" in page(folder)
    shutil.rmtree(folder / ".rnn-teach-progress")
    init(folder)
    assert marks(folder)[1] == "○✓○○"


def test_only_our_own_pages_are_written_and_only_in_a_course_folder(tmp_path):
    check(tmp_path, 2)
    assert not list(tmp_path.iterdir())
    (tmp_path / "START_HERE.md").write_text("My own page")
    init(tmp_path)
    check(tmp_path, 2)
    assert page(tmp_path) == "My own page"


def test_every_link_in_a_learners_folder_leads_somewhere_in_it(tmp_path):
    main(["init", str(tmp_path)])
    texts = {path: path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.md")}
    for path in tmp_path.glob("*.ipynb"):
        cells = read_notebook(path).cells
        texts[path] = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert {"api.md", "glossary.md"} <= {path.name for path in texts}
    for path, text in texts.items():
        prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S)
        for address, section in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = (path.parent / address).resolve() if address else path
            assert target.exists() and target.is_relative_to(tmp_path), (path.name, address)
            if section:
                headings = re.findall(r"^#+ (.+)", texts[target].replace("`", ""), re.M)
                assert section in [text.replace(" ", "-") for text in headings], path.name


def test_each_lesson_has_its_links_its_time_and_its_progress():
    entries = contents()
    assert [entry.file_name for entry in entries] == [path.name for path in lesson_files()]
    for number, entry in enumerate(entries):
        top, title, *_, progress, end = read_notebook(lesson_folder() / entry.file_name).cells
        before, after = entries[max(0, number - 1) : number], entries[number + 1 : number + 2]
        wanted = [*(e.file_name for e in before), "START_HERE.md", *(e.file_name for e in after)]
        assert re.findall(r"\]\((.+?)\)", top.source) == wanted
        assert (end.source, progress.source) == (top.source, "lesson.progress()")
        assert f"about {entry.minutes} minutes" in title.source
