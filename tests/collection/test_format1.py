"""Every later release must open these two files, so never make them again.

The model was trained from scratch, with 8 dimensions a view, on 60 synthetic hands. The collection
holds two pages each of two more, and a file that could not be read.
"""

import io
import shutil
from pathlib import Path

import pytest
from PIL import Image

import samehand

FORMAT_1 = Path(__file__).with_name("format1")


def test_a_model_of_format_1_opens_whole():
    model = samehand.Model.load(FORMAT_1 / "format1.model")
    assert (model.method, model.descriptor, model.width) == ("default", 1, 16)
    assert model.trained_on["writers"] == model.calibration.writers == 60
    assert model.fingerprint.startswith("b0f68cfbf26eec08")


def test_a_collection_of_format_1_opens_whole(tmp_path):
    shutil.copy(FORMAT_1 / "collection.sqlite", tmp_path)
    collection = samehand.Collection(tmp_path)
    assert collection.check() == []
    assert collection.info().failures[0].page.endswith("cut.png")
    assert Image.open(io.BytesIO(collection.thumbnail(1))).format == "JPEG"
    assert collection.entry(2).confirmed
    matches = samehand.search(collection, collection)[1].matches
    assert [match.writer for match in matches] == ["Zoë", "h62", "h62"]
    assert [match.distance for match in matches] == pytest.approx([0.001, 1.219, 1.28], abs=1e-3)
    assert (collection.undo(), collection.undo()) == (1, 1)
    assert collection.writers() == {"h61": 2, "h62": 2}
