from dataclasses import replace

import numpy as np
import pytest

from samehand.evidence.gaps import gap_table, pair_gaps
from samehand.evidence.population import Population
from samehand.evidence.ratios import choose_evidence, ratio_text, verdict
from samehand.evidence.specimens import Specimens
from samehand.model.model import Model


def strangers(count, shared=0.0):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 256)) + shared * rng.normal(size=256)
    return Specimens(vectors.astype(np.float32), np.full(count, 150.0))


@pytest.mark.parametrize("hands", [12, 100])
@pytest.mark.parametrize("shared", [0, 3])
def test_strangers_score_as_standard_normal_whatever_they_share(hands, shared):
    specimens, codes = strangers(hands, shared), np.arange(hands)
    population = Population(specimens, codes)
    scores = population.scores(specimens, codes, *np.triu_indices(hands, 1))
    assert abs(scores.mean()) < 0.3
    assert scores.std() < 1.15


def test_the_compared_hands_are_left_out():
    specimens, codes = strangers(30), np.arange(30)
    changed = specimens.vectors.copy()
    changed[[4, 9]] *= -1
    pair = np.array([4]), np.array([9])
    before, after = (
        Population(replace(specimens, vectors=vectors), codes).scores(specimens, codes, *pair)
        for vectors in (specimens.vectors, changed)
    )
    assert before == after


def test_the_table_of_gaps_equals_the_pairs():
    specimens = replace(strangers(7), letters=np.arange(20.0, 27))
    first, second = np.indices((7, 7)).reshape(2, -1)
    table = gap_table(specimens, specimens, 900).ravel()
    assert table == pytest.approx(pair_gaps(specimens, first, second, 900), abs=1e-2)


def test_less_writing_bounds_the_ratio_closer(known):
    evidence = choose_evidence(Model.load(), known)
    vector = known.vectors[:1, :256] * known.lengths[0]
    specimens = Specimens(np.repeat(vector, 4, axis=0), np.array([5.0, 40, 400, 400]))
    ratios = evidence.weigh(specimens, np.zeros(4, int), np.arange(3), np.full(3, 3))
    assert np.all(np.diff(ratios.log10_lr) > 0)
    assert 10 ** ratios.log10_lr.max() < evidence.calibration.writers


@pytest.mark.parametrize(
    ("log10_lr", "words", "text"),
    [
        (0.1, "no support for either proposition", "1.3"),
        (-0.001, "no support for either proposition", "1"),
        (0.7, "weak support for the same writer", "5"),
        (-1.5, "moderate support for different writers", "1/32"),
        (2.2, "moderately strong support for the same writer", "160 (the bound)"),
    ],
)
def test_ratios_in_words(log10_lr, words, text):
    assert (verdict(log10_lr), ratio_text(log10_lr, 2.2)) == (words, text)
