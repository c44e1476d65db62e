"""Calibrating a model on writers whom its projection has not seen.

Scores become log likelihood ratios by logistic regression with both kinds of pair weighted equally,
which minimises Cllr (Brümmer and du Preez, 2006).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.evidence.gaps import FAMILIAR, nearest_gap, pair_gaps, sureness_of, terms
from samehand.evidence.population import FEWEST_HANDS, MOST_PAGES, Population
from samehand.evidence.specimens import Specimens
from samehand.metrics import equal_weights, ratio_figures
from samehand.model.calibration import SCORE_EDGES, Calibration
from samehand.model.projection import Projection
from samehand.training.samples import PageSamples

_PAIRS_PER_WRITER = 60  # Of each kind: within the writer, and with others.
_WHOLE = -1  # Stands in `HeldOut.halves` for a whole page.
_RIDGE = 3e-4  # Keeps the slope finite where held-out writers are told apart without error.


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Whole pages and their pieces, as a projection that never saw their writers makes them."""

    specimens: Specimens
    pages: Ints
    halves: Ints
    """For each specimen, its page's number, and 0 or 1 for the upper or the lower half."""


def hold_out(samples: Sequence[PageSamples], pages: Ints, projection: Projection) -> HeldOut:
    """Project the `pages` of `samples`."""
    chosen = [samples[page] for page in pages]
    vectors = [projection(np.vstack([page.whole[0], page.pieces])) for page in chosen]
    letters = [np.r_[page.letters, page.piece_letters] for page in chosen]
    return HeldOut(
        Specimens(np.concatenate(vectors), np.concatenate(letters)),
        np.repeat(pages, [len(page.pieces) + 1 for page in chosen]),
        np.concatenate([np.r_[_WHOLE, page.piece_halves] for page in chosen]),
    )


def calibrate(
    folds: Sequence[HeldOut], writers: Ints, documents: Ints, own: Specimens, seed: int
) -> Calibration | None:
    """Fit the ratios. `own` is every page under the final projection. None with too few writers."""
    rng = np.random.default_rng(seed)
    paired = [(fold, *_pairs(fold, writers, documents, rng)) for fold in folds]
    owners = np.concatenate([writers[fold.pages[first]] for fold, first, _ in paired])
    same = owners == np.concatenate([writers[fold.pages[second]] for fold, _, second in paired])
    supporting = len(np.unique(owners[same]))
    if min(supporting, *(len(np.unique(writers[fold.pages])) for fold in folds)) < FEWEST_HANDS:
        return None
    weights = equal_weights(owners, same)

    squares = np.concatenate([pair_gaps(fold.specimens, a, b, 0) for fold, a, b in paired])
    shortness = np.concatenate([(1 / f.specimens.letters[pair]).sum(axis=0) for f, *pair in paired])
    noise = float(np.polyfit(shortness[same], squares[same], 1, w=np.sqrt(weights[same]))[0])
    noise = max(noise, 0.0)
    sureness = np.concatenate([sureness_of(fold.specimens, *pair) for fold, *pair in paired])
    scores = np.concatenate([_scores(fold, writers, *pair) for fold, *pair in paired])
    score_weights = _logistic(terms(scores, sureness), same, weights)
    gaps = squares - noise * shortness
    # The gap is there to stop false matches between similar hands, so it is fitted against the
    # nearer half of the different-writer pairs.
    alike = same | (gaps <= np.median(gaps[~same]))
    gap_weights = _logistic(terms(gaps, sureness)[alike], same[alike], weights[alike])

    bound = sureness * np.log10(supporting)
    ratios = np.clip(terms(scores, sureness) @ score_weights, -bound, bound)
    clipped = np.clip(scores, SCORE_EDGES[0], SCORE_EDGES[-1])
    shares = [np.histogram(clipped[k], SCORE_EDGES, weights=weights[k])[0] for k in (same, ~same)]
    kept = np.sort(rng.permutation(len(own))[:MOST_PAGES])
    return Calibration(
        writers=supporting,
        score_weights=score_weights,
        gap_weights=gap_weights,
        noise=noise,
        outlier_distance=_outlier_distance(folds, writers, noise),
        vectors=own.vectors[kept].astype(np.float16),
        letters=own.letters[kept].astype(np.float32),
        hands=np.unique(writers[kept], return_inverse=True)[1],
        same_scores=shares[0] / shares[0].sum(),
        different_scores=shares[1] / shares[1].sum(),
        **ratio_figures(ratios, same, weights),
    )


def _pairs(
    fold: HeldOut, writers: Ints, documents: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """For each writer, some pairs within the writer and as many with other writers.

    Halves of one page agree more than two pages do, so they stand in only for a writer who has no
    second page from another document.
    """
    owners = writers[fold.pages]
    firsts, seconds = [], []
    for writer in np.unique(owners):
        own, others = np.flatnonzero(owners == writer), np.flatnonzero(owners != writer)
        first, second = rng.choice(own, (2, 8 * _PAIRS_PER_WRITER))
        pages = fold.pages[first], fold.pages[second]
        usable = (pages[0] != pages[1]) & (
            (documents[pages[0]] != documents[pages[1]]) | (documents[pages[0]] < 0)
        )
        if not usable.any():
            halves = fold.halves[first], fold.halves[second]
            usable = (pages[0] == pages[1]) & (halves[0] == 0) & (halves[1] == 1)
        first, second = first[usable][:_PAIRS_PER_WRITER], second[usable][:_PAIRS_PER_WRITER]
        if len(others):
            # The same amounts of writing on both kinds of pair, so that amount is no evidence.
            strangers = rng.choice(others, (len(second), 8))
            letters = np.log(fold.specimens.letters)
            closest = np.abs(letters[strangers] - letters[second, None]).argmin(axis=1)
            firsts += [first, first]
            seconds += [second, strangers[np.arange(len(second)), closest]]
    nothing = np.empty(0, np.intp)
    return np.concatenate([nothing, *firsts]), np.concatenate([nothing, *seconds])


def _scores(fold: HeldOut, writers: Ints, first: Ints, second: Ints) -> Floats:
    """Scores against the fold's other writers, who are as new to the projection as a user's."""
    hands = np.unique(writers[fold.pages], return_inverse=True)[1]
    whole = fold.halves == _WHOLE
    population = Population(fold.specimens[np.flatnonzero(whole)], hands[whole])
    return population.scores(fold.specimens, hands, first, second)


def _logistic(design: Floats, same: Bools, weights: Floats) -> Floats:
    """The weights that make the design's sum a log10 likelihood ratio."""
    from sklearn.linear_model import LogisticRegression

    balanced = weights / np.where(same, weights[same].sum(), weights[~same].sum())
    scale = np.sqrt(np.mean(design**2, axis=0))
    regression = LogisticRegression(C=1 / _RIDGE, fit_intercept=False, tol=1e-8, max_iter=1000)
    regression.fit(design / scale, same, balanced)
    return np.asarray(regression.coef_[0] / scale / np.log(10))


def _outlier_distance(folds: Sequence[HeldOut], writers: Ints, noise: float) -> float:
    """How far new writing of the training set's own kind can lie from its nearest hands."""
    gaps = []
    for fold in folds:
        whole = np.flatnonzero(fold.halves == _WHOLE)
        owners = writers[fold.pages[whole]]
        for writer in np.unique(owners):
            page, others = whole[owners == writer][:1], owners != writer
            gaps.append(
                nearest_gap(
                    fold.specimens[page], fold.specimens[whole[others]], owners[others], noise
                )
            )
    return float(np.quantile(gaps, FAMILIAR))
