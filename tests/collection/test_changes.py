import pytest

import samehand
from samehand.collection.history import Effect
from samehand.errors import UsageError


def test_the_last_change_is_described_after_reopening(collection):
    collection.confirm([1, 2, 4], "Orm")
    expected = [Effect("w1", "Orm", True, False, 2, 1), Effect("w2", "Orm", True, False, 1, 4)]
    assert samehand.Collection("c").last_effects() == expected
    collection.remove(7)
    assert collection.last_effects() == [Effect("w3", "w3", False, True, 1, 7)]
    collection.undo()
    assert collection.last_effects() == expected


def test_an_extended_change_is_undone_whole_and_spares_what_came_between(collection):
    collection.label([1, 2, 3], "Orm")
    earlier = collection.last_change()
    collection.label(2, "Ulf")
    collection.label([3, 4], "Ada")
    collection.extend_last_change(earlier)
    for expected in ["w1", "Ulf", "w1", "w2"], ["w1", "Orm", "w1", "w2"], ["w1", "w1", "w1", "w2"]:
        collection.undo()
        assert [collection.entry(n).page.writer for n in (1, 2, 3, 4)] == expected


def test_a_merged_writer_keeps_confirmations_and_outlasts_the_table(collection, scans):
    collection.confirm(1)
    assert collection.rename("w1", " w2 ") == 3
    samehand.index("c", scans, labels=scans / "labels.csv")
    merged = collection.browse(writer="w2").entries
    assert [entry.confirmed for entry in merged] == [True] + [False] * 5
    for old, new in ("w1", "w9"), ("w2", " "):
        with pytest.raises(UsageError):
            collection.rename(old, new)


def test_writers_are_sorted_whatever_their_accents(collection):
    names = ["Ælfric", "anna", "Émile", "Eve", "Łukasz", "O'Brien", "Øystein", "Paul 2", "Paul 10"]
    for page, name in enumerate(reversed(names), 1):
        collection.label(page, name)
    assert list(collection.writers())[: len(names)] == names
