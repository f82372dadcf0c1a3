"""Whose a submission is, and which of its code is run."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook

from rnn_teach.coursework.grading import uploads
from rnn_teach.coursework.grading.platforms import as_zip
from rnn_teach.coursework.grading.reading import open_notebook
from rnn_teach.coursework.grading.roster import read_roster
from rnn_teach.coursework.grading.selection import Selection
from rnn_teach.coursework.grading.senders import read_senders
from rnn_teach.coursework.grading.students import sort_by_student
from rnn_teach.coursework.grading.tables import as_text
from rnn_teach.coursework.grading.uploads import find_uploads
from rnn_teach.coursework.notebooks.files import as_file_name

EXPORTS = {
    "Moodle": {
        "Ada King_11_assignsubmission_file_/a.ipynb": "Ada King (11)",
        "Ada King_12_assignsubmission_file/a.ipynb": "Ada King (12)",
        "Bo Li_13_assignsubmission_file_a.ipynb": "Bo Li (13)",
        "Cy Ng_14_assignsubmission_file_/a.zip": "Cy Ng (14)",
    },
    "Canvas": {
        "kingada_1234_56789_04_bptt-1.ipynb": "kingada (1234)",
        "libo_LATE_1235_56790_my_work.ipynb": "libo (1235)",
    },
    "Blackboard": {
        "Week 4_aking_attempt_2027-01-02-10-00-00_a.ipynb": "aking",
        "Week 4_aking_attempt_2027-01-02-10-00-00.txt": "aking",
        "Week_4_bli2_attempt_2027-01-02-11-00-00_a.ipynb": "bli2",
    },
    "Brightspace": {
        "101-77 - Ada King-Noel - Jan 2, 2027 1000 AM - a.ipynb": "Ada King-Noel (101)",
        "102-77 - Bo Li - Jan 2, 2027 1100 AM/a.ipynb": "Bo Li (102)",
        "index.html": None,
    },
    "folders, unzipped on a Mac": {
        "export/ada/week4/a.ipynb": "ada",
        "export/ada/week4/.ipynb_checkpoints/a-checkpoint.ipynb": None,
        "export/ada/earlier versions/a.ipynb": None,
        "export/bo/a.IPYNB": "bo",
        "__MACOSX/export/bo/._a.ipynb": None,
    },
    "named files": {
        "ada_00_a_first_look.ipynb": "ada",
        "00_a_first_look - Bo Li.ipynb.txt": "Bo Li",
        "cy.ipynb": "cy",
    },
    "other files in a flat folder": {
        "ada_00_a_first_look.ipynb": "ada",
        "hana_00_a_first_look.zip": "hana",
        "sam_00_a_first_look.py": "sam",
        "tom.pdf": "tom",
    },
    "one notebook among other files": {"ada/a.ipynb": "ada", "sam.py": "sam"},
    "ids that look alike": {
        "Ada/a.ipynb": "Ada",
        "_ada/a.ipynb": "_ada",
        "007/a.ipynb": "007",
        "7/a.ipynb": "7",
        "s100_a_first_look.ipynb": "s100_a_first_look",
        "s1.ipynb": "s1",
    },
    "students' names for files that look like Canvas's": {
        "ada/hw_2027_0104_final.ipynb": "ada",
        "bo/hw_2027_0104_final.ipynb": "bo",
    },
    "sections": {f"{path}/a.ipynb": path for path in ["mon/ada", "mon/bo", "tue/ada", "tue/cy"]},
    "any script": {"王芳_7_900_a.ipynb": "王芳 (7)", "किरण_8_901_a.ipynb": "किरण (8)"},
    "a learner's own folder": {
        "00_a_first_look.ipynb": "",
        "00_a_first_look-Copy1.ipynb": "",
        "helper.py": "",
    },
}


def students_in(tmp_path, files, roster=None):
    """Whose each file is, when they come in a zip."""
    (tmp_path / "export.zip").write_bytes(as_zip(files))
    (tmp_path / "roster.csv").write_text(roster or "", encoding="utf-8")
    found = read_senders(find_uploads([tmp_path / "export.zip"], tmp_path), ["00_a_first_look"])
    students = sort_by_student(found, roster and read_roster(tmp_path / "roster.csv"), lambda _: "")
    return {
        s.label.removeprefix("export.zip/"): str(who) for who in students for s in who.submissions
    }


@pytest.mark.parametrize("platform", EXPORTS)
def test_students_are_read_from_an_export_zipped_or_not(tmp_path, platform):
    expected = {name: who for name, who in EXPORTS[platform].items() if who is not None}
    for name in EXPORTS[platform]:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    found = read_senders(find_uploads([tmp_path / "in"], tmp_path), ["00_a_first_look"])
    assert {entry.label: str(entry.sender) for entry in found} == expected
    assert students_in(tmp_path, dict.fromkeys(EXPORTS[platform], b"")) == expected


CANVAS = "Student,ID,SIS User ID,Section\n"
MATCHES = {
    "by Canvas's id, whatever the name": (
        CANVAS + '"King, Ada",11,s1,A\n"King, Ada",12,s2,A',
        {
            "noelada_11_900_a.ipynb": "King, Ada (s1)",
            "kingada_12_901_a.ipynb": "King, Ada (s2)",
            "kingada_13_902_a.ipynb": "kingada (13)",
        },
    ),
    "by name, since Canvas's ids are not the university's": (
        "Name,ID\nAda King,12\nBo Li,11\nCy Ng,21\nCy Ng,22\nDi Wu,30",
        {
            "kingada_11_900_a.ipynb": "Ada King (12)",
            "ngcy_21_901_a.ipynb": "ngcy (21)",
            "wudi_14_902_a.ipynb": "wudi (14)",
            "wudi_15_903_a.ipynb": "wudi (15)",
        },
    ),
    "by an id anywhere in the path": (
        "Name,ID,Email\nAda,s100,ak@example.org\nBo,s1001,bl@example.org\nCy,0012,king@example.org",
        {
            "mon/AK/a.ipynb": "Ada (s100)",
            "mon/final_s1001 (2).ipynb": "Bo (s1001)",
            "12/a.ipynb": "12",
            "s999/s100.ipynb": "s999",
            "00_a_first_look.ipynb": "export.zip/00_a_first_look.ipynb",
            "00_a_first_look (1).ipynb": "export.zip/00_a_first_look (1).ipynb",
            "Di King/a.ipynb": "Di King",
        },
    ),
    "names that differ in a mark": (
        "José Ruiz\nJose Ruiz\nZoë Lee\nकिरण\nकरण",
        {
            "Jose\u0301 Ruiz/a.ipynb": "José Ruiz",
            "ruiz jose/a.ipynb": "Jose Ruiz",
            "zoe-lee/a.ipynb": "Zoë Lee",
            "किरण/a.ipynb": "किरण",
            "करण/a.ipynb": "करण",
        },
    ),
}


@pytest.mark.parametrize("case", MATCHES)
def test_senders_are_matched_with_the_roster_or_left_apart(tmp_path, case):
    roster, expected = MATCHES[case]
    found = students_in(tmp_path, dict.fromkeys(expected, b""), roster)
    assert found == {unicodedata.normalize("NFC", name): who for name, who in expected.items()}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sets(st.text("aA01_-é", min_size=1, max_size=5), min_size=2, max_size=6))
def test_different_folders_are_never_one_student(tmp_path_factory, ids):
    found = students_in(tmp_path_factory.mktemp("ids"), {f"{id}/a.ipynb": b"" for id in ids})
    assert len(set(found.values())) == len(ids)


def test_zips_in_the_zip_are_opened_and_a_bad_one_costs_only_its_sender(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "LARGEST_UPLOAD", 10_000)
    nested = as_zip({"a.ipynb": b"{}"})
    for _ in range(6):
        nested = as_zip({"more.zip": nested})
    # Python marks a name as UTF-8 only if it has to, so this one is unmarked, as on a Mac.
    unmarked = as_zip({"XXX.ipynb": b"{}"}).replace(b"XXX", "王".encode())
    files = {
        "ada.zip": as_zip({"work.zip": unmarked, "../../escape.py": b""}),
        "bo.zip": as_zip({"a.ipynb": bytes(20_000)}),
        "cy.zip": b"not a zip",
        "di.zip": nested,
    }
    (tmp_path / "export.zip").write_bytes(as_zip(files))
    (tmp_path / "a/b").mkdir(parents=True)
    found = read_senders(find_uploads([tmp_path / "export.zip"], tmp_path / "a/b"), [])
    assert [(s.sender.name, s.upload.problem or s.upload.label.name) for s in found] == [
        ("ada", "王.ipynb"),
        ("ada", "escape.py"),
        ("bo", "bo.zip is too large once it is unzipped."),
        ("cy", "cy.zip is not a zip file, or is damaged."),
        ("di", "more.zip is inside more than 4 other zips."),
    ]
    assert not list(tmp_path.rglob("escape.py"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"%PDF-1.7", "is a PDF"),
        (b"<!DOCTYPE html>", "is a web page"),
        (b'{"cells": [{"sour', "is cut short"),
        (b'{\n<<<<<<< HEAD\n"cells": []}', "merge conflict"),
    ],
)
def test_a_file_that_is_no_notebook_is_called_what_it_is(tmp_path, content, cause):
    (tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        open_notebook(*find_uploads([tmp_path / "a.ipynb"], tmp_path))


def selected(*cells):
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    handed_out = {line for cell in cells for line in cell.split("\n")}
    return [step.code for step in Selection(notebook, ["f"], handed_out).first_run()]


def test_experiments_and_widgets_are_left_out():
    answer = "def f(x):\n    y = x.use()\n    return np.tanh(y) * SCALE"
    assert selected(
        "import numpy as np\nimport rnn_widgets\nSCALE = 2\nx = train_for_an_hour()",
        "np.random.seed(0)\nrnn_widgets.show(x)",
        answer + "\nprint(f(x))",
        "lesson.check(f)",
        "f = lesson.use(f)",
        "f, g = map(lesson.use, [f, g])",
        "for SCALE in range(1000): train(f)",
    ) == ["import numpy as np", "SCALE = 2", answer]


def test_whatever_an_answer_needs_is_kept():
    cells = [
        "from math import *",
        "table = []",
        "for i in range(3):\n    table.append(i)",
        "@decorate\ndef f(x=DEFAULT):\n    return [helper(y) for y in table]",
        "def helper(y):\n    return sqrt(y)",
    ]
    before = ["DEFAULT = 1", "decorate = lambda g: g"]
    assert selected(*before, *cells) == before + cells


@settings(max_examples=200, derandomize=True)
@given(st.text("=+-@\t\r\n ;./\\:a\x00é", max_size=6))
def test_any_name_is_harmless_as_a_cell_and_as_a_file(name):
    assert not as_text(name).lstrip().startswith(tuple("=+-@"))
    assert as_file_name(name).strip(". ")
    assert not set(as_file_name(name)) & set("/\\:\x00")
