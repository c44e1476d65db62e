from collections import Counter

import numpy as np
import pytest

from samehand.descriptors.lbp import lbp
from samehand.descriptors.olbp import FEATURE_NAMES, olbp_features, top_edge_weights

SIZES = [255, 36, 8, 14, 5, 9]


def named(ink, radius=3):
    return dict(zip(FEATURE_NAMES, olbp_features(ink, radius), strict=True))


@pytest.fixture
def ink():
    return (np.random.default_rng(0).random((40, 50)) < 0.3).astype(np.uint8)


def test_there_are_327_names_in_six_groups_that_each_sum_to_one(ink):
    features = olbp_features(ink)
    assert features.dtype == np.float32
    assert len(features) == len(set(FEATURE_NAMES)) == 327
    sums = [group.sum() for group in np.split(features, np.cumsum(SIZES)[:-1])]
    assert sums == pytest.approx([1] * 6)


def test_features_match_counting_pixel_by_pixel(ink):
    codes = [code for code in lbp(np.pad(ink, 3), 3).ravel().tolist() if code != 255]
    counts = Counter()
    for code in codes:
        bits = f"{code:08b}"
        turns = [int(bits[8 - turn :] + bits[: 8 - turn], 2) for turn in range(8)]
        counts[f"pattern_{code:03}"] += 1
        counts[f"rotation_group_{min(turns):03}"] += 1
        counts[f"rotation_phase_{turns.index(min(turns))}"] += 1
        counts[f"beta_{(bits + bits[0]).count('10')}"] += 1
        counts[f"bit_count_{bits.count('1')}"] += 1
    found = {name: value for name, value in named(ink).items() if not name.startswith("edge")}
    assert found == pytest.approx({name: counts[name] / len(codes) for name in found})


def test_turning_the_page_anticlockwise_keeps_groups_and_turns_edges(ink):
    before, after = named(ink), named(np.rot90(ink))
    for name in FEATURE_NAMES:
        if name.startswith(("rotation_group", "beta", "bit_count")):
            assert after[name] == pytest.approx(before[name])
    assert after["edge_left"] == pytest.approx(before["edge_top"])
    # Pattern 1 is its group's minimum. Turned, it is 4, which two clockwise eighths undo.
    assert after["pattern_004"] == before["pattern_001"] > 0


@pytest.mark.parametrize(
    ("direction", "side"),
    [
        ("horizontal", lambda y, x: y),
        ("vertical", lambda y, x: x),
        ("ascending", lambda y, x: x + y),
        ("descending", lambda y, x: x - y),
    ],
)
def test_a_bar_has_the_edges_of_its_direction(direction, side):
    features = named(np.abs(side(*np.mgrid[-60:60, -60:60])) < 6)
    directions = ["horizontal", "vertical", "ascending", "descending"]
    assert max(directions, key=lambda name: features[f"edge_{name}"]) == direction


def test_top_edges_have_the_papers_four_weights():
    weights = top_edge_weights()
    assert Counter(weights[weights > 0]) == {1: 1, 1 / 2: 6, 1 / 4: 15, 1 / 8: 20}
    on_the_edge = lbp(np.array([[0, 0, 0], [1, 1, 1], [1, 1, 1]]), 1)[1, 1]
    assert weights[on_the_edge] == 1


def test_a_blank_page_gives_zeros():
    assert not olbp_features(np.zeros((9, 9), np.uint8)).any()
