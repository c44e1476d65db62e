"""A writer's queue of likely pages."""

import re

import pytest

import samehand


def queued(answer):
    return sorted(map(int, re.findall(r'name="(\d+)" value="yes"', answer.text)))


def test_suggestions_carry_the_ratio_that_identify_gives(archive):
    archive.label([2, 3, 5, 8], None)
    found = samehand.more_by("hand01", archive)
    assert {archive.entry(row.page).id for row in found if row.likely} == {2, 3}
    assert [row.likely for row in found] == [True, True, False, False]
    assert {row.rival for row in found[2:]} == {"hand02", "hand03"}
    [answer] = samehand.identify(archive.subset(found[0].page), archive)
    assert found[0].log10_lr == pytest.approx(answer.candidates[0].log10_lr, abs=1e-3)
    with pytest.raises(samehand.SamehandError, match="no suitable page by Nobody"):
        samehand.more_by("Nobody", archive)


def test_answers_are_one_change_and_rejections_are_remembered(visit, archive):
    archive.label([2, 3, 5], None)
    client = visit(archive)
    assert queued(client.get("/more?writer=hand01")) == [2, 3]
    said = client.post("/more", data={"writer": "hand01", "2": "yes", "3": "no", "4": "yes"}).text
    assert "as hand01. Rejected hand01_page3.png as not by hand01" in said
    assert archive.entry(2).confirmed and archive.entry(4).page.writer == "hand02"

    client = visit(samehand.Collection(archive.path))
    finished = client.get("/more?writer=hand01")
    assert queued(finished) == [] and "Sort the rest into hands" in finished.text
    assert queued(client.get("/more?writer=hand01&unlikely=on")) == [5]
    client.post("/more/again", data={"writer": "hand01"})
    assert queued(client.get("/more?writer=hand01")) == [3]
    archive.undo()
    archive.undo()
    assert queued(client.get("/more?writer=hand01")) == [2, 3]
