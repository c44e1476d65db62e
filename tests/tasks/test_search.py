import shutil

import numpy as np
import pytest
from PIL import Image

import samehand


def test_a_page_is_never_its_own_match_but_a_copy_is(samples, tmp_path):
    page = samples / "hand01_page1.png"
    shutil.copy(page, tmp_path / "copy.png")
    respelt = samples / ".." / samples.name / page.name
    (ranking,) = samehand.search(respelt, [page, tmp_path])
    assert [(match.page.name, round(match.distance, 5)) for match in ranking.matches] == [
        (str(tmp_path / "copy.png"), 0)
    ]


def test_writing_that_overlaps_the_query_is_no_match(samples):
    page, other = samples / "hand01_page1.png", samples / "hand02_page1.png"
    overlapping = [page, *(f"{page}#xywh=0,0,1400,{height}" for height in (310, 320, 330))]
    apart = f"{page}#xywh=0,300,1400,400"
    (ranking,) = samehand.search(f"{page}#xywh=0,0,1400,300", [*overlapping, other, apart], top=2)
    assert [match.page.name for match in ranking.matches] == [apart, str(other)]


def test_without_adapting_a_distance_depends_on_the_two_pages_alone(known):
    query, other = known.take(np.array([0])), known.take(np.array([1]))
    alone = samehand.search(query, other)[0].matches[0]
    among = samehand.search(query, known, top=0, adapt=False)
    assert alone in among[0].matches
    assert (among.run.adapted, samehand.search(query, known).run.adapted) == (False, True)


def test_paths_images_and_arrays_give_one_answer(samples, known):
    path = samples / "hand04_page1.png"
    vectors = samehand.features([path, Image.open(path), np.asarray(Image.open(path))]).vectors
    assert np.array_equal(vectors, np.repeat(known.vectors[9:10], 3, axis=0))


def test_a_stored_page_with_little_writing_is_named_as_a_new_one_is(samples, known, tmp_path):
    scrap = f"{samples}/hand01_page1.png#xywh=0,0,400,200"
    samehand.index(tmp_path / "kept", scrap)
    (note,) = samehand.search(tmp_path / "kept", known).run.notes
    assert note.startswith("Little writing")


def test_a_corpus_brings_its_model_and_is_never_mixed_with_another(samples, known):
    pages = [samples / f"hand0{hand}_page1.png" for hand in (1, 2, 3)]
    papers = samehand.features(pages[1:], model="olbp").corpus
    assert (
        samehand.search(pages[0], papers)[0]
        == samehand.search(pages[0], pages[1:], model="olbp")[0]
    )
    with pytest.raises(samehand.SamehandError, match="one model throughout"):
        samehand.search(papers, known)
    with pytest.raises(samehand.SamehandError, match="one model throughout"):
        samehand.search(pages[0], papers, model="default")
