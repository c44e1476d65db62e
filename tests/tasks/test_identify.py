import shutil
from dataclasses import replace

import numpy as np
import pytest

import samehand
from samehand.synthetic.pages import draw_page


def test_a_known_writer_is_named_and_a_stranger_is_not(known):
    present, absent = samehand.identify([draw_page(5, 9), draw_page(16, 9)], known)
    assert (present.outcome, present.writer) == ("named", "hand05")
    assert len(present.candidates) == 12
    assert absent.outcome != "named"
    assert absent.writer is None


def test_candidates_come_in_the_order_of_their_ratios(known):
    for answer in samehand.identify([draw_page(hand, 9) for hand in (5, 13, 17)], known):
        ratios = [candidate.log10_lr for candidate in answer.candidates]
        assert ratios == sorted(ratios, reverse=True)


def test_a_writer_gets_the_ratio_that_compare_gives_their_pages_pooled(known):
    query, reference = known.take(np.array([0])), known.take(np.arange(6, len(known)))
    (answer,) = samehand.identify(query, known.take(np.arange(1, 6)), reference=reference)
    for candidate, rows in zip(answer.candidates, ([1, 2], [3, 4, 5]), strict=True):
        (pair,) = samehand.compare(
            query, known.take(np.array(rows)), pool=True, reference=reference
        )
        assert candidate.log10_lr == pytest.approx(pair.log10_lr)


def test_a_page_is_not_its_own_evidence(samples, known):
    alone = known.take(np.r_[0, 3 : len(known)])
    for query in samples / "hand01_page1.png", f"{samples}/hand01_page1.png#xywh=0,0,1400,400":
        (answer,) = samehand.identify(query, alone)
        assert "hand01" not in [candidate.writer for candidate in answer.candidates]


def test_a_writer_is_pooled_again_without_the_query(known):
    query, rest = known.take(np.array([0])), known.take(np.arange(1, len(known)))
    inside, outside = (samehand.identify(query, pages, adapt=False)[0] for pages in (known, rest))
    assert inside.candidates[0].distance == outside.candidates[0].distance
    assert len(inside.candidates[0].basis.second) == 2


def test_one_hand_under_two_names_is_inconclusive(known):
    pages = [
        replace(page, writer="alias") if n == 12 else page for n, page in enumerate(known.pages)
    ]
    (answer,) = samehand.identify(draw_page(5, 9), known.relabelled(pages))
    assert answer.outcome == "inconclusive"
    assert {candidate.writer for candidate in answer.candidates[:2]} == {"alias", "hand05"}


def test_only_unlabelled_pages_are_asked_about(known):
    pages = known.relabelled([replace(known.pages[0], writer=None), *known.pages[1:]])
    assert [answer.writer for answer in samehand.identify(pages, pages, unlabelled=True)] == [
        "hand01"
    ]
    assert len(samehand.identify(known, known, unlabelled=True)) == 0


def test_subfolders_name_the_known_writers(samples, tmp_path):
    for hand, name in ("01", "Anne"), ("02", "007"):
        (tmp_path / name).mkdir()
        shutil.copy(samples / f"hand{hand}_page1.png", tmp_path / name)
    (answer,) = samehand.identify(draw_page(2, 9), tmp_path, model="olbp")
    assert [candidate.writer for candidate in answer.candidates] == ["007", "Anne"]
    assert (answer.outcome, answer.candidates[0].log10_lr) == ("inconclusive", None)


def test_without_labels_it_says_what_it_needs():
    with pytest.raises(samehand.SamehandError, match="--labels"):
        samehand.identify(draw_page(1), [draw_page(2)])


def test_of_very_many_writers_only_the_nearest_are_listed_unless_all_are_wanted(known, monkeypatch):
    monkeypatch.setattr("samehand.tasks.identify._MANY_WRITERS", 11)
    monkeypatch.setattr("samehand.tasks.identify._NEAREST", 4)
    (few,), (every,) = (samehand.identify(draw_page(5, 9), known, top=top) for top in (None, 0))
    assert (len(few.candidates), len(every.candidates)) == (4, 12)
    assert few.writer == every.writer == "hand05"
