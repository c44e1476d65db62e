"""Training the default method on labelled pages."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.evidence.specimens import Specimens
from samehand.metrics import Codes, retrieval
from samehand.model.encoders import DefaultEncoder
from samehand.model.model import Model
from samehand.model.projection import Projection
from samehand.model.views import Views, unit
from samehand.neighbours import distance_blocks
from samehand.progress import track
from samehand.training.calibration import calibrate, hold_out
from samehand.training.projection import fit_projection
from samehand.training.samples import PageSamples

MOST_PAGES = 4000
"""Pages trained on. Their samples take about a gigabyte."""
FEWEST_WRITERS_FROM_SCRATCH = 60
"""Without the shipped model's directions, fewer writers cannot fill a vector."""

_SAMPLES = 5000  # In all. That is several for each direction searched, and about a minute's work.
_PER_PAGE = (2, 12)  # The fewest and the most samples of one page.
_PER_WRITER = 48  # A limit, so that a writer with many pages does not define how all writers vary.
_FOLDS = 3  # The writers are split this many ways for cross-validation.


@dataclass(frozen=True, slots=True)
class Trial:
    """The mAP, in percent, on held-out writers: of models trained on the rest, and of the base."""

    trained: float
    base: float | None


def samples_per_page(writers: Ints) -> Ints:
    """How many variations to make of each page."""
    each = np.minimum(_SAMPLES // len(writers), _PER_WRITER // np.bincount(writers)[writers])
    return np.asarray(np.clip(each, *_PER_PAGE))


def fit_default(
    samples: Sequence[PageSamples], writers: Ints, documents: Ints, base: Model | None, seed: int
) -> tuple[Model, Trial | None]:
    """Learn both views' projections, and calibrate by cross-fitting if there are enough writers."""
    owners = np.unique(writers, return_inverse=True)[1]
    fold_of = np.random.default_rng(seed).permutation(owners.max() + 1)[owners] % _FOLDS
    # Each fold needs two writers to be tested on.
    folds = [np.flatnonzero(fold_of == n) for n in range(_FOLDS) if owners.max() + 1 >= 2 * _FOLDS]
    everything = np.arange(len(samples))
    jobs = [(everything, "normalised"), (everything, "scanned")]
    jobs += [(np.setdiff1d(everything, fold), "normalised") for fold in folds]
    normalised, scanned, *blind = (
        _fit_view(samples, writers, pages, view, base, seed)
        for pages, view in track(jobs, "Fitting", len(jobs))
    )
    calibration = trial = None
    if folds:
        held_out = [hold_out(samples, *fold) for fold in zip(folds, blind, strict=True)]
        vectors = normalised(np.array([page.whole[0] for page in samples]))
        own = Specimens(vectors, np.array([page.letters for page in samples]))
        calibration = calibrate(held_out, writers, documents, own, seed)
        trained = _held_out_map(samples, writers, folds, blind)
        shipped = [base.encoder.projections["normalised"]] * _FOLDS if base else None
        before = _held_out_map(samples, writers, folds, shipped) if shipped else None
        trial = None if trained is None else Trial(trained, before)
    return Model.of(DefaultEncoder(normalised, scanned), calibration=calibration), trial


def _fit_view(
    samples: Sequence[PageSamples],
    writers: Ints,
    pages: Ints,
    view: str,
    base: Model | None,
    seed: int,
) -> Projection:
    varied = [samples[page].varied[:, Views._fields.index(view)] for page in pages]
    codes = np.repeat(writers[pages], [len(rows) for rows in varied])
    return fit_projection(
        np.concatenate(varied), codes, base.encoder.projections[view] if base else None, seed
    )


def _held_out_map(
    samples: Sequence[PageSamples],
    writers: Ints,
    folds: Sequence[Ints],
    projections: Sequence[Projection],
) -> float | None:
    """Pieces from pages' upper halves are matched to lower halves, so one page a writer will do."""
    figures = []
    for pages, projection in zip(folds, projections, strict=True):
        fold = hold_out(samples, pages, projection)
        vectors: Floats = unit(fold.specimens.vectors)
        upper, lower = fold.halves == 0, fold.halves == 1
        if upper.any() and lower.any():
            blocks = distance_blocks(vectors[upper], vectors[lower], "cosine")
            sides = (Codes(writers[fold.pages[side]]) for side in (upper, lower))
            figures.append(retrieval(blocks, *sides).map)
    measured = [figure for figure in figures if figure is not None]
    return float(np.mean(measured)) if measured else None
