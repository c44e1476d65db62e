import shutil
from dataclasses import replace

import numpy as np
import pytest

import samehand
from samehand.errors import TableError, UsageError
from samehand.model.corpus import joined
from samehand.synthetic.pages import draw_page


@pytest.fixture
def broken(samples, tmp_path):
    """A folder of two pages, whose labels table has no column for the writer."""
    for hand in 1, 2:
        shutil.copy(samples / f"hand0{hand}_page1.png", tmp_path / f"{hand}.png")
    (tmp_path / "labels.csv").write_text("shelf,date,remarks\nA,1650,torn\n")
    return tmp_path


def test_a_table_that_is_not_needed_stops_nothing(broken, known):
    for result in (
        samehand.search(broken, known),
        samehand.identify(broken, known),
        samehand.compare(broken, broken),
        samehand.cluster(broken),
        samehand.cluster(broken, in_order=True),
        samehand.inspect(broken),
        samehand.features(broken),
    ):
        assert any("a table that cannot be read" in note for note in result.run.notes)


def test_a_table_that_is_needed_is_named(broken, known):
    for verb in samehand.audit, samehand.evaluate, samehand.train:
        with pytest.raises(TableError, match=r"labels\.csv"):
            verb(broken)
    with pytest.raises(TableError, match=r"labels\.csv"):
        samehand.identify(known, broken)


def test_pages_are_any_iterable_and_labels_a_mapping(samples, known):
    paths = sorted(samples.glob("hand01*"))
    labels = {path: f"writer {n}" for n, path in enumerate(paths)}
    for pages in iter(paths), labels.keys(), np.array(paths), iter([known.take(np.arange(3))]):
        found = samehand.features(pages, labels=labels)
        assert [page.writer for page in found.pages] == list(labels.values())
    assert samehand.evaluate(part for part in [known]).pages == len(known)


def test_a_refilled_buffer_is_a_new_page():
    pages = [draw_page(hand, lines=3)[:300, :900] for hand in (1, 2, 3)]
    buffer = np.empty_like(pages[0])

    def refilled():
        for page in pages:
            buffer[:] = page
            yield buffer

    expected = samehand.features(pages).vectors
    assert np.array_equal(samehand.features(refilled()).vectors, expected)
    assert np.array_equal(samehand.Transformer().transform(refilled()), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda known: samehand.features(5),
        lambda known: samehand.features([known, None]),
        lambda known: samehand.features({"a.png": "Anne"}),
        lambda known: samehand.features(known, labels=["Anne"]),
        lambda known: samehand.features(known, model=3),
        lambda known: samehand.features(known, jobs="2"),
        lambda known: samehand.features(known, writer_pattern=5),
        lambda known: samehand.search(known, known, top=2.5),
        lambda known: samehand.identify(known, known, top="all"),
        lambda known: samehand.cluster(known, hands="2"),
        lambda known: samehand.compare(pairs=[("a.png", "b.png")]),
        lambda known: samehand.train(known, seed="1"),
        lambda known: samehand.evaluate(None),
        lambda known: samehand.Transformer().transform(5),
    ],
)
def test_a_wrong_type_is_wrong_usage(known, call):
    with pytest.raises(UsageError):
        call(known)


def test_confirmations_outlast_joining_and_relabelling_but_not_a_new_name(known):
    first = replace(known.take(np.arange(3)), confirmations=np.array([True, True, False]))
    both = joined([known.take(np.array([5])), first])
    assert both.confirmed.tolist() == [False, True, True, False]
    pages = [*both.pages[:2], replace(both.pages[2], writer="another"), both.pages[3]]
    assert both.relabelled(pages).take(np.array([2, 1])).confirmed.tolist() == [False, True]
