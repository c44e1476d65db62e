"""Notes, rubrics and titles in `cluster --in-order`."""

import json
import re
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

import samehand
from samehand.lines.block import Block
from samehand.lines.display import is_title, mark_headings
from samehand.lines.line import Line
from samehand.lines.margins import mark_notes
from samehand.lines.strays import is_on_leaf
from samehand.report import write_report
from samehand.synthetic.pages import draw_page

page = cache(draw_page)


def line(left, right, y, height=40.0):
    return Line(np.array([(left, y), (right, y)], float), height)


def column(left=500, right=1500, lines=14):
    return [line(left, right, 200 + 50 * n) for n in range(lines)]


def kinds(lines, darkness=None):
    return [a.kind for a in mark_notes(lines, darkness)]


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ([line(200, 450, 300), line(200, 430, 335)], "addition"),
        ([line(1560, 1800, 300)], "addition"),
        ([line(700, 900, 275, 20)], "addition"),
        ([line(700, 1100, 1000), line(700, 1100, 1040)], "addition"),
        ([line(900, 1100, 80)], "display"),
        ([line(500, 700, 900)], None),
        ([line(500, 1500, 1100), line(500, 1500, 1150)], None),
        (column(1600, 2600, 2), None),
        (column(1600, 2600), None),
    ],
    ids=[
        *("left", "right", "between", "foot", "running title"),
        *("last line", "paragraph", "short column", "column"),
    ],
)
def test_a_line_is_told_by_its_place(extra, expected):
    assert kinds(column() + extra) == [None] * 14 + [expected] * len(extra)


@pytest.mark.parametrize("space", [True, False])
def test_lines_are_cut_at_the_edge_only_where_a_space_shows_a_note(space):
    lines = column()
    lines[3:5] = line(500, 1800, 350), line(500, 1800, 400)
    ink = np.ones(1300)
    ink[1000:1020] = not space
    marked = mark_notes(lines, lambda _: ink)
    notes = [a.middle[:, 0].tolist() for a in marked if a.kind]
    assert notes == ([[1520, 1800]] * 2 if space else [])


@pytest.mark.parametrize(("large", "headings"), [(2, 2), (5, 0)])
def test_a_few_large_lines_are_a_heading_and_more_are_another_hand(large, headings):
    lines = column(lines=30) + [line(500, 1500, 1800 + 80 * n, 70) for n in range(large)]
    assert [a.kind for a in mark_headings(lines)].count("display") == headings


def test_a_title_is_centred_and_verse_is_not():
    widths = 900, 400, 600, 300
    assert is_title([[line(1000 - w / 2, 1000 + w / 2, 90 * n)] for n, w in enumerate(widths)])
    assert not is_title([[line(500, 500 + w, 90 * n)] for n, w in enumerate(widths)])
    assert not is_title([[a] for a in column(lines=5)])


@cache
def annotated(scribe=1, annotator=3):
    """A page with a small note in its left margin, and the note's box."""
    text = page(scribe, 2)
    note = cv2.resize(
        page(annotator, 1, lines=4)[:, :620], None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA
    )
    leaf = np.pad(text, ((0, 0), (note.shape[1] + 20, 0)), constant_values=np.median(text))
    leaf[200 : 200 + len(note), : note.shape[1]] = note
    return leaf, (0, 200, note.shape[1], len(note))


def within(inner, outer):
    (x, y, w, h), (u, v, s, t) = inner, outer
    return u - 5 <= x and v - 5 <= y and x + w <= u + s + 5 and y + h <= v + t + 5


def test_a_marginal_note_has_its_own_row_and_is_exported(cli, tmp_path):
    leaf, box = annotated()
    Image.fromarray(leaf).save(tmp_path / "f1.png")
    result = cli("cluster", tmp_path, "--in-order", "--json", "--csv", tmp_path / "t.csv")
    text, note = json.loads(result.stdout)
    assert (text["kind"], text["hand"], text["region"]) == ("main", 1, None)
    assert note["kind"] == "addition"
    assert note["hand"] != 1
    assert (note["hand"] is None) == bool(note["reason"])
    assert within(note["region"], box)
    assert note["region"][2] * note["region"][3] > 0.4 * box[2] * box[3]
    assert "1 hand, with 0 changes. Kept apart: 1 addition" in result.stderr
    [file] = samehand.export(tmp_path / "t.csv", "page", tmp_path / "out").files
    tags = re.findall(r'<TextLine [^>]*custom="(.*?)"', file.read_text(encoding="utf-8"))
    assert [tag == "hand {name:1;}" for tag in tags] == [True] * len(tags[:-4]) + [False] * 4
    assert all("kind:addition" in tag for tag in tags[-4:])


