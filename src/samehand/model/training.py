"""Training the default method on labelled pages."""

from collections.abc import Sequence

import numpy as np

from samehand.arrays import Ints
from samehand.model.model import Model
from samehand.model.projection import Projection, fit_projection
from samehand.model.samples import PageSamples

_SAMPLES = 5000  # in all; more add time and little accuracy
_PER_PAGE = (2, 12)
_PER_WRITER = 48  # so that a writer with many pages does not define how all writers vary


def samples_per_page(writers: Ints) -> Ints:
    """How many variations to make of each page."""
    each = np.minimum(_SAMPLES // len(writers), _PER_WRITER // np.bincount(writers)[writers])
    return np.asarray(np.clip(each, *_PER_PAGE))


def fit_view(
    pages: Sequence[PageSamples], writers: Ints, view: int, base: Model | None, seed: int
) -> Projection:
    """The projection of one view."""
    samples = np.concatenate([page.varied[:, view] for page in pages])
    codes = np.repeat(writers, [len(page.varied) for page in pages])
    return fit_projection(samples, codes, base and base.projections[view], seed)
