import os
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from samehand.errors import UsageError
from samehand.pages.label_export import write_labels
from samehand.pages.labels import assign_writers
from samehand.pages.page import Box, Page
from samehand.pages.sources import find_pages

NAMES = ["1.png", "sub/1.png", "=1+1.png", "-a.png", "'@b.png", " c.png", "c.png", "d;e;f;g.png"]
if os.name != "nt":
    NAMES += ["two\nlines.png", '"quoted".png', "ends with a space ", "a|b\\c.png"]


def numbered(pages):
    return [replace(page, writer=f"={n}", document=f'"{n}"') for n, page in enumerate(pages)]


def labels_of(pages):
    return {page.key: (page.writer, page.document) for page in pages}


@pytest.mark.parametrize("table", ["t.csv", "sub/t.csv", "out/t.csv", "../t.csv"])
def test_an_export_reads_back_wherever_it_is_saved(tmp_path, monkeypatch, table):
    (tmp_path / "client/sub").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "client")
    blank = Image.new("L", (9, 9))
    for name in NAMES:
        blank.save(name, "PNG")
    blank.save("book.tif", save_all=True, append_images=[blank])
    files = find_pages([*NAMES, "book.tif", "book.tif#page=2&xywh=1,2,3,4"]).pages
    canvases = [Page("f. 1r", f"https://example.org/{ms}/1.jpg") for ms in "ab"]
    canvases.append(Page("f. 2r", "https://example.org/a/2.jpg", region=Box(0, 0, 5, 5)))

    write_labels(table, numbered(files + canvases))
    assert "client" not in Path(table).read_text("utf-8")
    found = assign_writers(files + canvases, [], {"labels": table})
    assert labels_of(found.pages) == labels_of(numbered(files + canvases))

    Path(table).unlink()
    write_labels(table, numbered(files))
    assert labels_of(find_pages([table]).pages) == labels_of(numbered(files))


@pytest.mark.parametrize(
    ("content", "replaced"),
    [
        ("", True),
        ("file,writer,document\n1.png,Ann,\n2.png,,\n", True),
        ("file;writer\n1.png;Earlier\ngone.png;\n", True),
        ("file,writer,document\n1.png,Ann,\n2.png,Typed,\n", False),
        ("file,writer,document\n1.png,Corrected,\n", False),
        ("file,writer,document\n1.png,Ann,will 3\n", False),
        ("file,writer,region\n1.png,Ann,1 2 3 4\n", False),
        ("file,writer\ngone.png,Ann\n", False),
        ("file,writer,notes\n1.png,Ann,torn\n", False),
        ("My letter to the editor", False),
    ],
)
def test_an_export_loses_nothing_that_was_typed(touch, content, replaced):
    touch("1.png", "2.png")
    first, second = find_pages(["1.png", "2.png"]).pages
    pages, earlier = [replace(first, writer="Ann"), second], [replace(first, writer="Earlier")]
    Path("t.csv").write_text(content)
    if replaced:
        write_labels("t.csv", pages, earlier=earlier)
        content = "file,writer,document\n1.png,Ann,\n2.png,,\n"
    else:
        with pytest.raises(UsageError, match="another name"):
            write_labels("t.csv", pages, earlier=earlier)
    assert Path("t.csv").read_text("utf-8-sig") == content
