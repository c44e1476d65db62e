"""A result's pages, opened again to be looked at. Their files may since have gone."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from samehand.arrays import Floats
from samehand.ink.normalise import View, normalised
from samehand.ink.writing import find_writing
from samehand.pages.decode import decoded, read_picture
from samehand.pages.page import Page

_PICTURE_SIDE = 3000  # pixels; enough to enlarge single letters of a full page


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A page as people see it, tied to its writing as the model sees it."""

    picture: Image.Image
    view: View
    to_picture: Floats
    """The (2, 3) affine map from the normalised view to `picture`."""

    @property
    def scale(self) -> float:
        """Pixels of the picture to one of the view."""
        return float(np.sqrt(np.linalg.det(self.to_picture[:, :2])))

    def locate(self, points: Floats) -> Floats:
        """Where points of the view, as x, y, lie in the picture."""
        return np.asarray(points @ self.to_picture[:, :2].T + self.to_picture[:, 2])


def open_exhibit(page: Page, *, layout: bool) -> Exhibit | None:
    """None for a page with no writing. Raises `PageError` for one that cannot be read."""
    with decoded(page, layout=layout) as scan:
        writing, width = find_writing(scan), scan.grey.shape[1]
        if writing is None:
            return None
        view = normalised(writing.coverage, writing.skew)
    picture = read_picture(page, _PICTURE_SIDE)
    to_coverage = np.linalg.inv(np.vstack([view.transform, (0, 0, 1)]))[:2]
    return Exhibit(picture, view, to_coverage * writing.reduction * picture.width / width)
