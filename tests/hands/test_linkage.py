import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from samehand.groups import by_appearance
from samehand.hands import graph
from samehand.hands.graph import nearest_others
from samehand.hands.linkage import link
from samehand.model.variation import Groups


def points(centres):
    return Groups(np.float32(centres), np.zeros(len(centres)), np.ones(len(centres)), "l2")


def blobs(sizes, width=16):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.normal(size=(len(sizes), width))[truth]
    return np.float32(centres + 0.05 * rng.normal(size=centres.shape)), by_appearance(truth)


@pytest.mark.parametrize("limit", [0.5, 2.0, 5.0, 9.0])
def test_link_is_average_linkage_of_squared_distances(limit):
    centres = np.random.default_rng(1).normal(size=(120, 4))
    expected = fcluster(linkage(pdist(centres, "sqeuclidean"), "average"), limit, "distance")
    found = link(points(centres), np.full(121, limit))
    assert found.tolist() == by_appearance(expected).tolist()


def test_gaps_between_groups_are_mean_squared_distances():
    centres = np.random.default_rng(2).normal(size=(9, 5))
    groups = points(centres).merged(np.repeat([0, 1], [4, 5]))
    [gap] = groups.gaps(np.array([0]), groups, np.array([1]))
    assert gap == pytest.approx(cdist(centres[:4], centres[4:], "sqeuclidean").mean(), rel=1e-5)


@pytest.mark.parametrize("sizes", [[900], [700, 300, 2, 1, 1], [3] * 300])
def test_offers_to_near_neighbours_still_gather_whole_groups(sizes):
    centres, truth = blobs(sizes)
    assert link(points(centres), np.full(len(truth) + 1, 1.0)).tolist() == truth.tolist()


def test_many_copies_of_one_point_are_one_group():
    assert not link(points(np.ones((1000, 4))), np.full(1001, 1.0)).any()


def test_a_row_is_never_its_own_neighbour_even_among_copies():
    near = nearest_others(np.ones((6, 4), np.float32), 2)
    assert near.shape == (6, 2)
    assert (near != np.arange(6)[:, None]).all()


def test_cells_find_the_neighbours_that_all_pairs_do(monkeypatch):
    centres, _ = blobs([4] * 500)
    monkeypatch.setattr(graph, "EXACT", 100)
    monkeypatch.setattr(graph, "_CELL", 20)
    expected = cdist(centres, centres).argsort(axis=1)[:, 1:4]
    assert np.mean(np.sort(nearest_others(centres, 3)) == np.sort(expected)) > 0.99
