import errno

import nbformat
import pytest
import sample_lesson
from nbformat.v4 import new_code_cell, new_markdown_cell
from sample_lesson import KEY, PRODUCT, answer, cell_defining, write_source

from rnn_teach.cli import main
from rnn_teach.coursework.notebooks.files import lesson_files, lesson_folder, read_notebook
from rnn_teach.coursework.notebooks.refresh import execute

MINE = "def product_pullback(x, weight, d_y):\n    return mine(x)  # café"


def init(*arguments):
    return main(["init", *map(str, arguments)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sources(path):
    return [cell.source for cell in read_notebook(path).cells]


@pytest.fixture
def source(tmp_path):
    return write_source(tmp_path / "source")


@pytest.fixture
def copy(source, tmp_path):
    assert init(tmp_path / "work", "--from", source) == 0
    return tmp_path / "work" / source.name


def test_a_copy_has_no_solutions_outputs_or_assertions(source, tmp_path):
    assert main(["refresh", str(source)]) == 0
    init(tmp_path / "work", "--from", source)
    notebook = nbformat.read(tmp_path / "work/sample.ipynb", 4)
    nbformat.validate(notebook)
    assert cell_defining(notebook, "product_pullback").source == (
        "def product_pullback(x, weight, d_y):\n"
        "    # YOUR CODE HERE\n"
        "    raise NotImplementedError()"
    )
    assert notebook.cells[-1].source == sample_lesson.EXPERIMENT
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert (tmp_path / "work" / KEY).exists()


def test_an_untouched_copy_reaches_the_end_on_stand_ins(copy):
    notebook = read_notebook(copy)
    execute(notebook, copy.parent)
    assert "not attempted" in notebook.cells[3].outputs[0].data["text/plain"]
    assert "Using the reference product_pullback" in notebook.cells[4].outputs[0].text
    assert notebook.cells[-1].outputs[0].text == "[0.6 0.8]\n"


def test_solutions_and_only(source, tmp_path):
    init(tmp_path / "key", "--solutions", "--from", source)
    assert PRODUCT in sources(tmp_path / "key/sample.ipynb")
    assert init(tmp_path / "one", "--only", "0") == 0
    assert [path.name for path in (tmp_path / "one").glob("*.ipynb")] == [lesson_files()[0].name]


def test_init_again_adds_what_is_missing_and_touches_nothing(tmp_path):
    first, *others = lesson_files()
    (tmp_path / first.name).write_text("not even a notebook")
    assert init(tmp_path, "--solutions") == 0
    before = contents(tmp_path)
    assert before[tmp_path / first.name] == b"not even a notebook"
    assert sum(path.suffix == ".ipynb" for path in before) == 1 + len(others)
    assert init(tmp_path) == 0
    assert init(tmp_path, "--update") == 1
    assert contents(tmp_path) == before


def test_usage_errors_say_what_is_wrong(tmp_path, capsys):
    (tmp_path / "file").touch()
    for arguments, message in [
        ([tmp_path / "new", "--only", "99"], "There is no lesson 99"),
        ([tmp_path / "file"], "file"),
        ([lesson_folder(), "--update"], "holds the source"),
    ]:
        assert init(*arguments) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_misspelt_marker_does_not_hand_out_the_solution(tmp_path, capsys):
    notebook = sample_lesson.source()
    cell_defining(notebook, "clip").source += "\n    ## BEGIN SOLUTION\n    1\n    ## END SOLUTION"
    assert init(tmp_path / "work", "--from", write_source(tmp_path / "source", notebook)) == 2
    assert "A solution would be handed out" in capsys.readouterr().err
    assert contents(tmp_path / "work") == {}


def work_on(copy, forget_metadata=False):
    notebook = answer(read_notebook(copy), product_pullback=MINE)
    notebook.cells.insert(2, new_code_cell("def mine(x): ..."))
    notebook.cells.append(new_markdown_cell("My notes"))
    notebook.cells[-2].source += "\nprint('exploring')"
    if forget_metadata:
        notebook.metadata.clear()
        for number, cell in enumerate(notebook.cells):
            cell.id, cell.metadata = f"other-{number}", {}
    nbformat.write(notebook, copy)


def correct(source, edit=lambda notebook: None):
    notebook = read_notebook(source)
    notebook.cells[0].source = "# Corrected"
    cell_defining(notebook, "clip").source += "  \n# corrected too"
    edit(notebook)
    nbformat.write(notebook, source)


def test_update_carries_the_learners_work_and_keeps_the_old_file(source, copy, capsys):
    work_on(copy)
    old = copy.read_bytes()
    init(copy.parent, "--update", "--from", source)
    assert copy.read_bytes() == old, "there is no correction yet"

    correct(source)
    assert init(copy.parent, "--update", "--from", source) == 0
    new = sources(copy)
    assert new[:4] == ["# Corrected", sample_lesson.SETUP, "def mine(x): ...", MINE]
    assert new[-2:] == [sample_lesson.EXPERIMENT + "\nprint('exploring')", "My notes"]
    assert cell_defining(read_notebook(copy), "clip").source.endswith("# corrected too")
    assert (copy.parent / "earlier versions/sample.ipynb").read_bytes() == old
    assert "answers kept: 1, other cells of yours kept: 3" in capsys.readouterr().out

    # A second correction, this time of the exercise that was answered.
    correct(source, lambda nb: answer(nb, product_pullback=PRODUCT.replace("d_y):", "d_y, /):")))
    init(copy.parent, "--update", "--from", source)
    new = sources(copy)
    assert "d_y, /):" in new[new.index(MINE) - 1]
    assert new.count("def mine(x): ...") == new.count("My notes") == 1
    assert (copy.parent / "earlier versions/sample.ipynb").read_bytes() == old
    assert (copy.parent / "earlier versions/sample-2.ipynb").exists()


def test_update_loses_nothing_when_an_editor_dropped_the_metadata(source, copy):
    work_on(copy, forget_metadata=True)
    correct(source)
    init(copy.parent, "--update", "--from", source)
    assert {MINE, "def mine(x): ...", "My notes", "# Corrected"} <= set(sources(copy))


@pytest.mark.parametrize("writes_that_fit", [0, 1])
def test_a_full_disk_leaves_the_learners_file_whole(source, copy, monkeypatch, writes_that_fit):
    work_on(copy)
    correct(source)
    before, room = copy.read_bytes(), iter(range(writes_that_fit))

    def fill_up(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_up)
    assert init(copy.parent, "--update", "--from", source) == 2
    assert {data for path, data in contents(copy.parent).items() if path.name != KEY} == {before}
