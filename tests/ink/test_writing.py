import cv2
import numpy as np
import pytest

from samehand.ink import distort
from samehand.ink.binarise import inked
from samehand.ink.measure import measure_size
from samehand.ink.normalise import SIZE, normalised
from samehand.ink.writing import LITTLE_WRITING, binarise, find_writing
from samehand.io.zones import Zone
from samehand.pages.page import Scan
from samehand.synthetic.pages import draw_page

PAGE = draw_page(2, 1)
BILEVEL = np.where(PAGE < 140, 0, 255).astype(np.uint8)


def ink_of(grey):
    return inked(find_writing(Scan(grey)).coverage)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def noise(shape, level, spread, blur=0.0):
    grain = np.random.default_rng(0).normal(size=shape)
    grain = cv2.GaussianBlur(grain, (0, 0), blur) if blur else grain
    return np.clip(level + spread * grain / grain.std(), 0, 255).astype(np.uint8)


def framed(grey):
    return cv2.copyMakeBorder(grey, 90, 40, 60, 120, cv2.BORDER_CONSTANT, value=8)


def speckled(share):
    return np.where(np.random.default_rng(0).random((900, 700)) < share, 0, 255).astype(np.uint8)


WHITE = np.full((1200, 900), 250, np.uint8)
BLANKS = {
    "white": WHITE,
    "black": np.zeros((400, 300), np.uint8),
    "one pixel": np.zeros((1, 1), np.uint8),
    "one row": noise((1, 500), 200, 30),
    "one column": noise((500, 1), 200, 30),
    "grain": noise((1200, 900), 220, 8),
    "strong grain": noise((1200, 900), 160, 30),
    "coarse grain": noise((1200, 900), 220, 6, blur=2),
    "JPEG noise": distort.compress(noise((1200, 900), 230, 5), 25),
    "low contrast": noise((1200, 900), 128, 1),
    "sparse specks": speckled(0.002),
    "dense specks": speckled(0.05),
    "ruled": distort.rule(WHITE, np.random.default_rng(0)),
    "squared": distort.rule(WHITE, np.random.default_rng(3)),
    "bordered": framed(noise((1200, 900), 225, 3)),
    "on a table": distort.photograph(WHITE, np.random.default_rng(0)),
}


@pytest.mark.parametrize("name", BLANKS)
def test_a_blank_page_has_no_writing(name):
    assert find_writing(Scan(BLANKS[name])) is None
    assert binarise(Scan(BLANKS[name])) is None


def stained(grey):
    y, x = np.indices(grey.shape)
    light = 0.55 + 0.45 * x / grey.shape[1]
    stain = 1 - 0.35 * np.exp(-((x - 900) ** 2 + (y - 300) ** 2) / 150**2)
    return (grey * light * stain).astype(np.uint8)


@pytest.mark.parametrize(
    "alter",
    [
        stained,
        lambda grey: 255 - grey,
        lambda grey: (150 + grey * 0.12).astype(np.uint8),
        *(lambda grey, n=n: distort.rule(grey, np.random.default_rng(n)) for n in range(5)),
    ],
)
def test_the_same_ink_is_found_on_any_paper(alter):
    assert overlap(ink_of(alter(PAGE)), ink_of(PAGE)) > 0.88


def test_a_border_is_left_out():
    ink = ink_of(framed(PAGE))
    assert ink[90:-40, 60:-120].sum() == ink.sum()
    assert overlap(ink[90:-40, 60:-120], ink_of(PAGE)) > 0.95


def test_a_printed_header_is_left_out():
    header = np.full((160, PAGE.shape[1]), PAGE[0, 0], np.uint8)
    cv2.putText(header, "OFFICE OF THE RECORDER", (200, 100), cv2.FONT_HERSHEY_SIMPLEX, 1.6, 20, 2)
    assert ink_of(np.vstack([header, PAGE]))[:160].sum() < 0.1 * (header < 128).sum()


def test_outlines_limit_the_page_and_ruling_inside_them_goes():
    ruled = distort.rule(PAGE, np.random.default_rng(1))
    outline = np.array([[300, 0], [480, 0], [480, 500], [300, 500]], float)
    ink = inked(find_writing(Scan(ruled, text=(Zone(outline),))).coverage)
    assert ink[:501, 300:481].sum() == ink.sum()
    assert overlap(ink[:501, 300:481], ink_of(PAGE)[:501, 300:481]) > 0.8


@pytest.mark.parametrize("page", [BILEVEL, 255 - BILEVEL])
def test_a_bilevel_page_reaches_the_papers_method_unchanged(page):
    assert np.array_equal(binarise(Scan(page)), BILEVEL == 0)


@pytest.mark.parametrize("degrees", [-10, -3, 6])
def test_skew_is_measured(degrees):
    turned = find_writing(Scan(distort.rotate(PAGE, degrees))).skew
    assert turned - find_writing(Scan(PAGE)).skew == pytest.approx(-degrees, abs=0.4)


@pytest.mark.parametrize("factor", [0.5, 2, 4])
def test_any_size_is_brought_to_one(factor):
    writing = find_writing(Scan(distort.rescale(PAGE, factor)))
    size = measure_size(inked(writing.coverage)) * writing.reduction
    assert size / factor == pytest.approx(measure_size(ink_of(PAGE)), rel=0.08)
    assert measure_size(normalised(writing.coverage, 0).ink) == pytest.approx(SIZE, rel=0.12)


def test_the_transform_leads_to_the_normalised_ink():
    writing = find_writing(Scan(distort.rotate(distort.rescale(PAGE, 2), 5)))
    view = normalised(writing.coverage, writing.skew)
    y, x = np.nonzero(writing.coverage == 255)
    u, v = np.rint(view.transform @ [x, y, np.ones(len(x))]).astype(int)
    assert view.ink[v, u].mean() > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_scattered_words_are_writing(seed):
    sparse = distort.remove_components(BILEVEL, 0.1, np.random.default_rng(seed))
    assert ink_of(sparse).sum() > 0.8 * (sparse == 0).sum()


def test_one_word_is_writing_but_little():
    assert 2 < find_writing(Scan(PAGE[30:125, 40:330].copy())).letters < 15
    assert find_writing(Scan(PAGE)).letters > 3 * LITTLE_WRITING
