import numpy as np
import pytest

import samehand
from samehand.errors import UsageError
from samehand.model.encoders import OlbpEncoder
from samehand.pages.page import Page
from samehand.synthetic.pages import draw_page


def pages(hands, seeds, lines=4):
    return [
        Page(
            f"{hand}-{seed}",
            f"memory:{hand}-{seed}",
            writer=str(hand),
            pixels=draw_page(hand, seed, lines=lines),
        )
        for hand in hands
        for seed in seeds
    ]


def test_one_page_a_writer_trains_and_calibrates(known, tmp_path):
    samehand.train(pages(range(20, 50), [0])).save(tmp_path / "mine.model")
    model = samehand.Model.load(tmp_path / "mine.model")
    assert model.calibration.writers == 30
    assert model.fingerprint != samehand.Model.load().fingerprint
    result = samehand.evaluate(list(known.pages), model=model)
    assert result.top1 == 100
    assert result.cllr < 0.5


def test_a_small_set_says_so_and_a_seed_repeats_it():
    small = pages([1, 2], [0], lines=2)
    first, again = samehand.train(small), samehand.train(small, jobs=1)
    assert any("too small" in note for note in first.run.notes)
    assert not first.calibrated
    assert first.model.to_bytes() == again.model.to_bytes()


def test_the_papers_method(samples):
    model = samehand.train(samples, method="olbp", radius=4, components=10, generations=5).model
    assert (model.encoder.radius, model.metric, model.width) == (4, "l1", 10)
    page = draw_page(1)
    raw = samehand.features(page, model=samehand.Model.of(OlbpEncoder(4))).vectors
    assert np.array_equal(
        samehand.features(page, model=model).vectors, model.encoder.component(raw)
    )


def test_training_says_what_it_needs(samples):
    with pytest.raises(samehand.SamehandError, match="2 writers, and has 1"):
        samehand.train(samples / "hand01_page1.png")
    with pytest.raises(UsageError, match="only to --method olbp"):
        samehand.train(samples, radius=3)


@pytest.mark.parametrize(
    "options", [{"seed": -1}, {"seed": 2**32}, {"method": "olbp", "from_scratch": True}]
)
def test_impossible_options_are_wrong_usage(samples, options):
    with pytest.raises(UsageError):
        samehand.train(samples, **options)
