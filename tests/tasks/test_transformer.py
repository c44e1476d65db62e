import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import samehand
from samehand import SamehandError, Transformer


@pytest.fixture(scope="module")
def paths(samples):
    return sorted(samples.glob("hand0[1-4]_*.png"))


def test_names_writers_in_a_pipeline(paths):
    writers = [path.name[:6] for path in paths]
    pipeline = make_pipeline(Transformer(), KNeighborsClassifier(1, metric="cosine"))
    assert cross_val_score(pipeline, paths, writers, cv=3, error_score="raise").mean() > 0.9


def test_every_kind_of_sample_gives_its_row_of_features(paths):
    first, second = samehand.features(paths[:2], model="olbp").vectors
    transform = Transformer("olbp").transform
    with Image.open(paths[0]) as image:
        array = np.asarray(image)
        rows = transform([paths[1], str(paths[0]), image, array, paths[1]])
    np.testing.assert_array_equal(rows, [second, first, first, first, second])
    np.testing.assert_array_equal(transform(np.stack([array, array])), [first, first])
    np.testing.assert_array_equal(transform(np.array([[str(paths[1])]])), [second])
    assert transform([]).shape == (0, 327)


def test_clones_pickles_and_names_its_columns(paths):
    model = samehand.train(paths, method="olbp", components=4, generations=0).model
    copy = pickle.loads(pickle.dumps(clone(Transformer(model, jobs=1))))
    pipeline = make_pipeline(copy)
    assert tuple(pipeline.get_feature_names_out()) == model.names
    expected = samehand.features(paths[0], model=model).vectors
    np.testing.assert_array_equal(pipeline.transform(paths[:1]), expected)
    assert tuple(copy.set_params(model="olbp").get_feature_names_out()) == samehand.FEATURE_NAMES


def test_no_row_is_ever_dropped(paths, samples, tmp_path):
    (tmp_path / "cut.png").write_bytes(paths[0].read_bytes()[:200])
    for sample, message in [
        (tmp_path / "cut.png", r"sample 1 \(.*cut.png\).*truncated"),
        (tmp_path / "absent.png", r"sample 1 \(.*absent.png\)"),
        (np.full((200, 300), 255, np.uint8), r"sample 1 .*no writing"),
        (samples, r"sample 1 .*holds 36 pages"),
    ]:
        with pytest.raises(SamehandError, match=message):
            Transformer("olbp").transform([paths[0], sample])


@pytest.mark.parametrize("page", ["page.png", np.zeros((9, 9), np.uint8), Image.new("L", (9, 9))])
def test_a_single_page_is_not_taken_for_a_list(page):
    with pytest.raises(ValueError, match=r"\[page\]"):
        Transformer().transform(page)