def test_notes_are_attributed_to_a_main_hand_or_to_one_of_their_own():
    book = [annotated(*hands)[0] for hands in [(1, 5), (1, 3), (5, 1)]]
    found = samehand.cluster(book, in_order=True)
    assert [row.kind for row in found] == ["main", "addition"] * 3
    assert [row.hand for row in found] == [1, 2, 1, 3, 2, 1]
    assert found.hands == 2


def test_a_rubric_is_display_script_and_a_page_all_in_red_is_not():
    above, rubric, below = page(1, 2, lines=4), page(3, 1, lines=2), page(1, 3, lines=4)
    leaf = np.dstack([np.vstack([above, rubric, below])] * 3)
    leaf[len(above) : len(above) + len(rubric), :, 0] = np.maximum(rubric, 210)
    text, red = samehand.cluster([leaf], in_order=True)
    assert (text.kind, text.hand, len(text.lines)) == ("main", 1, 8)
    assert (red.kind, red.hand, len(red.lines)) == ("display", None, 2)
    assert within(red.region, (0, len(above), *rubric.shape[::-1]))
    leaf[..., 0] = np.maximum(leaf[..., 0], 210)
    assert {row.kind for row in samehand.cluster([leaf], in_order=True)} == {"main"}


def test_the_zones_of_a_layout_file_are_used(tmp_path):
    leaf, (_, y, w, h) = annotated()
    Image.fromarray(leaf).save(tmp_path / "f1.png")
    rows, columns = leaf.shape
    [found] = samehand.cluster([page(1, 2)], in_order=True)
    lines = [
        f'<TextLine TAGREFS="{"H" * (n == 0)}" HPOS="{a.x + w + 20}" VPOS="{a.y}" WIDTH="{a.w}"'
        f' HEIGHT="{a.h}" BASELINE="{a.y + 0.7 * a.h}"/>'
        for n, a in enumerate(found.lines)
    ]
    (tmp_path / "f1.xml").write_text(
        '<alto><Tags><OtherTag ID="H" LABEL="HeadingLine"/>'
        '<OtherTag ID="N" LABEL="MarginTextZone"/>'
        f'</Tags><Layout><Page WIDTH="{columns}" HEIGHT="{rows}"><TextBlock>{"".join(lines)}'
        f'</TextBlock><TextBlock TAGREFS="N" HPOS="0" VPOS="{y}" WIDTH="{w}" HEIGHT="{h}"/>'
        "</Page></Layout></alto>"
    )
    found = samehand.cluster(tmp_path, in_order=True)
    assert [(row.kind, len(row.lines)) for row in found] == [
        ("main", len(lines) - 1),
        ("display", 1),
        ("addition", 4),
    ]


def test_the_report_has_close_ups_and_the_folio_names_of_a_pdf(tmp_path):
    first, second = Image.fromarray(annotated()[0]), Image.fromarray(page(4, 1))
    first.save(tmp_path / "book.pdf", save_all=True, append_images=[second])
    labels = b"/Type /Catalog /PageLabels << /Nums [0 << /P (12r) >> 1 << /P (<b>12v) >>] >>"
    content = (tmp_path / "book.pdf").read_bytes().replace(b"/Type /Catalog", labels)
    (tmp_path / "book.pdf").write_bytes(content)
    write_report(samehand.cluster(tmp_path / "book.pdf", in_order=True), tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "at the start of <bdi>&lt;b&gt;12v</bdi>" in html
    pictured = re.findall(r'<img src="data:[^>]*alt="Writing on (.*?)"', html)
    assert pictured == ["12r", "&lt;b&gt;12v", "12r"]


@pytest.mark.parametrize(("between", "on_leaf"), [(240, True), (20, False)])
def test_what_lies_beyond_a_dark_background_is_no_note(between, on_leaf):
    grey = np.full((1000, 1600), 240, np.uint8)
    grey[:, 300:400] = between
    note, text = Block([line(50, 250, 300)], 0.0), Block(column(), 0.0)
    assert is_on_leaf(note, text, grey) == on_leaf
