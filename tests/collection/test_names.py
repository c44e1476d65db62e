"""Stored pages are named as they were given, each differently, and their labels read back."""

import os
import shutil
from pathlib import Path

import pytest

import samehand
from samehand.errors import SamehandError

ONE, TWO, THREE = (f"scans/box1/w{hand}_1.png" for hand in (1, 2, 3))
REGION = f"{ONE}#xywh=0,0,800,400"


def content(path):
    return Path(path).read_bytes()


def round_trip(collection, writers):
    before = writers(collection)
    collection.export_labels("out.csv")
    collection.label(collection.browse().entries, None)
    collection.import_labels(labels="out.csv", overwrite=True)
    assert writers(collection) == before


def test_names_reveal_no_folder_from_another_working_folder(collection, writers, monkeypatch):
    before = writers(collection)
    Path("deep/down").mkdir(parents=True)
    monkeypatch.chdir("deep/down")
    shutil.copy(f"../../{TWO}", f"../../{ONE}")
    assert samehand.index(collection).read == 1
    assert writers(collection) == before
    round_trip(collection, writers)
    assert str(collection.path.parent) not in Path("out.csv").read_text()
    [answer] = samehand.identify(f"../../{THREE}", collection, writers_from_folders=True)
    assert answer.candidates[0].basis.second[0].name.startswith("scans/")


def test_two_folders_that_were_given_alike_are_told_apart(scans, writers, monkeypatch):
    home = Path.cwd()
    for box, page in ("a", ONE), ("b", TWO):
        (home / box).mkdir()
        shutil.copy(home / page, home / box / "1.png")
        monkeypatch.chdir(home / box)
        samehand.index(home / "c", ".", labels={"1.png": box.upper()})
    held = samehand.Collection(home / "c")
    assert writers(held) == {f"a{os.sep}1.png": "A", f"b{os.sep}1.png": "B"}
    round_trip(held, writers)


def test_uploads_go_by_their_own_names(scans, writers):
    held = samehand.Collection("c", create=True)
    pages = sorted(scans.glob("box1/*"))
    held.upload([(f"f{n}.png", content(pages[n])) for n in (10, 9, 2, 1, 3)], "Ada")
    held.upload([("f1.png", content(pages[0]))], "Bea")
    order = [page.name for page in samehand.features(held).pages]
    assert order == ["f1.png", "f1 (2).png", "f2.png", "f3.png", "f9.png", "f10.png"]
    digest = held.entry(1).content_hash
    assert [held.browse(name=text).total for text in (digest[:3], "uploads", "f1")] == [0, 0, 3]
    round_trip(held, writers)
    assert held.remove("f1 (2).png") == 1
    assert held.writers() == {"Ada": 5}


def test_uploading_a_file_again_keeps_its_label(collection):
    files = [("a.png", content(ONE)), ("b.png", content(TWO))]
    (first, second), _ = collection.upload(files)
    collection.label(first, "Ada")
    added, done = collection.upload(files, "Bea")
    assert [(e.id, e.page.writer) for e in added] == [(first.id, "Ada"), (second.id, "Bea")]
    assert "not labelled again: a.png." in done.run.notes[-1]


def test_a_region_has_a_label_of_its_own(collection, scans, cli, writers):
    assert cli("collection", "label", "c", REGION, "--writer", "Ada").exit_code == 0
    collection.label(ONE, "Bea")
    samehand.index(collection, scans, writer_pattern="^(w)")
    collection.import_labels(labels={ONE: "Cy"}, overwrite=True)
    assert [writers(collection)[name] for name in (ONE, REGION)] == ["Cy", "Ada"]
    assert (collection.subset(REGION).vectors == samehand.features(REGION).vectors).all()
    round_trip(collection, writers)
    assert "duplicate" not in {finding.finding for finding in samehand.audit(collection)}
    assert collection.remove(ONE) == 2


def test_a_table_brings_its_regions(collection, scans, writers):
    collection.label(REGION, "Ada")
    collection.export_labels("out.csv")
    samehand.index("indexed", ONE, labels="out.csv")
    samehand.index("imported", ONE)
    samehand.Collection("imported").import_labels(labels="out.csv")
    for name in "indexed", "imported":
        assert writers(samehand.Collection(name)) == {ONE: "w1", REGION: "Ada"}


def test_a_region_without_writing_is_refused(collection):
    with pytest.raises(SamehandError, match="nothing was labelled"):
        collection.label([REGION, f"{ONE}#xywh=0,0,9,9"], "Ada")
    assert (len(collection), collection.info().blank, "Ada" in collection.writers()) == (
        24,
        0,
        False,
    )
