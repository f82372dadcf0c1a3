"""Class lists as platforms and spreadsheets export them."""

import pytest

from rnn_teach.cli import main
from rnn_teach.coursework.grading.roster import read_roster

NAMES = [("Ada King", ""), ("Zoë Li", "")]
WITH_IDS = [("Ada King", "007"), ("Zoë Li", "7")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffAda King\r\n\r\nZoe\u0308 Li \r\n", NAMES),
        ("Name\n---\nAda\xa0King\nZoë Li", NAMES),
        ('"King, Ada"\nLi, Zoë, Jr.', [("King, Ada", ""), ("Li, Zoë, Jr.", "")]),
        ("Ada King, 007\nZoë Li, 7", WITH_IDS),
        ("Name,Email\nAda King,a@example.org", [("Ada King", "a@example.org")]),
        ("Class of 2027;;\n;;\nStudent ID;Name;Year\n007;Ada King;1\n7;Zoë Li\n;;", WITH_IDS),
        ('sep=,\nFirst name,Surname,ID number\nAda,King,\'007\nZoë,Li,"=""7"""', WITH_IDS),
        ("NAME\tE-mail\tSID\rAda King\ta@example.org\t007\rZoë Li\t\t7", WITH_IDS),
    ],
)
def test_a_roster_is_read_as_it_was_meant(tmp_path, text, expected):
    (tmp_path / "roster.txt").write_bytes(text.encode())
    assert [(s.name, s.id) for s in read_roster(tmp_path / "roster.txt").students] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("roster.txt", b"Ada\nada\n", "2 times"),
        ("roster.txt", b"Name,ID\nAda,1\nBo,1\n", "2 times"),
        ("roster.txt", b"\n", "is empty"),
        ("roster.txt", b"Zo\xeb\n", "not UTF-8"),
        ("roster.txt", b"Ada\t1\n", "looks like a table"),
        ("roster.csv", b"Nom,Classe\nAda,A\n", "looks like a table"),
        ("roster.txt", b"Nom,Courriel\nAda,a@example.org\n", "looks like a heading"),
        ("roster.csv", b"Name,ID\nKing, Ada,1\n", "more cells than the heading"),
        ("roster.csv", b'Name,ID\n"Ada,1\nBo,2\n', "quotation mark"),
        ("roster.csv", b"Name,ID\nAda,1.23457E+11\n", "has rounded the id"),
        ("roster.csv", b"Name,ID\nAda,a/b\nBo,a:b\n", "the same file"),
    ],
)
def test_a_roster_that_could_be_misread_is_refused(tmp_path, capsys, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert main(["assign", str(tmp_path / name), str(tmp_path / "out"), "--title=T"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
