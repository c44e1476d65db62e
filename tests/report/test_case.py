import html
import re

import numpy as np
import pytest

import samehand
from samehand.pages.case import Case, Item, read_case
from samehand.report import render_report

FILE = '''number = "2026/114"
examiner = "Zoë Ørsted"
background = """Found in a desk.
Signed in 1914."""
propositions = ["Ann wrote it.", "Someone else did."]

[exhibits]
Q1 = 'scans\\will.jpg'
letter.jpg = "K1"
'''
CASE = Case(
    number="2026/114",
    examiner="Zoë Ørsted",
    background="Found in a desk.\nSigned in 1914.",
    propositions=("Ann wrote it.", "Someone else did."),
    exhibits=(Item("Q1", "scans\\will.jpg"), Item("letter.jpg", "K1")),
)
MARKUP = '"}</style><script>alert(1)</script>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_case_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "case.toml").write_text(FILE, encoding, newline=newline)
    assert read_case(path) == CASE


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("number = “114”", "line 1.*straight quotes"),
        ('examinar = "A"', "key 'examinar'"),
        ('propositions = ["Ann wrote it."]', "two propositions"),
        ("request = [1]", "request must be text"),
        ('[exhibits]\nQ1 = "a.jpg"\nreviewer = "B"', "move it above"),
    ],
)
def test_a_fault_is_named_before_any_page_is_read(tmp_path, text, words):
    (path := tmp_path / "case.toml").write_text(text, "utf-8")
    with pytest.raises(samehand.SamehandError, match=words):
        samehand.compare("no such page", "nor this", case=path)


@pytest.fixture
def reported(known, monkeypatch):
    monkeypatch.setattr("samehand.report.compare.EXPLAINED", 0)
    a, b = known.take(np.array([0])), known.take(np.array([1, 2]))
    return lambda case: render_report(samehand.compare(a, b, pool=True, case=case)).decode()


def test_every_part_of_a_case_is_shown_as_text(reported):
    keys = "number", "examiner", "reviewer", "request", "background"
    case = {key: key + MARKUP for key in keys}
    case |= {"propositions": {"different": "no" + MARKUP, "same": "yes" + MARKUP}}
    page = reported(case | {"exhibits": {"Q" + MARKUP: "described" + MARKUP}})
    assert "<script" not in page and page.count("</style>") == 1
    text = html.unescape(page)
    assert all(word + MARKUP in text for word in (*keys, "Q", "described"))
    assert re.search(r"Same writer:.{0,40}yes.*Different writers:.{0,40}no", text, re.S)
    assert page.count("Signature") == 2 and "Signature" not in reported(None)


def test_exhibits_are_tied_to_the_pages_examined(reported):
    exhibits = {
        "Q1": "hand01_page1.png",
        "HAND01_page2.png": "K1",
        "K2": {"file": "hand01_page3.png", "description": "A receipt"},
        "K3": "and01_page3.png",
    }
    page = reported({"exhibits": exhibits})
    table = page[page.index("<dt>Exhibits") : page.index("<dt>Propositions")]
    rows = [" ".join(re.sub("<.*?>", " ", row).split()) for row in table.split("<tr>")[1:]]
    assert [re.sub(r"\S*[/\\]", "", row) for row in rows] == [
        "Q1 hand01_page1.png",
        "K1 hand01_page2.png",
        "K2 A receipt hand01_page3.png",
        "K3 and01_page3.png Not among the pages examined",
    ]


def test_the_command_takes_a_case_and_never_writes_over_it(cli, samples, tmp_path, monkeypatch):
    monkeypatch.setattr("samehand.report.identify.EXPLAINED", 0)
    (case := tmp_path / "case").write_text(FILE, "utf-8")
    words = "identify", samples / "hand01_page1.png", "--known", samples / "hand01_page2.png"
    assert cli(*words, "--case", case, "--report", case).exit_code == 2
    assert cli(*words, "--case", case, "--report", tmp_path / "r.html").exit_code == 0
    assert "Zoë Ørsted" in (tmp_path / "r.html").read_text("utf-8")
