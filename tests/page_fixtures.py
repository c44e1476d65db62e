"""Fixtures that the tests of io/ and pages/ share."""

import numpy as np
import pytest


@pytest.fixture
def grey():
    """A small picture that no turn or flip leaves the same."""
    pixels = np.full((48, 80), 230, np.uint8)
    pixels[8:16, 8:56] = 20
    pixels[8:40, 8:16] = 90
    return pixels


@pytest.fixture
def speckle():
    """A bilevel picture that any resampling would change."""
    return (np.random.default_rng(0).random((131, 207)) > 0.3).astype(np.uint8) * 255


@pytest.fixture
def read():
    """Decode the one page that a source names."""
    from samehand.pages.decode import read_page
    from samehand.pages.sources import find_pages

    def read(source, **options):
        found = find_pages([source])
        assert not found.skipped
        (page,) = found.pages
        return read_page(page, **options)

    return read


@pytest.fixture
def touch(tmp_path, monkeypatch, grey):
    """Make small images in a fresh working folder."""
    from PIL import Image

    monkeypatch.chdir(tmp_path)

    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(grey).save(tmp_path / name, "PNG")

    return touch
