from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from samehand.evidence.choosing import choose_evidence
from samehand.evidence.likelihood import likelihoods
from samehand.evidence.population import Population
from samehand.evidence.ratios import log10_ratios
from samehand.evidence.specimens import Specimens
from samehand.evidence.survey import survey
from samehand.evidence.verbal import ratio_text, verdict
from samehand.model.model import Model
from samehand.model.variation import Variation

VARIATION = Variation(shortness=9000.0, writers=512.0)


def strangers(count, shared=0.0, letters=1500.0):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 256)) + shared * rng.normal(size=256)
    return Specimens.single(vectors, np.full(count, letters), VARIATION)


@pytest.mark.parametrize("hands", [12, 100])
@pytest.mark.parametrize("shared", [0, 3])
def test_strangers_get_no_support_whatever_they_share(hands, shared):
    specimens, codes = strangers(hands, shared), np.arange(hands)
    population = Population(specimens, codes, VARIATION)
    _, ratios = log10_ratios(population, specimens, codes, *np.triu_indices(hands, 1))
    assert ratios.max() < 0.3
    assert np.median(ratios) < -0.7


def test_the_compared_hands_are_left_out():
    specimens, codes = strangers(30), np.arange(30)
    changed = specimens.vectors.copy()
    changed[[4, 9]] *= -1
    pair = np.array([4]), np.array([9])
    before, after = (
        Population(replace(specimens, vectors=v), codes, VARIATION).measure(specimens, codes, *pair)
        for v in (specimens.vectors, changed)
    )
    assert before == after


def test_the_table_of_gaps_equals_the_pairs():
    specimens = Specimens.single(strangers(7).vectors, np.arange(20.0, 27), VARIATION)
    first, second = np.indices((7, 7)).reshape(2, -1)
    table = specimens.gap_table(specimens, VARIATION).ravel()
    assert table == pytest.approx(specimens.gaps(first, second, VARIATION), abs=1e-2)


def test_pooled_pages_keep_their_mean_squared_distance():
    pages = Specimens.single(strangers(7).vectors, np.arange(20.0, 90, 10), VARIATION)
    weights, squares = pages.weights, cdist(pages.vectors[:3], pages.vectors[3:], "sqeuclidean")
    expected = weights[:3] @ squares @ weights[3:] / weights[:3].sum() / weights[3:].sum()
    at_once = pages.pooled([np.arange(3), np.arange(3, 7)])
    stepwise = pages.with_merges(np.array([[0, 1], [2, 7], [3, 4], [5, 6], [9, 10]]))[[8, 11]]
    for pooled in at_once, stepwise:
        assert pooled.squares(np.array([0]), np.array([1])) == pytest.approx(expected, rel=1e-4)
        assert pooled.letters.tolist() == [90, 260]
    assert stepwise.pages == pytest.approx(at_once.pages)
    nearest = pages.nearest_pairs([np.arange(3), np.arange(3, 7)], *np.array([[0], [1]]), VARIATION)
    gaps = pages[:3].gap_table(pages[3:], VARIATION)
    assert nearest.ravel().tolist() == [gaps.argmin() // 4, 3 + gaps.argmin() % 4]


@pytest.mark.parametrize("letters", [30.0, 150.0, 3000.0])
def test_a_further_pair_never_gets_a_greater_ratio(letters):
    vectors = np.zeros((201, 256))
    vectors[1:, 0] = np.sqrt(np.linspace(0, 2500, 200))
    specimens = Specimens.single(vectors, np.full(201, letters), VARIATION)
    ratios = likelihoods(specimens, np.zeros(200, int), np.arange(1, 201), VARIATION).log_ratios()
    assert np.diff(ratios).max() < 1e-6
    assert ratios[0] > 2 and ratios[-1] < -2


def test_one_writers_letters_are_not_a_population():
    writer = strangers(1, 2).vectors
    letters = strangers(60)
    letters = replace(letters, vectors=np.float32(writer + 0.55 * letters.vectors))
    assert survey(letters, np.full(60, -1), VARIATION)[1].max() == 0
    assert survey(strangers(60), np.full(60, -1), VARIATION)[1].max() == 59


def test_less_writing_bounds_the_ratio_closer(known):
    evidence = choose_evidence(Model.load(), known)
    vectors = np.repeat(known.vectors[:1, :256] * known.lengths[0], 4, axis=0)
    pages = Specimens.single(vectors, np.array([5.0, 40, 400, 400]), known.model.variation)
    sides = list(np.arange(4)[:, None])
    ratios = evidence.weigh(pages, sides, np.zeros(4, int), np.arange(3), np.full(3, 3))
    assert np.all(np.diff(ratios.log10_lr) > 0)
    assert 10 ** ratios.log10_lr.max() < evidence.calibration.writers


@pytest.mark.parametrize(
    ("log10_lr", "words", "text"),
    [
        (0.1, "no support for either proposition", "1.3"),
        (-0.001, "no support for either proposition", "1"),
        (0.7, "weak support for the same writer", "5"),
        (-1.5, "moderate support for different writers", "1/32"),
        (2.2, "moderately strong support for the same writer", "160 (capped)"),
    ],
)
def test_ratios_in_words(log10_lr, words, text):
    assert (verdict((log10_lr, log10_lr)), ratio_text(log10_lr, 2.2)) == (words, text)


def test_strangers_get_no_support_from_a_script_that_the_population_lacks():
    everyone, codes = strangers(80), np.arange(60)
    script = 0.9 * np.random.default_rng(1).normal(size=256)
    foreign = replace(everyone[60:], vectors=np.float32(everyone.vectors[60:] + script))
    population, nobody = Population(everyone[:60], codes, VARIATION), np.full(20, -1)
    assert log10_ratios(population, foreign, nobody, *np.triu_indices(20, 1))[1].max() < 0.3
